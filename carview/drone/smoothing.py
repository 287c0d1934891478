"""Smoothing splines over uneven steps, and runs of equal values."""

from collections.abc import Iterator

import numpy as np


def smoothed(places: np.ndarray, values: np.ndarray, weights: np.ndarray, bandwidth: float) -> np.ndarray:
    """Whittaker's smoother along the first axis. It keeps straight lines, and bridges places of no weight.

    `bandwidth` is in the units of `places`, and holds where each place has a weight of 1.
    """
    from scipy.linalg import solveh_banded

    if len(places) < 3:
        return values.astype(float)
    steps = np.diff(places.astype(float))
    spans = (steps[:-1] + steps[1:]) / 2
    before, after = 1 / (steps[:-1] * spans), 1 / (steps[1:] * spans)
    terms = np.stack([before, -before - after, after]) * bandwidth**2
    # A trace of weight everywhere keeps the system solvable with a single observation.
    weights = weights + 1e-7
    bands = np.zeros((3, len(places)))
    bands[0] = weights
    for first in range(3):
        for second in range(first, 3):
            bands[second - first, first : first + len(spans)] += terms[first] * terms[second]
    centre = values.mean(axis=0)
    solution: np.ndarray = solveh_banded(bands, ((values - centre).T * weights).T, lower=True) + centre
    return solution


def runs(values: np.ndarray) -> Iterator[slice]:
    """Each stretch of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)] if len(values) else []
    return map(slice, edges, edges[1:])


def true_runs(mask: np.ndarray) -> Iterator[slice]:
    return (run for run in runs(mask) if mask[run.start])


def near(times: np.ndarray, marked: np.ndarray, seconds: float) -> np.ndarray:
    """Whether each time is within `seconds` of a marked one."""
    moments = times[marked]
    return np.asarray(np.searchsorted(moments, times + seconds, "right") > np.searchsorted(moments, times - seconds))
