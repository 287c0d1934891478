"""Our network for single pictures: a pretrained backbone on each of a few views of the target."""

from pathlib import Path

import torch
from torch import Tensor, nn

from carview.drone import STATES
from carview.drone.models.design import VIEW_SIDE, VIEW_SPANS
from carview.drone.models.network import MOST_HUE, StateNetwork
from carview.training.augmentation import jitter_colours
from carview.training.normalise import Normalise
from carview.training.timm_networks import headless


class ZoomNetwork(StateNetwork):
    """Takes (batch, view, row, column, RGB), with the road running across each view."""

    def __init__(self, architecture: str, start: Path | None) -> None:
        super().__init__()
        self.backbone = headless(architecture, VIEW_SIDE, start)
        self.normalise = Normalise(self.backbone.pretrained_cfg["mean"], self.backbone.pretrained_cfg["std"])
        self.head = nn.Linear(len(VIEW_SPANS) * self.backbone.head_hidden_size, len(STATES))

    def forward(self, pixels: Tensor) -> Tensor:
        if self.training:
            return self._logits(pixels)
        return torch.stack([self._logits(pixels.flip(axes)) for axes in ((), (2,), (3,), (2, 3))]).float().mean(dim=0)

    def augment(self, pixels: Tensor) -> Tensor:
        half = len(pixels) // 2
        pixels[::2] = pixels[::2].flip(2)
        pixels[:half] = pixels[:half].flip(3)
        return jitter_colours(pixels.flatten(1, 2), MOST_HUE).view(pixels.shape)

    def _logits(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.head(self.backbone(self.normalise(pixels.flatten(0, 1))).view(len(pixels), -1))
        return logits
