"""The true states, from exact speeds, lanes and sideways motion."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from carview.drone import LANE_CHANGE, SAFE, STOP
from carview.synthetic.surfaces import Array

STOP_SPEED = 0.5
HOLD_SECONDS = 1.0
# Metres a second. A driver who keeps to a lane drifts more slowly.
_SIDEWAYS_MOVE = 0.1
_NO_LANE = -1


def with_states(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `state`, `change` and `crossed_at` to rows of `vehicle, time, speed, lane, left`, at even steps of time.

    `lane` is the lane under the vehicle's centre, or null during a turn. `left` is the centre's place across its road.
    A stop in the course of a lane change has the state `stop` and keeps its `change`.
    """
    rows = rows.sort("vehicle", "time")
    time, speed, left = (rows[name].to_numpy() for name in ("time", "speed", "left"))
    lane = rows["lane"].fill_null(_NO_LANE).to_numpy()
    is_stopped, crossed_at, change = np.zeros(rows.height, bool), *np.full((2, rows.height), np.nan)
    changes = 0
    for own in _runs(rows["vehicle"].to_numpy()):
        is_slow = speed[own] < STOP_SPEED
        for run in _runs(is_slow):
            is_stopped[own][run] = is_slow[run.start] and _is_held(time[own], run)
        for road in _runs(lane[own] == _NO_LANE):
            for move, moment in _lane_changes(time[own][road], lane[own][road], left[own][road]):
                change[own][road][move], crossed_at[own][road][move] = changes, moment
                changes += 1
    return rows.with_columns(
        state=pl.Series(np.select([is_stopped, ~np.isnan(change)], [STOP, LANE_CHANGE], SAFE), dtype=pl.String),
        change=pl.Series(change, nan_to_null=True).cast(pl.Int64),
        crossed_at=pl.Series(crossed_at, nan_to_null=True),
    )


def _runs(values: Array) -> list[slice]:
    starts = np.flatnonzero(values[1:] != values[:-1]) + 1
    return [slice(start, end) for start, end in pairwise([0, *starts, len(values)]) if end > start]


def _is_held(time: Array, run: slice) -> bool:
    """Each row stands for one step of time, so ten rows at 10 Hz are a second."""
    return len(time) > 1 and (run.stop - run.start) * (time[1] - time[0]) > HOLD_SECONDS - 1e-6


def _lane_changes(time: Array, lane: Array, left: Array) -> Iterator[tuple[slice, float]]:
    """The rows of each move between two lanes that are both held, and when it crosses into the second."""
    held = [run for run in _runs(lane) if _is_held(time, run)]
    crossings = [after.start for before, after in pairwise(held) if lane[before.start] != lane[after.start]]
    if not crossings:
        return
    # One sweep over two lanes is two changes, which meet half-way between their crossings.
    limits = [0, *((first + second) // 2 for first, second in pairwise(crossings)), len(time)]
    sideways = np.gradient(left, time)
    for crossing, (earliest, latest) in zip(crossings, pairwise(limits), strict=True):
        onwards = sideways * np.sign(left[crossing] - left[crossing - 1])
        still = np.flatnonzero(onwards <= min(_SIDEWAYS_MOVE, abs(sideways[crossing]) / 2))
        start = (still[still < crossing - 1] + 1).max(initial=earliest)
        end = still[still > crossing].min(initial=latest)
        yield slice(start, end), float(time[crossing - 1] + time[crossing]) / 2
