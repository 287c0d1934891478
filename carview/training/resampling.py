"""Intervals of scores that allow for pictures of one vehicle being alike."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

_RESAMPLES = 1000


def scores_over_vehicles(
    vehicle: pl.Series, names: Sequence[str], measure: Callable[[np.ndarray], Sequence[float]]
) -> dict[str, Any]:
    """Each metric, with `_low` and `_high` ends of its 95% interval when there is more than one vehicle to resample.

    `measure` gives the metrics if each row had been drawn that many times.
    """
    vehicle_of_row = vehicle.rank("dense").to_numpy() - 1
    vehicles = int(vehicle_of_row.max()) + 1
    columns = {"": measure(np.ones(len(vehicle)))}
    if vehicles > 1:
        random, even = np.random.default_rng(0), np.full(vehicles, 1 / vehicles)
        resampled = [measure(random.multinomial(vehicles, even)[vehicle_of_row]) for _ in range(_RESAMPLES)]
        columns["_low"], columns["_high"] = np.quantile(resampled, [0.025, 0.975], axis=0)
    scores = {
        name + end: round(float(figure), 4)
        for end, figures in columns.items()
        for name, figure in zip(names, figures, strict=True)
    }
    return {"pictures": len(vehicle), "vehicles": vehicles, **scores}


def with_interval(scores: dict[str, Any], name: str, form: str) -> str:
    """One of those metrics as text."""
    ends = [form.format(scores[name + end]) for end in ("_low", "_high") if name + end in scores]
    return form.format(scores[name]) + (f" ({'–'.join(ends)})" if ends else "")
