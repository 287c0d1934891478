"""Scores of predicted angles, with intervals that allow for pictures of one vehicle being alike."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from carview.angles import signed_difference, view_index
from carview.training.resampling import scores_over_vehicles, with_interval


def with_error(predictions: pl.DataFrame) -> pl.DataFrame:
    return predictions.with_columns(error=signed_difference(pl.col("predicted"), pl.col("angle")).abs())


def score(predictions: pl.DataFrame) -> dict[str, Any]:
    rows = with_error(predictions).sort("error")
    errors = rows["error"].to_numpy()
    averaged = rows.select(
        cmae="error",
        over_45=pl.col("error") > 45,
        view_accuracy=view_index(pl.col("predicted")) == view_index(pl.col("angle")),
        interval_coverage=pl.col("error") <= pl.col("interval"),
    )
    values = averaged.cast(pl.Float64).to_numpy()

    def measure(weights: np.ndarray) -> list[float]:
        running = weights.cumsum()
        middle = [np.searchsorted(running, running[-1] / 2, side) for side in ("left", "right")]
        return [*(weights @ values / running[-1]), errors[middle].mean()]

    return scores_over_vehicles(rows["vehicle"], [*averaged.columns, "median"], measure)


def describe(scores: dict[str, Any]) -> dict[str, str]:
    """The headline metrics as text, each with its interval."""
    text = partial(with_interval, scores)
    return {
        "CMAE": text("cmae", "{:.2f}°"),
        "median": text("median", "{:.2f}°"),
        "over 45°": text("over_45", "{:.1%}"),
        "8-view accuracy": text("view_accuracy", "{:.1%}"),
    }
