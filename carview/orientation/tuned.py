"""A timm backbone that is trained whole, under one of the paper's three heads or under circular bins."""

import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from carview.angles import VIEWS, signed_difference, view_index, wrap
from carview.orientation.bins import BINS, bin_loss, decode
from carview.orientation.intervals import Estimate
from carview.orientation.network import Network
from carview.training.normalise import Normalise
from carview.training.timm_networks import headless

# The weight of the views' cross-entropy against an error in degrees.
_VIEW_WEIGHT = 10


class Outputs(NamedTuple):
    angles: Tensor
    bins: Tensor
    views: Tensor


class TunedNetwork(Network):
    """Beside the paper's heads, the bins learn to size the interval without passing any gradient to the backbone."""

    def __init__(self, architecture: str, head: str, image_size: int, start: Path | None = None) -> None:
        """`start` is a file of pretrained weights."""
        super().__init__()
        self.head, self.size = head, (image_size, image_size)
        self.backbone = backbone = headless(architecture, image_size, start)
        self.normalise = Normalise(backbone.pretrained_cfg["mean"], backbone.pretrained_cfg["std"])
        self.grid = nn.Identity()
        with torch.no_grad():
            channels = self.eval()._features(torch.zeros(1, image_size, image_size, 3)).shape[1]
        self.bins = nn.Linear(channels, BINS)
        self.views = nn.Linear(channels, len(VIEWS))
        # As wide under classification, which leaves it unused, so that multi_task weights load there too.
        self.turns = nn.Linear(channels + len(VIEWS) * (head != "regression"), 1)
        self.to(memory_format=torch.channels_last)

    @property
    def explained_layer(self) -> nn.Module:
        return self.grid

    def loss(self, pixels: Tensor, angles: Tensor) -> Tensor:
        outputs = self._outputs(self._features(pixels))
        bins = bin_loss(outputs.bins, angles)
        if self.head == "bins":
            return bins
        # It trains the bins and adds nothing to the figure, which stays the paper's loss.
        loss = bins - bins.detach()
        if self.head != "regression":
            weight = _VIEW_WEIGHT if self.head == "multi_task" else 1
            loss = loss + weight * functional.cross_entropy(outputs.views, view_index(angles).long())
        if self.head != "classification":
            loss = loss + signed_difference(outputs.angles, angles).abs().mean()
        return loss

    def estimate(self, pixels: Tensor, aspects: Tensor) -> Estimate:
        outputs = self._outputs(self._features(pixels))
        return Estimate.of(wrap(outputs.angles), outputs.bins)

    def evidence(self, pixels: Tensor, aspects: Tensor) -> Tensor:
        layer = self.views if self.head in ("classification", "multi_task") else self.bins
        logits: Tensor = layer(self._features(pixels))
        return logits.amax(dim=1) - logits.mean(dim=1)

    def _outputs(self, features: Tensor) -> Outputs:
        # bfloat16 would round an angle to whole degrees, or coarser.
        with torch.autocast(features.device.type, enabled=False):
            features = features.float()
            bins, views = self.bins(features if self.head == "bins" else features.detach()), self.views(features)
            if self.head == "bins":
                return Outputs(decode(bins), bins, views)
            if self.head == "classification":
                return Outputs(views.argmax(dim=1) * (360 / len(VIEWS)), bins, views)
            seen = torch.cat([features, views.softmax(dim=1)], dim=1) if self.head == "multi_task" else features
            return Outputs(self.turns(seen)[:, 0].sigmoid() * 360, bins, views)

    def _features(self, pixels: Tensor) -> Tensor:
        found = self.backbone.forward_features(self.normalise(pixels))
        if found.ndim == 3:
            # The mean of the patches, where a class token would leave GradCAM no gradient on them.
            side = math.isqrt(found.shape[1] - getattr(self.backbone, "num_prefix_tokens", 0))
            pooled: Tensor = self.grid(found[:, -(side**2) :].mT.unflatten(2, (side, side))).mean(dim=(2, 3))
        elif found.shape[1] == self.backbone.num_features:
            pooled = self.backbone.forward_head(self.grid(found))
        else:
            pooled = self.backbone.forward_head(self.grid(found.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        return pooled
