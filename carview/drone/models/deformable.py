"""A 3 × 3 convolution that learns where to look (Dai et al., 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# It slows the offsets' learning. At Adam's full rate they leave the feature map, and the layer then sees only zeros.
_OFFSET_SCALE = 0.03


class DeformableConvolution(nn.Module):
    """As torchvision's `deform_conv2d`, which on a CPU takes several times as long and has no bfloat16."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(inputs, 18, 3, padding=1)
        self.mix = nn.Conv2d(9 * inputs, outputs, 1, bias=False)
        # It starts as a plain convolution.
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)

    def offsets_of(self, features: Tensor) -> Tensor:
        """In cells, down and across for each of the nine taps."""
        offsets: Tensor = self.offsets(features)
        return _OFFSET_SCALE * offsets.float()

    def forward(self, features: Tensor) -> Tensor:
        count, channels, height, width = features.shape
        taps = torch.arange(9, device=features.device)[:, None, None]
        down, across = self.offsets_of(features).unflatten(1, (9, 2)).unbind(2)
        rows = down + (taps // 3 - 1) + torch.arange(height, device=features.device)[:, None]
        columns = across + (taps % 3 - 1) + torch.arange(width, device=features.device)
        grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], dim=-1)
        sampled = functional.grid_sample(features.float().contiguous(), grid.flatten(1, 2), align_corners=False)
        mixed: Tensor = self.mix(sampled.view(count, 9 * channels, height, width))
        return mixed
