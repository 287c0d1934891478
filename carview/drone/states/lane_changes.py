"""The sideways moves of one vehicle on one road: which change lane, and from when to when."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from carview.drone.smoothing import runs, true_runs
from carview.drone.states.lanes import Placed

_STAY_SECONDS = 1.0
# Below this, in metres, a crossing is a driver who rides the line.
_LEAST_MOVE, _SLIGHT_MOVE = 1.0, 0.6
SIDEWAYS_SPEED = 0.3
_LONGEST_HALF = 6.0
_SHARP_TURN, _TURN_RADIUS = np.radians(35), 60.0
_PARALLEL = np.radians(10)
LEAST_COMPANY = 1.5


class Move(NamedTuple):
    rows: slice
    crossing: int | None = None
    """The first row in the new lane. A move without one is doubtful."""


def find_moves(times: np.ndarray, headings: np.ndarray, on: Placed, leaves_road: tuple[bool, bool]) -> Iterator[Move]:
    """`leaves_road` says, for each end, whether the vehicle is seen off the road there and not just lost to view."""
    if len(times) < 3:
        return
    metres, lanes = on.across * on.width, on.across.round()
    speeds = np.abs(np.gradient(metres, times))
    for run in true_runs(speeds > SIDEWAYS_SPEED):
        is_cut = (run.start == 0 and not leaves_road[0]) or (run.stop == len(times) and not leaves_road[1])
        is_joining = (run.start == 0 and leaves_road[0]) or (run.stop == len(times) and leaves_road[1])
        # It may be a lane change whose crossing is out of view, or one that was given up.
        if np.ptp(metres[run]) > (0.35 if is_cut else 1.5) and not is_joining:
            yield Move(run)
    visits = list(runs(lanes))
    stays = [
        visit
        for visit in visits
        if times[min(visit.stop, len(times) - 1)] - times[visit.start] >= _STAY_SECONDS or visit is visits[0]
    ]
    for before, after in pairwise(stays):
        if lanes[before.start] == lanes[after.start]:
            continue
        # Halfway through a stay, the next move has the better claim.
        first = before.start if before is stays[0] else (before.start + before.stop) // 2
        end = after.stop if after is stays[-1] and after.stop == len(times) else (after.start + after.stop + 1) // 2
        first = max(first, times.searchsorted(times[before.stop - 1] - _LONGEST_HALF))
        end = min(end, times.searchsorted(times[after.start] + _LONGEST_HALF))
        if (size := np.ptp(metres[first:end])) < _SLIGHT_MOVE:
            continue
        rows = _extent(times, on.seen_across, slice(first, end), times[before.stop - 1], times[after.start])
        if _is_turn(rows, headings, on, leaves_road):
            continue
        depth = 0.5 - np.abs(on.across[after] - lanes[after.start]).min()
        is_clear = size >= _LEAST_MOVE and depth >= 0.08 and np.median(on.company[rows]) >= LEAST_COMPANY
        # Still pointing across the road where it is lost to view, it may be turning.
        is_clear &= all(np.abs(on.slant[stay]).min() < _PARALLEL for stay in (before, after))
        yield Move(rows, after.start if is_clear else None)


def _is_turn(rows: slice, headings: np.ndarray, on: Placed, leaves_road: tuple[bool, bool]) -> bool:
    turn = np.ptp(headings[rows])
    if turn > _SHARP_TURN and np.ptp(on.along[rows]) < _TURN_RADIUS * turn:
        return True
    # It joins or leaves the road without ever driving along it on that side of the move.
    middle = (rows.start + rows.stop) // 2
    sides = on.slant[: middle + 1], on.slant[middle:]
    slant = abs(on.slant[middle])
    return any(leaves and np.abs(side).min() > slant / 2 for leaves, side in zip(leaves_road, sides, strict=True))


def _extent(times: np.ndarray, across: np.ndarray, window: slice, leaves: float, arrives: float) -> slice:
    """The rows of the ramp, straight or eased, that fits the unsmoothed places best. Smoothing would blur its ends."""
    seen = window.start + np.flatnonzero(np.isfinite(across[window]))
    if len(seen) < 4:
        return window
    moments, places = times[seen], across[seen] - across[seen].mean()
    start, end, reach = leaves - _LONGEST_HALF / 2, arrives + _LONGEST_HALF / 2, _LONGEST_HALF / 2
    for _ in range(2):
        trials = np.linspace(-reach, reach, 13)
        starts, ends = np.meshgrid(np.minimum(start + trials, leaves - 0.2), np.maximum(end + trials, arrives + 0.2))
        starts, ends = starts.reshape(-1, 1), ends.reshape(-1, 1)
        straight = ((moments - starts) / (ends - starts)).clip(0, 1)
        ramps = np.concatenate([straight, straight**2 * (3 - 2 * straight)])
        ramps -= ramps.mean(axis=1, keepdims=True)
        best = int(((ramps @ places) ** 2 / (ramps**2).sum(axis=1).clip(1e-9)).argmax()) % len(starts)
        start, end, reach = starts[best, 0], ends[best, 0], reach / 6
    return slice(max(window.start, times.searchsorted(start)), min(window.stop, times.searchsorted(end, "right")))
