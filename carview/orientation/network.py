"""The default model: frozen DINOv2 features under a small circular-bin head."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from carview.orientation.bins import BINS, decode


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Stored with the weights, since a head suits only the features that it was trained on."""

    width: int = 224
    height: int = 168
    cells: int = 4


class Features(nn.Module):
    def __init__(self, backbone: Dinov2Model, geometry: Geometry) -> None:
        super().__init__()
        self.backbone = backbone
        self.geometry = geometry
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]) * 255, persistent=False)
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]) * 255, persistent=False)

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        """From uint8 (batch, height, width, RGB) to float16 (batch, cell, channel)."""
        normalised = (pixels.to(self.mean.device) - self.mean) / self.deviation
        tokens = self.backbone.encoder(self.backbone.embeddings(normalised.permute(0, 3, 1, 2))).last_hidden_state
        tokens = functional.layer_norm(tokens, tokens.shape[-1:])
        rows = self.geometry.height // self.backbone.embeddings.patch_embeddings.projection.kernel_size[0]
        return pool_on_subject(tokens[:, 0], tokens[:, 1:].unflatten(1, (rows, -1)), self.geometry.cells).half()


def pool_on_subject(summary: Tensor, patches: Tensor, cells: int) -> Tensor:
    """Pool (batch, row, column, channel) patches to a grid that lies on the picture's subject, wherever that is.

    Patches that resemble the whole picture's `summary` token weigh most, and the grid's lines share that weight out
    evenly. A tight crop and a whole photo then put about the same part of the car in each cell.
    """
    likeness = functional.cosine_similarity(patches, summary[:, None, None], dim=-1)
    weight = (likeness - likeness.amin(dim=(1, 2), keepdim=True)) ** 2 + 1e-6
    weight = weight / weight.sum(dim=(1, 2), keepdim=True)
    rows, columns = _even_shares(weight.sum(dim=2), cells), _even_shares(weight.sum(dim=1), cells)
    pooling = (
        (rows[:, :, None, :, None] * columns[:, None, :, None, :] * weight[:, None, None]).flatten(3).flatten(1, 2)
    )
    return functional.normalize(pooling, p=1, dim=2) @ patches.flatten(1, 2)


def _even_shares(weights: Tensor, parts: int) -> Tensor:
    """(batch, part, line): how much of each line falls in each of `parts` stretches of equal weight."""
    ends = weights.cumsum(dim=1)[:, None]
    edges = torch.linspace(0, 1, parts + 1, device=weights.device)[:, None]
    inside = torch.minimum(ends, edges[1:]) - torch.maximum(ends - weights[:, None], edges[:-1])
    return inside.clamp(min=0) / weights[:, None]


class Head(nn.Module):
    def __init__(self, cells: int, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(channels, 64),
            nn.GELU(),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(64 * cells, 512),
            nn.GELU(),
            nn.Linear(512, BINS),
        )
        self.interval_scale = nn.Buffer(torch.ones(()))

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> "Head":
        width, channels = weights["layers.1.weight"].shape
        head = cls(weights["layers.5.weight"].shape[1] // width, channels)
        head.load_state_dict(weights)
        return head.eval()

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.layers(features.to(self.interval_scale.device).float())
        return logits

    @torch.no_grad()
    def predict(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Angles, and the ± degrees of their 90% intervals, on the CPU."""
        angles, spreads = decode(torch.cat([self(part) for part in features.split(1024)]))
        return angles.cpu(), (spreads * self.interval_scale).clamp(max=180).cpu()
