"""Angles as distributions over bins round the circle. Unlike one regressed number, that has no seam at 0°."""

import torch
from torch import Tensor

from carview.angles import signed_difference, wrap

BINS = 72
_TARGET_DEVIATION = 5
_PEAK_REACH = 30


def _offsets(angles: Tensor) -> Tensor:
    centres = torch.arange(BINS, device=angles.device) * (360 / BINS)
    return signed_difference(centres, angles[:, None])


def bin_loss(logits: Tensor, angles: Tensor) -> Tensor:
    """Cross-entropy against a bell round each true angle, so that a near miss costs less than a far one."""
    targets = (-0.5 * (_offsets(angles) / _TARGET_DEVIATION) ** 2).softmax(dim=1)
    return torch.nn.functional.cross_entropy(logits, targets)


def decode(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Each angle, and the mean distance from it of the whole distribution.

    Only bins near the peak vote on the angle: the mean of "front, or perhaps back" would be a side.
    """
    shares = logits.softmax(dim=1)
    peaks = shares.argmax(dim=1) * (360 / BINS)
    offsets = _offsets(peaks)
    near = shares * (offsets.abs() <= _PEAK_REACH)
    angles = wrap(peaks + (near * offsets).sum(dim=1) / near.sum(dim=1))
    return angles, (shares * _offsets(angles).abs()).sum(dim=1)
