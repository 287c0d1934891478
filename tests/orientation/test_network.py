import pytest
import torch

from carview.errors import CarviewError
from carview.orientation.bins import bin_loss, decode
from carview.orientation.head_training import interval_scale
from carview.orientation.network import Head, pool_on_subject
from carview.training.loop import Recipe, fit


@pytest.mark.parametrize("angle", [0.0, 2.0, 133.3, 358.5])
def test_the_logits_that_minimise_the_loss_decode_to_the_angle(angle):
    logits = torch.zeros(1, 72, requires_grad=True)
    bin_loss(logits, torch.tensor([angle])).backward()
    # At even logits the gradient is 1/72 less the target.
    target = (1 / 72 - logits.grad).clamp(min=1e-9)
    assert (decode(target.log())[0].item() - angle + 180) % 360 == pytest.approx(180, abs=0.05)


def test_doubt_between_front_and_back_gives_an_end_with_a_wide_spread():
    shares = torch.full((1, 72), 1e-9)
    shares[0, 0], shares[0, 36] = 0.4, 0.6
    assert [value.item() for value in decode(shares.log())] == pytest.approx([180, 72], abs=0.01)


def test_pooling_gives_the_same_cells_wherever_the_subject_lies():
    subject = torch.cat([torch.ones(4, 4, 1) * 9, torch.rand(4, 4, 1, generator=torch.manual_seed(0))], dim=2)
    pooled = []
    for top, left in ((0, 0), (7, 10)):
        patches = torch.tensor([0.0, 1.0]).repeat(12, 16, 1)
        patches[top : top + 4, left : left + 4] = subject
        pooled.append(pool_on_subject(torch.tensor([[1.0, 0.0]]), patches[None], 4))
    assert torch.allclose(*pooled, atol=0.01)
    assert torch.allclose(pooled[0][0], subject.flatten(0, 1), atol=0.05)


def test_many_easy_views_of_one_vehicle_do_not_narrow_the_interval():
    assert interval_scale(["easy"] * 1000 + ["hard"] * 11, [0.1] * 1000 + [float(scale) for scale in range(11)]) == 9
    assert interval_scale(["easy"], [0.1]) == pytest.approx(1.645 / 0.798, abs=0.01)


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_the_head_learns_on_each_device(device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"there is no {device} device")
    torch.manual_seed(0)
    angles = torch.arange(0.0, 360, 3)
    features = torch.stack([angles.deg2rad().sin(), angles.deg2rad().cos()], dim=1)[:, None].repeat(1, 16, 8).half()
    head = Head(16, 16).to(device)

    def error():
        return ((head.predict(features)[0] - angles + 180) % 360 - 180).abs().mean().item()

    def loss_of(positions):
        return bin_loss(head(features[positions]), angles[positions].to(device))

    list(fit(head, len(angles), loss_of, error, Recipe(epochs=2, learning_rate=0.002)))
    assert error() < 3


def test_training_ends_on_the_best_epoch_and_not_the_last():
    model, errors, weights = torch.nn.Linear(1, 1), iter([5.0, 1.0, 3.0]), []
    for _ in fit(model, 1, lambda _: model.weight.sum(), lambda: next(errors), Recipe(epochs=3, learning_rate=0.1)):
        weights.append(model.weight.item())
    assert model.weight.item() == weights[1] != weights[2]


def test_a_diverged_loss_is_an_error():
    model = torch.nn.Linear(1, 1)
    with pytest.raises(CarviewError, match="diverged in epoch 1"):
        list(fit(model, 1, lambda _: model.weight.sum() * torch.nan, lambda: 1.0, Recipe(epochs=3, learning_rate=0.1)))
