"""VSNet or a DRN, with the paper's augmentation and loss."""

import torch
from torch import Tensor

from carview.drone import STATES
from carview.drone.models.design import Design
from carview.drone.models.drn import drn
from carview.drone.models.losses import focal_loss, mixed_loss
from carview.drone.models.mosaic import TILES, mosaics, soft_labels
from carview.drone.models.network import StateNetwork
from carview.drone.models.vsnet import vsnet
from carview.training.augmentation import jitter_colours
from carview.training.normalise import Normalise

# The target's outline keeps its colour.
_MOST_HUE = 0.05


class PaperNetwork(StateNetwork):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.normalise = Normalise((0.5,) * 3, (0.25,) * 3)
        self.layers = vsnet(len(STATES)) if design.network == "vsnet" else drn(design.network, len(STATES))

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.normalise(pixels))
        return logits

    def augment(self, pixels: Tensor) -> Tensor:
        """The crops, and after them their mosaics."""
        pixels = jitter_colours(pixels, _MOST_HUE) if self.design.colour else pixels.float()
        has_mosaics = self.design.smoothing is not None and len(pixels) >= TILES
        return torch.cat([pixels, mosaics(pixels)]) if has_mosaics else pixels

    def loss(self, pixels: Tensor, labels: Tensor) -> Tensor:
        logits, mosaic_logits = self(pixels).tensor_split([len(labels)])
        if not len(mosaic_logits):
            return focal_loss(logits, labels)
        return mixed_loss(logits, labels, mosaic_logits, soft_labels(labels, self.design.smoothing or 0))
