"""The default network, which sees a clip's tiles and how they differ from the one at the crop's own moment."""

import torch
from torch import Tensor, nn

from carview.drone import CLIP_TILES, STATES
from carview.drone.models.network import StateNetwork

_NOW = CLIP_TILES.index((0, True))
_BACKWARDS = [CLIP_TILES.index((-step, follows)) for step, follows in CLIP_TILES]
_WIDTHS_AND_STRIDES = ((32, 2), (48, 2), (48, 1), (64, 2), (96, 2))
_USUAL_DEVIATION = 32
_GAINS = (0.6, 1.5)


class ClipNetwork(StateNetwork):
    """Takes grey (batch, tile, row, column)."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 2 * len(CLIP_TILES)
        for width, stride in _WIDTHS_AND_STRIDES:
            layers += [nn.Conv2d(channels, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()]
            channels = width
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, len(STATES)))

    def forward(self, pixels: Tensor) -> Tensor:
        grey = pixels.float()
        grey = (grey - grey.mean(dim=(1, 2, 3), keepdim=True)) / _USUAL_DEVIATION
        changes = (grey - grey[:, _NOW, None]).abs()
        logits: Tensor = self.layers(torch.cat([grey, changes], dim=1).contiguous(memory_format=torch.channels_last))
        return logits

    def augment(self, pixels: Tensor) -> Tensor:
        # The positions come in random order, so any half will do.
        pixels[::2] = pixels[::2].flip(2)
        # Played backwards in a mirror, the vehicle still drives to the right.
        half = len(pixels) // 2
        pixels[:half] = pixels[:half, _BACKWARDS].flip(3)
        return pixels * torch.empty(len(pixels), 1, 1, 1, device=pixels.device).uniform_(*_GAINS)
