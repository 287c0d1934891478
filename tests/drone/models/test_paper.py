"""The paper's networks, augmentation and loss."""

import math

import pytest
import torch
from torchvision.ops import deform_conv2d

from carview.drone.models.deformable import DeformableConvolution
from carview.drone.models.drn import drn
from carview.drone.models.losses import mixed_loss
from carview.drone.models.mosaic import mosaic, mosaics, soft_labels
from carview.drone.models.vsnet import vsnet


def size_of(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("drn_c_26", 21_126_584),
        ("drn_c_42", 31_234_744),
        ("drn_d_22", 16_393_752),
        ("drn_d_38", 26_501_912),
        ("drn_d_54", 35_809_176),
    ],
)
def test_a_drn_has_table_3s_parameters_and_keeps_an_eighth_of_the_resolution(name, published):
    with torch.device("meta"):
        network = drn(name, 1000)
        assert network[:-3](torch.empty(2, 3, 64, 64)).shape == (2, 512, 8, 8)
    assert size_of(network) == published


def test_vsnet_is_as_large_as_published():
    assert size_of(vsnet(3)) == pytest.approx(1_273_504, rel=0.002)


def test_the_deformable_convolution_agrees_with_torchvisions_and_so_do_its_gradients():
    torch.manual_seed(0)
    layer, features = DeformableConvolution(4, 5), torch.randn(2, 4, 6, 7, requires_grad=True)
    torch.nn.init.normal_(layer.offsets.weight, std=10)
    reference = deform_conv2d(features, layer.offsets_of(features), layer.mix.weight.view(5, 4, 3, 3), padding=1)
    ours, theirs = (
        (output, *torch.autograd.grad(output.square().sum(), [features, layer.offsets.weight]))
        for output in (layer(features), reference)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def flat_pictures(count):
    return torch.arange(1, count + 1, dtype=torch.uint8).view(-1, 1, 1, 1).expand(-1, 100, 100, 3)


def test_four_tiles_cover_the_canvas_and_meet_at_the_ratio():
    expected = torch.full((100, 100, 3), 4.0)
    expected[:30, :30], expected[:30, 30:], expected[30:, :30] = 1, 2, 3
    torch.testing.assert_close(mosaic(flat_pictures(4), 0.3), expected)


def test_each_mosaic_draws_its_ratio_between_three_and_seven_tenths():
    torch.manual_seed(0)
    top_rows = mosaics(flat_pictures(242))[:, 0, :, 0].round()
    widths = (top_rows == torch.arange(1, 241, 4)[:, None]).sum(dim=1)
    assert 30 <= widths.min() < 35 < 65 < widths.max() <= 70


def test_a_soft_label_is_the_tiles_mean_smoothed_by_a_third_of_alpha():
    # 0.4 × (½, ¼, ¼) + 0.2. The fifth picture is in no mosaic.
    torch.testing.assert_close(soft_labels(torch.tensor([0, 1, 0, 2, 1]), 0.6), torch.tensor([[0.4, 0.3, 0.3]]))


def test_the_loss_is_nine_tenths_focal_and_a_tenth_squared_error():
    logits = torch.tensor([[0.5, 0.25, 0.25]]).log()
    loss = mixed_loss(logits, torch.tensor([0]), logits, torch.tensor([[0.2, 0.25, 0.55]]))
    assert loss.item() == pytest.approx(0.9 * 0.25 * math.log(2) + 0.1 * (0.09 + 0.09) / 3)
