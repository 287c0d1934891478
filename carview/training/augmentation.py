"""Augmentation of whole batches, on the device that holds them. Nothing here turns or shears a picture.

Each function takes uint8 (batch, height, width, RGB) and gives the same shape in 0 to 255. Chances are drawn on the
CPU, so that choosing among operations never waits for a GPU.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2 import functional as transforms

from carview.training.acceleration import sent

_LEAST_AREA = 0.8
_JITTER = 0.3
# Magnitude 5 on RandAugment's scale of 0 to 30.
_STRENGTH = 5 / 30
_RGB_TO_YIQ = torch.tensor([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


def weak(pixels: Tensor) -> Tensor:
    """A crop to 80–100% of the area, then a jitter of brightness, contrast, saturation and hue."""
    return jitter_colours(random_crop(pixels))


def random_crop(pixels: Tensor) -> Tensor:
    count = len(pixels)
    area = torch.empty(count, 1).uniform_(_LEAST_AREA, 1)
    # The area is shared between the sides at random, so neither exceeds the picture's.
    across = torch.rand(count, 1)
    sides = area ** torch.cat([across, 1 - across], dim=1)
    centres = (1 - sides) * torch.empty(count, 2).uniform_(-1, 1)
    windows = sent(torch.cat([torch.diag_embed(sides), centres[:, :, None]], dim=2), pixels.device)
    pictures = pixels.permute(0, 3, 1, 2).float()
    grid = functional.affine_grid(windows, list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)


def jitter_colours(pixels: Tensor, most_hue: float = _JITTER) -> Tensor:
    """All four changes are linear in YIQ, so each picture takes one matrix and one offset. Hue is in whole turns."""
    count = len(pixels)
    brightness, contrast, saturation = torch.empty(3, count).uniform_(1 - _JITTER, 1 + _JITTER)
    hue = torch.empty(count).uniform_(-most_hue, most_hue) * 2 * math.pi
    turn = torch.eye(3).repeat(count, 1, 1)
    turn[:, 1:, 1:] = (torch.stack([hue.cos(), -hue.sin(), hue.sin(), hue.cos()]) * saturation).T.view(count, 2, 2)
    mixing = (brightness * contrast)[:, None, None] * _RGB_TO_YIQ.inverse() @ turn @ _RGB_TO_YIQ
    greying = (brightness * (1 - contrast))[:, None] * _RGB_TO_YIQ[0]
    mixing, greying = sent(mixing, pixels.device), sent(greying, pixels.device)
    flat = pixels.float().flatten(1, 2)
    offset = (flat.mean(dim=1) * greying).sum(dim=1)
    return torch.baddbmm(offset[:, None, None], flat, mixing.mT).clamp_(0, 255).view(pixels.shape)


def _shift(pictures: Tensor, across: int, down: int) -> Tensor:
    height, width = pictures.shape[-2:]
    columns, rows = (int(sign * side * _STRENGTH * 150 / 331) for sign, side in ((across, width), (down, height)))
    return functional.pad(pictures, (columns, -columns, rows, -rows))


# RandAugment's operations less rotation and shear, on (batch, RGB, height, width) and a sign.
_OPERATIONS: tuple[Callable[[Tensor, int], Tensor], ...] = (
    lambda pictures, _: pictures,
    lambda pictures, sign: _shift(pictures, sign, 0),
    lambda pictures, sign: _shift(pictures, 0, sign),
    lambda pictures, sign: transforms.adjust_brightness(pictures, 1 + sign * 0.9 * _STRENGTH),
    lambda pictures, sign: transforms.adjust_saturation(pictures, 1 + sign * 0.9 * _STRENGTH),
    lambda pictures, sign: transforms.adjust_contrast(pictures, 1 + sign * 0.9 * _STRENGTH),
    lambda pictures, sign: transforms.adjust_sharpness(pictures, 1 + sign * 0.9 * _STRENGTH),
    lambda pictures, _: transforms.posterize(pictures, round(8 - 4 * _STRENGTH)),
    lambda pictures, _: transforms.solarize(pictures, 255 * (1 - _STRENGTH)),
    lambda pictures, _: transforms.autocontrast(pictures),
    lambda pictures, _: transforms.equalize(pictures),
)


def randaugment(pixels: Tensor) -> Tensor:
    """Two operations for each picture. The pictures that drew the same one take it together."""
    pictures = pixels.permute(0, 3, 1, 2).clone(memory_format=torch.contiguous_format)
    for draws in torch.randint(2 * len(_OPERATIONS), (2, len(pixels))):
        for draw in draws.unique().tolist():
            chosen = sent((draws == draw).nonzero()[:, 0], pixels.device)
            pictures[chosen] = _OPERATIONS[draw // 2](pictures[chosen], 1 if draw % 2 else -1)
    return pictures.permute(0, 2, 3, 1)


AUGMENTATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda pixels: pixels,
    "weak": weak,
    "randaugment": randaugment,
}
