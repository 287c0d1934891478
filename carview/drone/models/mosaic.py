"""The paper's mosaics of four crops, and their soft labels."""

import torch
from torch import Tensor
from torch.nn import functional

from carview.drone import STATES

TILES = 4
_RATIOS = (0.3, 0.7)


def mosaics(pixels: Tensor) -> Tensor:
    """One for each four pictures in a row of (batch, side, side, RGB), split at a ratio of its own."""
    count = len(pixels) // TILES
    ratios = torch.empty(count).uniform_(*_RATIOS).tolist()
    groups = pixels[: TILES * count].unflatten(0, (count, TILES))
    return torch.stack([mosaic(four, ratio) for four, ratio in zip(groups, ratios, strict=True)])


def mosaic(four: Tensor, ratio: float) -> Tensor:
    """Whole pictures, squeezed so that they cover the canvas and meet at `ratio` of its width and height."""
    side = four.shape[1]
    lengths = round(ratio * side), side - round(ratio * side)
    pictures = iter(four.float().permute(0, 3, 1, 2).split(1))
    rows = [
        [functional.interpolate(next(pictures), (height, width), mode="bilinear", antialias=True) for width in lengths]
        for height in lengths
    ]
    return torch.cat([torch.cat(row, dim=3) for row in rows], dim=2)[0].permute(1, 2, 0)


def soft_labels(labels: Tensor, smoothing: float) -> Tensor:
    """For `mosaics` of the same batch. The paper's alpha/4 would not sum to 1 over three classes."""
    hard: Tensor = functional.one_hot(labels[: len(labels) // TILES * TILES], len(STATES)).float()
    return (1 - smoothing) * hard.view(-1, TILES, len(STATES)).mean(dim=1) + smoothing / len(STATES)
