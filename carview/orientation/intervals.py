"""From a network's doubt to a 90% interval."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from carview.angles import signed_difference
from carview.orientation.bins import bin_offsets

COVERAGE = 0.9
WHOLE_CIRCLE = 180.0


class Estimate(NamedTuple):
    angles: Tensor
    spread: Tensor
    """In proportion to the error to expect. Calibration finds the factor."""
    least: Tensor
    """± degrees that no calibration narrows."""

    @classmethod
    def of(cls, angles: Tensor, logits: Tensor, novelty: Tensor | float = 1, absence: Tensor | float = 0) -> Self:
        """`novelty` multiplies the spread. `absence` runs from 0 where a car shows to 1 where none does."""
        shares, distances = logits.softmax(dim=1), bin_offsets(angles).abs()
        # No interval short of the whole circle holds 90% when more than the rest lies on the other half.
        is_torn = (shares * (distances > 90)).sum(dim=1) > 1 - COVERAGE
        least = (is_torn.float() + absence) * WHOLE_CIRCLE
        return cls(angles, (shares * distances).sum(dim=1) * novelty, least)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """On the CPU."""
        return cls(*(torch.cat(column).cpu() for column in zip(*parts, strict=True)))

    def intervals(self, scale: Tensor) -> Tensor:
        return (self.spread * scale).maximum(self.least).clamp(max=WHOLE_CIRCLE)

    def errors(self, truth: Tensor) -> Tensor:
        return signed_difference(self.angles, truth).abs()
