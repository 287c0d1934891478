"""Each vehicle's lane and state in each frame, from its path."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from carview.drone import LANE_CHANGE, SAFE, STATES, STOP
from carview.drone.camera.geometry import as_complex
from carview.drone.smoothing import near, runs, smoothed, true_runs
from carview.drone.states.lane_changes import Drive, Way
from carview.drone.states.lanes import SIDEWAYS_SPEED, Placed, place_on_lanes
from carview.drone.states.roads import Traffic

STATE = pl.Enum(STATES)
_STOP_SPEED, _STOP_SECONDS = 0.5, 1.0
_SHORTEST_SECONDS = 1.0
_LEAST_COMPANY = 1.5
_DOUBT = len(STATES)
_CODES = {state: code for code, state in enumerate(STATES)}
_JUNCTION_TURN = np.radians(25)
# A lane that shifts, at roadworks or a widening, takes all of its vehicles across at one place.
_SAME_PLACE, _LEAST_FOLLOWING, _FOLLOWING_SHARE = 6.0, 4, 0.8


class _Change(NamedTuple):
    rows: slice
    crossing: int


def label_states(tracks: pl.DataFrame, camera: pl.DataFrame) -> pl.DataFrame:
    """`tracks` with `road`, `along_m`, `lane` and `state`. A doubtful state is null."""
    frames = tracks["frame"].to_numpy()
    labels = {name: np.full(len(frames), np.nan, np.float32) for name in ("road", "along_m", "lane")}
    codes, travel, roads, lanes = np.full(len(frames), _DOUBT, np.int8), camera["travel"].to_numpy(), 0, 0
    for rows in runs(camera["shot"].to_numpy()[frames]):
        own = tracks[rows]
        times, is_sure = own["time"].to_numpy(), own["is_sure"].to_numpy()
        places, seen = (as_complex(own.select(pair).to_numpy()) for pair in (("x_m", "y_m"), ("seen_x", "seen_y")))
        headings, speeds, numbers = (own[name].to_numpy() for name in ("heading", "speed_mps", "track"))
        traffic = Traffic(places, headings, speeds, travel[frames[rows]], numbers)
        placed = place_on_lanes(traffic, seen, is_sure, lanes + 1)
        # Stretches of one vehicle that are sure throughout. A gap in its frames parts two.
        begins = (np.diff(numbers, prepend=0) != 0) | (np.diff(frames[rows], prepend=0) != 1)
        stretches = [run for run in runs(np.cumsum(begins) * is_sure) if is_sure[run.start]]
        codes[rows] = _states(times, traffic, placed, stretches)
        if (on_road := placed.road >= 0).any():
            labels["road"][rows] = np.where(on_road, placed.road + roads + 1, np.nan)
            labels["along_m"][rows], labels["lane"][rows] = placed.along, placed.across.round()
            roads, lanes = roads + placed.road.max() + 1, int(np.nanmax(placed.across).round())
    columns = pl.DataFrame(labels, nan_to_null=True).cast({"road": pl.Int32, "lane": pl.Int32})
    return tracks.drop("seen_x", "seen_y").with_columns(*columns, state=pl.Series([*STATES, None], dtype=STATE)[codes])


def _states(times: np.ndarray, traffic: Traffic, placed: Placed, stretches: list[slice]) -> np.ndarray:
    codes, changes = np.full(len(times), _DOUBT, np.int8), []
    stretches = [rows for rows in stretches if _lasts(times[rows], _SHORTEST_SECONDS)]
    for rows in stretches:
        codes[rows] = _CODES[SAFE]
        is_alone = ~(placed.company[rows] >= _LEAST_COMPANY)
        if is_alone.any():
            codes[rows][is_alone & _swerves(times[rows], traffic.headings[rows], traffic.speeds[rows])] = _DOUBT
        places = traffic.places[rows]
        way = Way(times[rows], traffic.headings[rows], np.abs(np.diff(places, prepend=places[0])).cumsum())
        for run in runs(placed.road[rows]):
            own = _within(rows, run)
            if placed.road[own.start] < 0:
                continue
            on, leaves_road = Placed(*(values[own] for values in placed)), (run.start > 0, own.stop < rows.stop)
            for move in Drive(times[own], way, on, leaves_road).moves():
                codes[_within(own, move.rows)] = _DOUBT
                if move.crossing is not None:
                    changes.append(_Change(_within(own, move.rows), own.start + move.crossing))
    for change in _chosen_by_drivers(changes, placed, traffic.tracks):
        codes[change.rows] = _CODES[LANE_CHANGE]
    for rows in stretches:
        _mark_stops(codes[rows], times[rows], traffic.speeds[rows])
    return codes


def _within(outer: slice, inner: slice) -> slice:
    return slice(outer.start + inner.start, outer.start + inner.stop)


def _lasts(times: np.ndarray, seconds: float) -> bool:
    """Each frame stands for the time until the next."""
    return len(times) > 1 and bool(np.ptp(times) * len(times) / (len(times) - 1) >= seconds - 1e-6)


def _mark_stops(codes: np.ndarray, times: np.ndarray, speeds: np.ndarray) -> None:
    for run in true_runs(speeds < _STOP_SPEED):
        if _lasts(times[run], _STOP_SECONDS):
            codes[run] = _CODES[STOP]
        elif run.start == 0 or run.stop == len(times):
            codes[run] = _DOUBT


def _swerves(times: np.ndarray, headings: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """With no other vehicle to show the road, a lane change looks like a bend. A steady curve or a turn does not."""
    if np.isnan(headings[0]):
        return np.zeros(len(times), bool)
    sideways = np.abs(headings - smoothed(times, headings, np.ones(len(times)), 2.5)) * speeds
    turned = np.abs(np.interp(times + 3, times, headings) - np.interp(times - 3, times, headings))
    return np.asarray(near(times, sideways > 1.3 * SIDEWAYS_SPEED, 1.0) & ~near(times, turned > _JUNCTION_TURN, 2.0))


def _chosen_by_drivers(changes: list[_Change], placed: Placed, tracks: np.ndarray) -> Iterator[_Change]:
    crossings = np.array([change.crossing for change in changes], int)
    lanes, along = placed.across.round(), placed.along[crossings]
    origins, targets = lanes[crossings - 1], lanes[crossings]
    for position, change in enumerate(changes):
        is_alike = (origins == origins[position]) & (targets == targets[position])
        following = (is_alike & (np.abs(along - along[position]) <= _SAME_PLACE)).sum()
        if following >= _LEAST_FOLLOWING:
            arrives = (lanes == origins[position]) & (np.abs(placed.along - placed.along[change.rows.start]) < 2)
            if following >= _FOLLOWING_SHARE * len(np.unique(tracks[arrives])):
                continue
        yield change
