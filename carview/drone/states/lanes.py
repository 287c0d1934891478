"""The lanes of each road: evenly spaced lines along which its vehicles keep."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carview.drone.smoothing import smoothed
from carview.drone.states.roads import Line, Traffic, trace_roads, turn_between

PARALLEL = np.radians(10)
# In metres a second, from which a vehicle is plainly moving across the road.
SIDEWAYS_SPEED = 0.3
_LEAST_SPEED = 1.5
_SAMPLE_METRES = 2.0
_BIN = 4.0
# From stiff to supple, in metres, so that the road follows the vehicles that agree with a simple shape.
_STIFFNESSES = 120, 120, 60, 30, 20, 20
_WIDTHS = np.arange(2.5, 4.45, 0.05)
_USUAL_WIDTH = 3.5
_PHASE_METRES = 30.0
_TIGHT_RADIUS = 60.0


class Placed(NamedTuple):
    """Where each moment is on its road. Off every road, `road` is -1."""

    road: np.ndarray
    along: np.ndarray
    across: np.ndarray
    """In lanes, to the right. A lane's centre is a whole number, which no other road shares."""
    seen_across: np.ndarray
    """The same, not smoothed."""
    width: np.ndarray
    slant: np.ndarray
    """Radians between the vehicle's heading and the road's."""
    company: np.ndarray
    """The vehicles that ever drive there, which are all that the road is known from."""
    keepers: np.ndarray
    """Those of them that keep to a lane there. With none, the lanes are only a guess."""


@dataclass(frozen=True)
class _Lanes:
    along: np.ndarray
    headings: np.ndarray
    centre: np.ndarray
    """Metres from the road's line to one lane's centre."""
    company: np.ndarray
    keepers: np.ndarray
    width: float


def place_on_lanes(traffic: Traffic, seen: np.ndarray, is_sure: np.ndarray, first_lane: int) -> Placed:
    """For one shot's moments, by track and time. Lanes are numbered on from `first_lane`, each road's from its left."""
    placed = Placed(np.full(len(seen), -1, np.int32), *np.full((7, len(seen)), np.nan, np.float32))
    moves = np.flatnonzero(is_sure & (traffic.speeds > _LEAST_SPEED))
    if not len(moves):
        return placed
    # Evenly by distance, or a crawl would outweigh all the traffic that passes it.
    strides = np.cumsum(np.abs(np.diff(traffic.places[moves], prepend=0)), dtype=float) // _SAMPLE_METRES
    samples = traffic.at(moves[np.diff(strides, prepend=-1) > 0])
    is_free, by_travel = is_sure.copy(), np.argsort(traffic.travel).astype(np.int32)
    travel = traffic.travel[by_travel]
    for number, (line, own) in enumerate(trace_roads(samples)):
        lanes = _fit_lanes(line, samples.at(own))
        near = by_travel[slice(*travel.searchsorted(line.travel))]
        free = near[is_free[near]]
        found, along, aside = line.locate(traffic.at(free))
        heading = np.interp(along, lanes.along, lanes.headings)
        across = (np.interp(along, lanes.along, lanes.centre) - aside) / lanes.width
        slant = turn_between(heading, traffic.headings[free[found]])
        if not len(driven := across[(np.abs(slant) < PARALLEL) & (traffic.speeds[free[found]] > _LEAST_SPEED)]):
            continue
        # One lane more on each side may hold a queue. What stands further off is parked, or on a side street.
        is_on = np.abs(across - across.clip(driven.round().min(), driven.round().max())) < 1.5
        found, along, heading, across, slant = (values[is_on] for values in (found, along, heading, across, slant))
        is_free[rows := free[found]] = False
        across += first_lane - across.round().min()
        first_lane = int(across.round().max()) + 1
        jitter = ((seen[rows] - traffic.places[rows]) * np.exp(-1j * heading)).imag / lanes.width
        counts = (np.interp(along, lanes.along, each) for each in (lanes.company, lanes.keepers))
        for column, values in zip(
            placed, (number, along, across, across - jitter, lanes.width, slant, *counts), strict=True
        ):
            column[rows] = values
    return placed


def _fit_lanes(line: Line, samples: Traffic) -> _Lanes:
    from scipy.ndimage import gaussian_filter1d, maximum_filter1d

    _, along, aside = line.locate(samples)
    knots = np.arange(-2 * _BIN, line.along[-1] + 3 * _BIN, _BIN)
    bins, traced = ((along - knots[0]) / _BIN).round().astype(int), np.interp(knots, line.along, line.headings)

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, values, len(knots))

    def vehicles(chosen: np.ndarray | slice) -> np.ndarray:
        passes = np.unique(np.column_stack([bins, samples.tracks])[chosen], axis=0)[:, 0]
        return np.bincount(passes, minlength=len(knots)).astype(float)

    company = vehicles(slice(None))
    # A tight bend begins and ends more suddenly than a stiff line can.
    suppleness = (1 + (maximum_filter1d(np.abs(np.gradient(traced, knots)), 9) * _TIGHT_RADIUS) ** 2) ** 2
    headings = traced[bins] + turn_between(np.interp(along, line.along, line.headings), samples.headings)
    # A heading is known as well as a sideways speed of a tenth of a metre a second allows.
    tolerance = 0.004 + 0.1 / samples.speeds

    def agrees(road: np.ndarray) -> np.ndarray:
        return np.asarray(1 / (1 + ((headings - road[bins]) / tolerance) ** 2))

    weights = certainty = (0.01 / tolerance).clip(max=1) ** 2
    for stiffness in _STIFFNESSES:
        means = summed(weights * headings) / summed(weights).clip(1e-12)
        # A bend turns every vehicle. Where they disagree, some are changing lane, and the road runs on.
        agreement = summed(certainty * agrees(means)) / summed(certainty).clip(1e-12)
        say = summed(certainty) * agreement**3 * suppleness + 1e-3
        keeps_lane = agrees(fitted := smoothed(knots, np.where(company > 0, means, traced), say, stiffness))
        weights = certainty * keeps_lane**2
    slope = np.tan(fitted - traced)
    centre = (np.cumsum(slope) - slope / 2) * _BIN

    # Summed headings drift. The phase of the vehicles' places, at the lane width that suits them best, does not.
    aside = aside - np.interp(along, knots, centre)
    trust = keeps_lane / np.sqrt(np.bincount(samples.tracks, keeps_lane).clip(1)[samples.tracks])

    def comb(width: float) -> np.ndarray:
        phases = 2 * np.pi * aside / width
        teeth = summed(trust * np.cos(phases)) + 1j * summed(trust * np.sin(phases))
        return np.asarray(gaussian_filter1d(teeth, _PHASE_METRES / _BIN, mode="constant"))

    width = float(max(_WIDTHS, key=lambda each: np.abs(comb(each)).sum() * (1 - 0.1 * (each - _USUAL_WIDTH) ** 2)))
    phase = np.unwrap(np.angle(comb(width))) * width / (2 * np.pi)
    drift = (headings - fitted[bins] - np.gradient(phase, knots)[bins]) * samples.speeds
    return _Lanes(knots, fitted, centre + phase, company, vehicles(np.abs(drift) < SIDEWAYS_SPEED), width)
