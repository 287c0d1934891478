"""The sideways moves of one vehicle on one road: which change lane, and from when to when."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from carview.drone.smoothing import runs, true_runs
from carview.drone.states.lanes import PARALLEL, SIDEWAYS_SPEED, Placed

# Sideways, in metres a second.
_DRIFT = 0.12
_STAY_SECONDS = 1.0
# The lane lines are learned, so a crossing may have come this much earlier than it seems.
_CROSSING_ERROR_SECONDS = 0.3
_PAUSE_SECONDS = 0.5
# A crossing by less, in metres, is a driver who rides the line: perhaps, and surely.
_LEAST_MOVE, _SLIGHT_MOVE = 0.8, 0.5
_VISIBLE_MOVE, _LEAST_DEPTH, _ON_THE_LINE = 0.25, 0.15, 0.4
_SHARP_TURN, _SLIGHT_TURN, _TURN_RADIUS = np.radians(45), np.radians(25), 50.0
# A road that bends this tightly is a way through a junction, which has no lanes to change.
_JUNCTION_RADIUS = 40.0
_AROUND_SECONDS, _GLIMPSE_METRES = 2.0, 25.0


class Move(NamedTuple):
    rows: slice
    crossing: int | None = None
    """The first row in the new lane. A move without one is doubtful wherever no lane change overlaps it."""


class Way(NamedTuple):
    """A vehicle's course, off this road too."""

    times: np.ndarray
    headings: np.ndarray
    metres: np.ndarray


@dataclass(frozen=True)
class Drive:
    times: np.ndarray
    way: Way
    on: Placed
    leaves_road: tuple[bool, bool]
    """For each end, whether the vehicle is seen off the road there, and not just lost to view."""

    def moves(self) -> Iterator[Move]:
        if len(self.times) < 3:
            return
        stays = [visit for visit in runs(self._lanes) if not visit.start or self._is_stay(visit)]
        for before, after in pairwise(stays):
            if self._lanes[before.start] != self._lanes[after.start]:
                rows = self._extent(before, after)
                if np.ptp(self._metres[rows]) >= _SLIGHT_MOVE and not self._is_turn(rows, before, after):
                    yield Move(rows, after.start if self._is_clear(rows, before, after) else None)
        for direction in (-1, 1):
            for run in true_runs(direction * self._speeds > SIDEWAYS_SPEED):
                is_doubtful = self._may_be_cut_short(run, direction) or self._touches_a_line(run)
                if is_doubtful and self._turned(run) < _SLIGHT_TURN:
                    yield Move(run)

    @cached_property
    def _metres(self) -> np.ndarray:
        return np.asarray(self.on.across * self.on.width)

    @cached_property
    def _speeds(self) -> np.ndarray:
        return np.asarray(np.gradient(self._metres, self.times))

    @cached_property
    def _lanes(self) -> np.ndarray:
        return self.on.across.round()

    @cached_property
    def _depths(self) -> np.ndarray:
        """Metres from the nearest lane line."""
        return np.asarray((0.5 - np.abs(self.on.across - self._lanes)) * self.on.width)

    def _is_stay(self, visit: slice) -> bool:
        if visit.stop < len(self.times):
            return bool(self.times[visit.stop] - self.times[visit.start] >= _STAY_SECONDS)
        return bool(np.ptp(self.times[visit]) >= _STAY_SECONDS - _CROSSING_ERROR_SECONDS)

    def _may_be_cut_short(self, run: slice, direction: int) -> bool:
        """Whether it may be a lane change whose crossing, or whose second in the new lane, is out of view."""
        if np.ptp(self._metres[run]) < _VISIBLE_MOVE:
            return False
        off_centre = direction * (self.on.across - self._lanes)
        crosses = self._lanes[run.start] != self._lanes[run.stop - 1]
        at_start = run.start == 0 and not self.leaves_road[0] and (crosses or off_centre[0] < 0)
        at_end = run.stop == len(self.times) and not self.leaves_road[1] and (crosses or off_centre[-1] > 0)
        return bool(at_start or at_end)

    def _touches_a_line(self, run: slice) -> bool:
        """Whether it starts or ends so near one that the vehicle's lane there is not known."""
        ends = [row for row in (run.start, run.stop - 1) if 0 < row < len(self.times) - 1]
        return bool(np.ptp(self._metres[run]) >= _LEAST_MOVE and (self._depths[ends] < _ON_THE_LINE).any())

    def _is_along_road(self, stay: slice, slant: float) -> bool:
        """At some moment. One that crawls can point anywhere, so it is enough that it has stopped going across."""
        return bool(((np.abs(self.on.slant[stay]) < slant) | (np.abs(self._speeds[stay]) < _DRIFT)).any())

    def _turned(self, rows: slice) -> float:
        """Radians, if on a junction's radius. A lane change ends up pointing the way that it began."""
        start, end = self.times[rows.start] - _AROUND_SECONDS, self.times[rows.stop - 1] + _AROUND_SECONDS
        headings, metres = (np.interp([start, end], self.way.times, values) for values in self.way[1:])
        turn = float(np.ptp(headings))
        return turn if np.ptp(metres) < _TURN_RADIUS * turn else 0.0

    def _is_turn(self, rows: slice, before: slice, after: slice) -> bool:
        road = np.interp(self.times[rows], self.way.times, self.way.headings) - self.on.slant[rows]
        is_in_junction = np.ptp(self.on.along[rows]) < _JUNCTION_RADIUS * abs(road[-1] - road[0])
        if is_in_junction or self._turned(rows) > _SHARP_TURN:
            return True
        # It joins or leaves the road without ever driving along it on that side of the move.
        sides, slant = (slice(before.stop), slice(after.start, None)), abs(self.on.slant[after.start]) / 2
        return any(
            off and not self._is_along_road(side, slant) for off, side in zip(self.leaves_road, sides, strict=True)
        )

    def _is_clear(self, rows: slice, before: slice, after: slice) -> bool:
        is_large = np.ptp(self._metres[rows]) >= _LEAST_MOVE and self._depths[after].max() >= _LEAST_DEPTH
        # One that is not straightening up where it is lost to view may be turning.
        slant = max(PARALLEL, 0.8 * abs(self.on.slant[after.start]))
        is_along = all(self._is_along_road(side, slant) for side in (slice(before.stop), slice(after.start, None)))
        is_along &= self._turned(rows) < _SLIGHT_TURN
        # A glimpse of a vehicle that never runs straight may be the middle of a turn.
        is_along &= bool(np.ptp(self.on.along) > _GLIMPSE_METRES or (np.abs(self._speeds) < SIDEWAYS_SPEED).any())
        is_witnessed = np.median(self.on.keepers[rows]) >= 1 and self.on.company[rows].max() > 1
        return bool(is_large and is_along and is_witnessed)

    def _extent(self, before: slice, after: slice) -> slice:
        direction = np.sign(self._lanes[after.start] - self._lanes[before.start])
        start = self._end_of_move(np.arange(before.stop - 1, before.start - 1, -1), direction)
        return slice(start, self._end_of_move(np.arange(after.start, after.stop), direction) + 1)

    def _end_of_move(self, rows: np.ndarray, direction: float) -> int:
        """`rows` lead away from the crossing, forwards or backwards in time."""
        seconds = np.abs(self.times[rows] - self.times[rows[0]])
        onwards = direction * self._speeds[rows]
        pauses = (
            run
            for run in true_runs(onwards < _DRIFT)
            if run.stop == len(rows) or onwards[run].min() < 0 or np.ptp(seconds[run]) >= _PAUSE_SECONDS
        )
        if (pause := next(pauses, None)) is None:
            return int(rows[-1])
        # Smoothing has blurred the end, so the unsmoothed places say where a straight or an eased approach stops.
        rough, places = seconds[pause.start], self.on.seen_across[rows]
        seen = np.isfinite(places) & (seconds > rough - 1.3) & (seconds < rough + 0.6)
        if seen.sum() < 6:
            return int(rows[pause.start])
        ends = np.linspace(max(0, rough - 0.7), rough + 0.1, 17)
        straight = (ends[:, None] - seconds[seen]).clip(0)
        approaches = np.concatenate([straight, straight**2])
        approaches -= approaches.mean(axis=1, keepdims=True)
        fits = (approaches @ (places[seen] - places[seen].mean())) ** 2 / (approaches**2).sum(axis=1).clip(1e-9)
        return int(rows[seconds.searchsorted(ends[fits.argmax() % len(ends)], "right") - 1])
