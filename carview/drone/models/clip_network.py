"""The default network, which sees how a clip's tiles differ from the one at the crop's own moment."""

import torch
from torch import Tensor, nn

from carview.drone import CLIP_TILES, STATES
from carview.drone.models.network import StateNetwork
from carview.training.augmentation import jitter_colours

_NOW = CLIP_TILES.index((0, True))
_BACKWARDS = [CLIP_TILES.index((-step, follows)) for step, follows in CLIP_TILES]
_WIDTHS = (32, 48, 64, 96)


def _layer(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class ClipNetwork(StateNetwork):
    """Takes (batch, tile, row, column, RGB)."""

    def __init__(self) -> None:
        super().__init__()
        layers, channels = [], 2 * len(CLIP_TILES)
        for width in _WIDTHS:
            layers += [_layer(channels, width, 2)]
            channels = width
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, len(STATES)))

    def forward(self, pixels: Tensor) -> Tensor:
        grey = pixels.float().mean(dim=-1)
        grey = (grey - grey.mean(dim=(1, 2, 3), keepdim=True)) / (grey.std(dim=(1, 2, 3), keepdim=True) + 4)
        changes = (grey - grey[:, _NOW, None]).abs()
        logits: Tensor = self.layers(torch.cat([grey, changes], dim=1).contiguous(memory_format=torch.channels_last))
        return logits

    def augment(self, pixels: Tensor) -> Tensor:
        # The positions come in random order, so any half will do.
        pixels[::2] = pixels[::2].flip(2)
        # Played backwards in a mirror, the vehicle still drives to the right.
        half = len(pixels) // 2
        pixels[:half] = pixels[:half, _BACKWARDS].flip(3)
        return jitter_colours(pixels.flatten(1, 2)).view(pixels.shape)
