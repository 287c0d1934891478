"""The default network: a frozen DINOv2 under the landmark head."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from carview.orientation.intervals import Estimate
from carview.orientation.landmarks import COLUMNS, ROWS, TOKEN_STEPS, LandmarkHead
from carview.orientation.network import Network
from carview.training.normalise import Normalise

# The last layer knows best what a patch shows, and earlier ones where exactly.
_DEPTHS = (8 / 12, 10 / 12, 1)


class Tokens(nn.Module):
    """The head's input, in the range of int8."""

    def __init__(self, backbone: Dinov2Model) -> None:
        super().__init__()
        self.backbone = backbone
        self.normalise = Normalise((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        patch = backbone.embeddings.patch_embeddings.projection.kernel_size[0]
        self.size = COLUMNS * patch, ROWS * patch

    def forward(self, pixels: Tensor) -> Tensor:
        layers = self.backbone.encoder.layer
        wanted = {math.ceil(depth * len(layers) - 1e-6) for depth in _DEPTHS}
        hidden, outputs = self.backbone.embeddings(self.normalise(pixels)), []
        for number, layer in enumerate(layers, start=1):
            hidden = layer(hidden)
            if number in wanted:
                outputs.append(functional.layer_norm(hidden, hidden.shape[-1:]))
        tokens = torch.cat([outputs[-1][:, :1], torch.stack(outputs).sum(dim=0)[:, 1:]], dim=1)
        return (functional.layer_norm(tokens, tokens.shape[-1:]) * TOKEN_STEPS).clamp(-127, 127)


class FrozenNetwork(Network):
    def __init__(self, backbone: Dinov2Model, head: LandmarkHead) -> None:
        super().__init__()
        self.tokens, self.head = Tokens(backbone), head
        self.size = self.tokens.size

    @property
    def explained_layer(self) -> nn.Module:
        return self.head.maps

    def estimate(self, pixels: Tensor, aspects: Tensor) -> Estimate:
        return self.head.estimate(self.tokens(pixels), aspects)

    def evidence(self, pixels: Tensor, aspects: Tensor) -> Tensor:
        with torch.no_grad():
            tokens = self.tokens(pixels)
        fine: Tensor = self.head(tokens, aspects)[0]
        return fine.amax(dim=1) - fine.mean(dim=1)
