"""VSNet (Lee, Choi and Jo). Its text gives the first layers' widths; the others are chosen to meet its size."""

import torch
from torch import Tensor, nn

from carview.drone.models.deformable import DeformableConvolution

_DILATIONS = (1, 3, 5, 7)


def _normalised(convolution: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.GELU())


def _deformable(inputs: int, outputs: int) -> nn.Sequential:
    return _normalised(DeformableConvolution(inputs, outputs), outputs)


class WideAreaFeatures(nn.Module):
    """The WAFE module: a sparse stem, then each quarter of its channels at a dilation of its own."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        quarter = channels // len(_DILATIONS)
        self.stem = _normalised(nn.Conv2d(3, channels, 5, stride=4, padding=6, dilation=3, bias=False), channels)
        self.groups = nn.ModuleList(
            _normalised(nn.Conv2d(quarter, quarter, 3, padding=step, dilation=step, bias=False), quarter)
            for step in _DILATIONS
        )
        self.join = _normalised(nn.Conv2d(channels, channels, 1, bias=False), channels)

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.stem(pictures)
        parts = zip(self.groups, features.chunk(len(_DILATIONS), dim=1), strict=True)
        joined: Tensor = self.join(torch.cat([group(part) for group, part in parts], dim=1))
        return features + joined


class BlockAttention(nn.Module):
    """CBAM (Woo et al., 2018): a weight for each channel, then one for each place."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.by_channel = nn.Sequential(
            nn.Linear(channels, channels // 16), nn.ReLU(), nn.Linear(channels // 16, channels)
        )
        self.by_place = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        channels: Tensor = self.by_channel(features.mean(dim=(2, 3))) + self.by_channel(features.amax(dim=(2, 3)))
        features = features * channels.sigmoid()[:, :, None, None]
        places: Tensor = self.by_place(torch.stack([features.mean(dim=1), features.amax(dim=1)], dim=1))
        return features * places.sigmoid()


class DeformableResidual(nn.Module):
    """The DR module: three deformable convolutions and CBAM, beside a shortcut."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        layers = (_deformable(width, outputs) for width in (inputs, outputs, outputs))
        self.body = nn.Sequential(*layers, BlockAttention(outputs))
        projection = nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))
        self.shortcut = nn.Identity() if inputs == outputs else projection

    def forward(self, features: Tensor) -> Tensor:
        total: Tensor = self.body(features) + self.shortcut(features)
        return total


def vsnet(classes: int) -> nn.Sequential:
    return nn.Sequential(
        *(WideAreaFeatures(64), nn.MaxPool2d(2)),
        *(DeformableResidual(64, 64), nn.MaxPool2d(2)),
        *(DeformableResidual(64, 128), nn.MaxPool2d(2)),
        *(_deformable(128, 192), _deformable(192, 236)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(236, classes)),
    )
