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


class Normalise(nn.Module):
    """From (batch, height, width, RGB) in 0 to 255 to a backbone's input, which is left channels-last in memory."""

    def __init__(self, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean) * 255)
        self.deviation = nn.Buffer(torch.tensor(deviation) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
