"""Scores of predicted angles, with intervals that allow for pictures of one vehicle being alike."""

from typing import Any

import numpy as np
import polars as pl

from carview.angles import signed_difference, view_index

_RESAMPLES = 1000


def with_error(predictions: pl.DataFrame) -> pl.DataFrame:
    return predictions.with_columns(error=signed_difference(pl.col("predicted"), pl.col("angle")).abs())


def score(predictions: pl.DataFrame) -> dict[str, Any]:
    """Each metric, with `_low` and `_high` ends of its 95% interval when there is more than one vehicle to resample."""
    rows = with_error(predictions).sort("error")
    errors = rows["error"].to_numpy()
    vehicle_of_row = rows["vehicle"].rank("dense").to_numpy() - 1
    vehicles = int(vehicle_of_row.max()) + 1
    averaged = rows.select(
        cmae="error",
        over_45=pl.col("error") > 45,
        view_accuracy=view_index(pl.col("predicted")) == view_index(pl.col("angle")),
        interval_coverage=pl.col("error") <= pl.col("interval"),
    )
    values = averaged.cast(pl.Float64).to_numpy()

    def measure(draws: np.ndarray) -> list[float]:
        """The metrics if each vehicle had been drawn this many times."""
        weights = draws[vehicle_of_row]
        running = weights.cumsum()
        middle = [np.searchsorted(running, running[-1] / 2, side) for side in ("left", "right")]
        return [*(weights @ values / running[-1]), errors[middle].mean()]

    names = [*averaged.columns, "median"]
    columns = {"": measure(np.ones(vehicles))}
    if vehicles > 1:
        random, even = np.random.default_rng(0), np.full(vehicles, 1 / vehicles)
        resampled = [measure(random.multinomial(vehicles, even)) for _ in range(_RESAMPLES)]
        columns["_low"], columns["_high"] = np.quantile(resampled, [0.025, 0.975], axis=0)
    scores = {
        name + end: round(float(figure), 4)
        for end, figures in columns.items()
        for name, figure in zip(names, figures, strict=True)
    }
    return {"pictures": rows.height, "vehicles": vehicles, **scores}


def describe(scores: dict[str, Any]) -> dict[str, str]:
    """The headline metrics as text, each with its interval."""

    def text(name: str, form: str) -> str:
        ends = [form.format(scores[name + end]) for end in ("_low", "_high") if name + end in scores]
        return form.format(scores[name]) + (f" ({'–'.join(ends)})" if ends else "")

    return {
        "CMAE": text("cmae", "{:.2f}°"),
        "median": text("median", "{:.2f}°"),
        "over 45°": text("over_45", "{:.1%}"),
        "8-view accuracy": text("view_accuracy", "{:.1%}"),
    }
