"""Angles as distributions over bins round the circle. Unlike one regressed number, that has no seam at 0°."""

import torch
from torch import Tensor

from carview.angles import signed_difference, wrap

BINS = 72
_PEAK_REACH = 30
_MISS_REACH = 40


def bin_offsets(angles: Tensor) -> Tensor:
    """(angle, bin): degrees from each angle to each bin's centre."""
    centres = torch.arange(BINS, device=angles.device) * (360 / BINS)
    return signed_difference(centres, angles[:, None])


def bin_loss(logits: Tensor, angles: Tensor, deviation: float = 5) -> Tensor:
    """Cross-entropy against a bell round each true angle, so that a near miss costs less than a far one."""
    targets = (-0.5 * (bin_offsets(angles) / deviation) ** 2).softmax(dim=1)
    return torch.nn.functional.cross_entropy(logits, targets)


def miss_loss(logits: Tensor, angles: Tensor) -> Tensor:
    """Degrees from each true angle to the mean of the bins round it. The bell alone hardly minds a degree or two."""
    offsets = bin_offsets(angles)
    misses = (logits.masked_fill(offsets.abs() > _MISS_REACH, -torch.inf).softmax(dim=1) * offsets).sum(dim=1)
    return torch.nn.functional.smooth_l1_loss(misses, torch.zeros_like(misses))


def decode(logits: Tensor) -> Tensor:
    """Only bins near the peak vote on the angle: the mean of "front, or perhaps back" would be a side."""
    peaks = logits.argmax(dim=1) * (360 / BINS)
    offsets = bin_offsets(peaks)
    near = logits.softmax(dim=1) * (offsets.abs() <= _PEAK_REACH)
    return wrap(peaks + (near * offsets).sum(dim=1) / near.sum(dim=1))
