"""The first layer of every network that takes pixels."""

import torch
from torch import Tensor, nn


class Normalise(nn.Module):
    """From (batch, height, width, RGB) in 0 to 255 to a backbone's input, which is left channels-last in memory."""

    def __init__(self, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean) * 255)
        self.deviation = nn.Buffer(torch.tensor(deviation) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
