"""Scaling a network's doubt, so that its intervals cover 90% of the views of vehicles that it was not trained on."""

import polars as pl
import torch
from torch import Tensor

from carview.orientation.intervals import COVERAGE, WHOLE_CIRCLE, Estimate

_LEAST_VIEWS = 100


def calibrate(estimate: Estimate, truth: Tensor, sources: pl.DataFrame) -> float:
    """`sources` has each view's collection and vehicle.

    Every sizeable collection must be covered on its own, or an easy one would narrow the interval for the rest.
    """
    views = sources.with_row_index("view")
    groups = [views, *(part for part in views.partition_by("collection") if part.height >= _LEAST_VIEWS)]
    needed = (estimate.errors(truth) / estimate.spread.clamp(min=1e-6)).where(estimate.least < WHOLE_CIRCLE, torch.nan)
    return max(_least_scale(needed[group["view"].to_list()], group["vehicle"].n_unique()) for group in groups)


def _least_scale(needed: Tensor, vehicles: int) -> float:
    """`needed` is NaN where the interval is the whole circle at any scale."""
    covered_anyway = needed.isnan().float().mean().item()
    # A network that is lost on every view gets the 90% of its own bell, about twice the mean distance.
    if covered_anyway == 1:
        return 2.0
    # One vehicle's errors are alike, so few vehicles say little about the next one and are held to up to 95%.
    share = COVERAGE + (1 - COVERAGE) / (vehicles + 1)
    # Never under the median, or a network that is mostly lost would claim no error where it is not.
    return needed.nanquantile(max(0.5, (share - covered_anyway) / (1 - covered_anyway)), interpolation="higher").item()
