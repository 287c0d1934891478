"""What every orientation network offers, whatever its backbone."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from carview.orientation.intervals import Estimate


class Network(nn.Module, ABC):
    """Takes uint8 (batch, height, width, RGB) stretched to `size`, and each picture's width over height before that."""

    size: tuple[int, int]

    def __init__(self) -> None:
        super().__init__()
        self.interval_scale = nn.Buffer(torch.ones(()))

    @property
    @abstractmethod
    def explained_layer(self) -> nn.Module:
        """The layer for GradCAM, whose output is (batch, channel, row, column)."""

    @abstractmethod
    def estimate(self, pixels: Tensor, aspects: Tensor) -> Estimate: ...

    @abstractmethod
    def evidence(self, pixels: Tensor, aspects: Tensor) -> Tensor:
        """Each picture's score for the answer that it gets."""

    def forward(self, pixels: Tensor, aspects: Tensor) -> tuple[Tensor, Tensor]:
        """Angles, and the ± degrees of their 90% intervals."""
        estimate = self.estimate(pixels, aspects)
        return estimate.angles, estimate.intervals(self.interval_scale)
