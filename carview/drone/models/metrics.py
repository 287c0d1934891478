"""Scores of predicted states."""

from typing import Any

import numpy as np
import polars as pl

from carview.drone import STATES
from carview.training.resampling import scores_over_vehicles, with_interval


def score(predictions: pl.DataFrame) -> dict[str, Any]:
    """From the columns `state`, `predicted` and `vehicle`. `confusion` has a row for each true state.

    A precision or recall with nothing to divide by is left out, and so is a state that never occurs from macro-F1.
    """
    true, answered = (np.array([STATES.index(state) for state in predictions[each]]) for each in ("state", "predicted"))

    def confusion(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(true * len(STATES) + answered, weights, len(STATES) ** 2).reshape(len(STATES), -1)

    def measure(weights: np.ndarray) -> list[float]:
        counts = confusion(weights)
        met = counts.sum(axis=0) + counts.sum(axis=1)
        return [counts.trace() / counts.sum(), (2 * counts.diagonal()[met > 0] / met[met > 0]).mean()]

    counts = confusion()
    by_state = {
        f"{state}/{name}": round(float(hits / total), 4)
        for name, totals in (("precision", counts.sum(axis=0)), ("recall", counts.sum(axis=1)))
        for state, hits, total in zip(STATES, counts.diagonal(), totals, strict=True)
        if total
    }
    overall = scores_over_vehicles(predictions["vehicle"], ("accuracy", "macro_f1"), measure)
    return {**overall, **by_state, "confusion": counts.tolist()}


def describe(scores: dict[str, Any]) -> dict[str, str]:
    """The headline metrics as text, each with its interval."""
    return {
        "accuracy": with_interval(scores, "accuracy", "{:.1%}"),
        "macro-F1": with_interval(scores, "macro_f1", "{:.3f}"),
    }
