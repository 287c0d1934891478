import pytest
import torch

from carview.orientation.bins import bin_loss, decode, miss_loss
from carview.orientation.intervals import Estimate


def logits(**shares_at):
    shares = torch.full((1, 72), 1e-9)
    for name, share in shares_at.items():
        shares[0, int(name.removeprefix("at_")) // 5] = share
    return shares.log()


@pytest.mark.parametrize("angle", [0.0, 2.0, 133.3, 358.5])
def test_the_logits_that_minimise_the_loss_decode_to_the_angle(angle):
    even = torch.zeros(1, 72, requires_grad=True)
    bin_loss(even, torch.tensor([angle])).backward()
    # At even logits the gradient is 1/72 less the target.
    target = (1 / 72 - even.grad).clamp(min=1e-9)
    assert (decode(target.log())[0].item() - angle + 180) % 360 == pytest.approx(180, abs=0.05)


def test_the_miss_is_measured_across_the_front_and_without_the_far_side():
    # Beyond a degree, the smooth loss is the miss less a half.
    assert miss_loss(logits(at_355=0.3, at_5=0.3, at_180=0.4), torch.tensor([357.0])).item() == pytest.approx(2.5)


def test_doubt_between_front_and_back_gives_an_end_and_the_whole_circle():
    torn, sure = logits(at_0=0.15, at_180=0.85), logits(at_175=0.5, at_185=0.5)
    both = torch.cat([torn, sure])
    estimate = Estimate.of(decode(both), both)
    assert estimate.angles.tolist() == pytest.approx([180, 180], abs=0.01)
    assert estimate.intervals(torch.tensor(0.1)).tolist() == pytest.approx([180, 0.5], abs=0.01)
