"""Our network for single pictures: a pretrained backbone on a near and a wide zoom of the road round the target."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from carview.drone import STATES
from carview.drone.models.network import StateNetwork
from carview.training.augmentation import jitter_colours
from carview.training.normalise import Normalise
from carview.training.timm_networks import headless


class _Zoom(NamedTuple):
    window: tuple[int, int]
    """The rows and columns that it takes from the middle of a road view."""
    size: tuple[int, int]


# The near one is stretched across the road, which magnifies a vehicle's yaw and its place in the lane.
_ZOOMS = (_Zoom((44, 96), (64, 64)), _Zoom((104, 208), (48, 96)))
_NARROW = 32
_SCALES = (0.82, 1.2)
_CROPS_AT_ONE_SCALE = 8
_MIRRORINGS = ((), (1,), (2,), (1, 2))


class ZoomNetwork(StateNetwork):
    """Takes road views as (batch, row, column, RGB). Its answer is the mean over their four mirror images."""

    def __init__(self, architecture: str, start: Path | None) -> None:
        super().__init__()
        # A backbone's last stage would see a few cells, and holds most of its weights.
        self.backbone = headless(architecture, _ZOOMS[0].size[0], start, features_only=True, out_indices=(-2,))
        self.normalise = Normalise(self.backbone.pretrained_cfg["mean"], self.backbone.pretrained_cfg["std"])
        # A head on all of the backbone's channels has so many inputs that each step overshoots.
        (channels,) = self.backbone.feature_info.channels()
        self.narrow = nn.Sequential(nn.Conv2d(channels, _NARROW, 1, bias=False), nn.BatchNorm2d(_NARROW), nn.ReLU())
        with torch.no_grad():
            sizes = [self.eval()._features(torch.zeros(1, *zoom.size, 3)).shape[1] for zoom in _ZOOMS]
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(sum(sizes), len(STATES)))

    def forward(self, pixels: Tensor) -> Tensor:
        if self.training:
            return self._logits(list(pixels.split([zoom.size[0] * zoom.size[1] for zoom in _ZOOMS], dim=1)))
        mirrored = (pixels.flip(axes) for axes in _MIRRORINGS)
        return torch.stack([self._logits([_zoomed(each, zoom) for zoom in _ZOOMS]) for each in mirrored]).mean(dim=0)

    def augment(self, pixels: Tensor) -> Tensor:
        """The zooms' pixels one after the other, as (batch, pixel, 1, RGB). They are far fewer than a view's."""
        half = len(pixels) // 2
        pixels[::2] = pixels[::2].flip(1)
        pixels[:half] = pixels[:half].flip(2)
        parts = []
        for part in pixels.split(_CROPS_AT_ONE_SCALE):
            scale = torch.empty(()).uniform_(*_SCALES).item()
            parts.append(torch.cat([_zoomed(part, zoom, scale).flatten(1, 2) for zoom in _ZOOMS], dim=1))
        return jitter_colours(torch.cat(parts)[:, :, None])

    def _logits(self, zoomed: list[Tensor]) -> Tensor:
        pictures = (each.reshape(-1, *zoom.size, 3) for each, zoom in zip(zoomed, _ZOOMS, strict=True))
        logits: Tensor = self.head(torch.cat([self._features(each) for each in pictures], dim=1))
        return logits.float()

    def _features(self, pixels: Tensor) -> Tensor:
        """Not pooled, since where a line or a neighbour lies is what tells the state."""
        features: Tensor = self.narrow(self.backbone(self.normalise(pixels))[0])
        return features.flatten(1)


def _zoomed(pixels: Tensor, zoom: _Zoom, scale: float = 1) -> Tensor:
    top, left = (round((side - scale * taken) / 2) for side, taken in zip(pixels.shape[1:3], zoom.window, strict=True))
    window = pixels[:, top:-top, left:-left].permute(0, 3, 1, 2).float()
    return functional.interpolate(window, zoom.size, mode="bilinear", antialias=True).permute(0, 2, 3, 1)
