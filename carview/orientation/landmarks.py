"""The default head: it finds landmarks among a frozen backbone's patches, and reads the angle from their layout.

The layout is measured about its own centre and in its own size, so it is the same however the photo is framed. It also
carries over from one kind of picture to another far better than the patches' content does.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from carview.orientation.bins import BINS, bin_loss, decode, miss_loss
from carview.orientation.intervals import Estimate

ROWS, COLUMNS = 12, 16
# Tokens are stored as int8, in steps of one over this.
TOKEN_STEPS = 12
_LANDMARKS = 48
_WIDTH = 256
_CHANNEL_DROPOUT = 0.5
_ROLL_RADIANS = 0.06
_COARSE_DEVIATION = 20
_MOST_REMEMBERED = 2048
# Shares of the training pictures' likeness to the typical landmarks.
_NO_CAR, _SURELY_A_CAR = 0.7, 0.8
_LEAST_NOVELTY = 0.05


class LandmarkHead(nn.Module):
    """Takes (batch, token, channel): the picture's summary, then its patches row by row."""

    def __init__(self, channels: int, remembered: int = 1) -> None:
        super().__init__()
        self.templates = nn.Parameter(torch.randn(_LANDMARKS, channels) * 0.03)
        self.maps = nn.Identity()
        self.fine = nn.Sequential(
            nn.Dropout(0.05),
            nn.Linear(6 * _LANDMARKS, _WIDTH),
            nn.GELU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.GELU(),
            nn.Linear(_WIDTH, BINS),
        )
        # A layout is much alike from the front and the back, which the summary tells apart. Two harmonics keep that
        # vote too smooth to pull on the fine angle.
        self.coarse = nn.Sequential(nn.Dropout(0.5), nn.Linear(channels, 128), nn.GELU(), nn.Linear(128, 4))
        phases = torch.tensor([[1.0], [2.0]]) * torch.arange(BINS) * (2 * math.pi / BINS)
        self.harmonics = nn.Buffer(3 * torch.cat([phases.cos(), phases.sin()]), persistent=False)
        down, across = ((torch.arange(count) + 0.5) / count - 0.5 for count in (ROWS, COLUMNS))
        self.places = nn.Buffer(torch.cartesian_prod(down, across).flip(1), persistent=False)

        self.typical_landmarks: Tensor = nn.Buffer(torch.zeros(_LANDMARKS, channels))
        self.known_vehicles: Tensor = nn.Buffer(torch.zeros(remembered, channels))

    def loss(self, tokens: Tensor, aspects: Tensor, angles: Tensor) -> Tensor:
        fine, coarse, _ = self(tokens, aspects)
        return (
            bin_loss(fine, angles) + 0.1 * miss_loss(fine, angles) + 0.5 * bin_loss(coarse, angles, _COARSE_DEVIATION)
        )

    def forward(self, tokens: Tensor, aspects: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Fine and coarse logits, and each landmark's (batch, landmark, patch) shares."""
        kept = functional.dropout(torch.ones_like(tokens[:, :1], dtype=torch.float), _CHANNEL_DROPOUT, self.training)
        # The summary goes through the product too, since cutting it off first would copy all the tokens.
        scores = ((self.templates * (kept / TOKEN_STEPS)) @ tokens.float().mT)[:, :, 1:]
        shares = self.maps(scores.softmax(dim=2).unflatten(2, (ROWS, COLUMNS))).flatten(2)
        strengths = functional.layer_norm((shares * scores).sum(dim=2), (_LANDMARKS,))
        layout = torch.cat([_layout(shares, self._true_places(aspects)), strengths[:, :, None]], dim=2)
        return self.fine(layout.flatten(1)), self.coarse(tokens[:, 0] / TOKEN_STEPS) @ self.harmonics, shares

    def estimate(self, tokens: Tensor, aspects: Tensor) -> Estimate:
        fine, coarse, shares = self(tokens, aspects)
        likeness = (_landmark_looks(shares, tokens) * self.typical_landmarks).sum(dim=2).mean(dim=1)
        absence = ((_SURELY_A_CAR - likeness) / (_SURELY_A_CAR - _NO_CAR)).clamp(0, 1)
        nearest = (functional.normalize(tokens[:, 0].float(), dim=1) @ self.known_vehicles.T).amax(dim=1)
        return Estimate.of(decode(fine + coarse), fine + coarse, (1 - nearest).clamp(min=_LEAST_NOVELTY), absence)

    @torch.no_grad()
    def remember(self, batches: Iterable[tuple[Tensor, Tensor]], vehicles: Tensor) -> None:
        """Note what the training pictures look like, against which `estimate` sizes its doubt."""
        looks, summaries = torch.zeros_like(self.typical_landmarks), []
        for tokens, aspects in batches:
            looks += _landmark_looks(self(tokens, aspects)[2], tokens).sum(dim=0) / len(vehicles)
            summaries.append(functional.normalize(tokens[:, 0].float(), dim=1))
        # Scaled so that the training pictures' likeness is 1 on average.
        self.typical_landmarks = functional.normalize(looks, dim=1) / looks.norm(dim=1).mean()
        _, numbers = vehicles.unique(return_inverse=True)
        sums = looks.new_zeros(int(numbers.max()) + 1, looks.shape[1])
        sums.index_add_(0, numbers.to(looks.device), torch.cat(summaries))
        self.known_vehicles = functional.normalize(sums[:: math.ceil(len(sums) / _MOST_REMEMBERED)], dim=1)

    def _true_places(self, aspects: Tensor) -> Tensor:
        """(batch, patch, x and y) as they were before the stretch. Training tilts them, as a hand tilts a camera."""
        places = self.places * torch.stack([aspects, torch.ones_like(aspects)], dim=1)[:, None]
        if not self.training:
            return places
        roll = torch.randn_like(aspects) * _ROLL_RADIANS
        return places @ torch.stack([roll.cos(), -roll.sin(), roll.sin(), roll.cos()], dim=1).view(-1, 2, 2)


def _layout(shares: Tensor, places: Tensor) -> Tensor:
    """Each landmark's position, extent and slant."""
    x, y = places.unbind(dim=2)
    moments = shares @ torch.stack([x, y, x * x, y * y, x * y], dim=2)
    positions = moments[:, :, :2]
    offsets = positions - positions.mean(dim=1, keepdim=True)
    size = ((offsets**2).sum(dim=2, keepdim=True).mean(dim=1, keepdim=True) + 1e-4).sqrt()
    extents = ((moments[:, :, 2:4] - positions**2).clamp(min=0) + 1e-4).sqrt()
    slants = moments[:, :, 4:] - positions[:, :, :1] * positions[:, :, 1:]
    return torch.cat([1.5 * offsets, extents, slants / size], dim=2) / size


def _landmark_looks(shares: Tensor, tokens: Tensor) -> Tensor:
    return functional.normalize(shares @ tokens[:, 1:].float(), dim=2)
