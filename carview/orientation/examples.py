"""Labelled views of pictures, held where a network reaches them fastest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
import torch
from torch import Tensor

from carview.angles import mirrored
from carview.orientation.framing import View
from carview.orientation.intervals import Estimate
from carview.training.acceleration import sent
from carview.training.resident import Resident


@dataclass(frozen=True)
class Examples:
    inputs: Resident
    """Pixels, or a frozen backbone's tokens. The rest is on the CPU, with a row for each of them."""
    aspects: Tensor
    angles: Tensor
    pictures: Tensor
    """The row of the table that each view is of."""

    @classmethod
    def of(
        cls,
        pictures: pl.DataFrame,
        views_of: Callable[[dict[str, Any]], list[View]],
        load: Callable[[Sequence[View]], Resident],
    ) -> Self:
        rows = pictures.with_row_index("row").iter_rows(named=True)
        views, angles, numbers = zip(
            *((view, row["angle"], row["row"]) for row in rows for view in views_of(row)), strict=True
        )
        shown = [mirrored(angle) if view.mirror else angle for view, angle in zip(views, angles, strict=True)]
        aspects = torch.tensor([view.aspect for view in views])
        return cls(load(views), aspects, torch.tensor(shown, dtype=torch.float), torch.tensor(numbers))

    def __len__(self) -> int:
        return len(self.angles)

    def sources(self, pictures: pl.DataFrame) -> pl.DataFrame:
        """Each view's collection and vehicle, from the table that the examples were made of."""
        return pictures.select("collection", "vehicle")[self.pictures.numpy()]

    def batch(self, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs, aspects and angles, on the device."""
        inputs = self.inputs[positions]
        return inputs, sent(self.aspects[positions], inputs.device), sent(self.angles[positions], inputs.device)

    def batches(self, size: int, positions: Tensor | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """Inputs and aspects, in order."""
        chosen = torch.arange(len(self)) if positions is None else positions
        return (self.batch(part)[:2] for part in chosen.split(size))

    @torch.no_grad()
    def estimate(
        self, network: Callable[[Tensor, Tensor], Estimate], size: int, positions: Tensor | None = None
    ) -> Estimate:
        return Estimate.joined([network(*batch) for batch in self.batches(size, positions)])
