"""Roads, as the lines that the traffic flows along. Each direction of travel is a road of its own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from carview.drone.camera.geometry import as_points
from carview.drone.smoothing import smoothed

# How far to the side of its line a road reaches: four lanes.
REACH = 16.0
_STEP = 4.0
_MOST_EMPTY_STEPS = 10
_SAME_FLOW = np.radians(20)
# A vehicle that changes lane points up to this far off its road.
_ON_ROAD, _ON_ROAD_AT_A_CRAWL = np.radians(35), np.radians(65)
_CRAWL = 2.5
# The map drifts as the drone flies, so what it saw this many views earlier or later counts as another place.
_VIEWS_APART = 3.6
_METRES_PER_VIEW = 1.2 * REACH / _VIEWS_APART
_LEAST_SAMPLES = 8


class Traffic(NamedTuple):
    """Moments of vehicles. Places are complex, and a heading is NaN for a vehicle that never moves."""

    places: np.ndarray
    headings: np.ndarray
    speeds: np.ndarray
    travel: np.ndarray
    tracks: np.ndarray

    def at(self, chosen: np.ndarray) -> "Traffic":
        return Traffic(*(values[chosen] for values in self))

    @property
    def points(self) -> np.ndarray:
        return _points(self.places, self.travel)


class Line:
    """A smooth curve with a node every metre."""

    def __init__(self, steps: np.ndarray, travel: np.ndarray) -> None:
        from scipy.spatial import KDTree

        knots = np.arange(len(steps)) * _STEP
        metres = np.arange(knots[-1] + 1)
        rough = np.column_stack([np.interp(metres, knots, values) for values in (steps.real, steps.imag, travel)])
        smooth = smoothed(metres, rough, np.ones(len(metres)), 6.0)
        self.nodes = smooth[:, 0] + 1j * smooth[:, 1]
        self.headings = np.unwrap(np.angle(np.gradient(self.nodes)))
        self.along = np.concatenate([[0], np.cumsum(np.abs(np.diff(self.nodes)))])
        self._tree = KDTree(_points(self.nodes, smooth[:, 2]))
        self.travel = smooth[:, 2].min() - _VIEWS_APART, smooth[:, 2].max() + _VIEWS_APART
        """Between which the drone can have seen the road."""

    def locate(self, traffic: Traffic) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions of the moments that are on the road, and for those the metres along it and to its left."""
        distances, nodes = self._tree.query(traffic.points, distance_upper_bound=1.2 * REACH)
        near = np.flatnonzero(np.isfinite(distances))
        nodes = nodes[near]
        offsets = (traffic.places[near] - self.nodes[nodes]) * np.exp(-1j * self.headings[nodes])
        is_across = np.abs(turn_between(self.headings[nodes], traffic.headings[near])) > np.where(
            traffic.speeds[near] < _CRAWL, _ON_ROAD_AT_A_CRAWL, _ON_ROAD
        )
        fits = ~is_across & (np.abs(offsets.imag) <= REACH) & (np.abs(offsets.real) <= 2 * _STEP)
        return near[fits], (self.along[nodes] + offsets.real)[fits], offsets.imag[fits]


def trace_roads(samples: Traffic) -> Iterator[tuple[Line, np.ndarray]]:
    """Each road, the busiest first, with the positions of its samples. Those lie evenly along the moving vehicles."""
    tracer = _Tracer(samples)
    for seed in np.argsort(-_crowding(samples), kind="stable"):
        if not tracer.is_free[seed]:
            continue
        line, near = tracer.trace(seed)
        own = near[line.locate(samples.at(near))[0]]
        tracer.is_free[own] = tracer.is_free[seed] = False
        if len(own) >= _LEAST_SAMPLES:
            yield line, own


def turn_between(first: np.ndarray | float, second: np.ndarray | float) -> np.ndarray:
    return np.asarray((second - first + np.pi) % (2 * np.pi) - np.pi)


def _points(places: np.ndarray, travel: np.ndarray) -> np.ndarray:
    return np.column_stack([as_points(places), travel * _METRES_PER_VIEW])


def _crowding(samples: Traffic) -> np.ndarray:
    """How many samples share each one's cell and direction."""
    cells = np.column_stack([samples.points / 8, samples.headings % (2 * np.pi) / _ON_ROAD]).round()
    _, cell, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    return np.asarray(counts[cell])


class _Tracer:
    def __init__(self, samples: Traffic) -> None:
        from scipy.spatial import KDTree

        self._samples, self._tree = samples, KDTree(samples.points)
        self.is_free = np.ones(len(samples.places), bool)

    def trace(self, seed: int) -> tuple[Line, np.ndarray]:
        """The line through `seed`, and the free samples near it."""
        passed: dict[int, int] = {}
        ahead = self._walk(seed, 1, passed)
        steps, travel = np.array([*self._walk(seed, -1, passed)[:0:-1], *ahead]).T
        near = np.concatenate(self._tree.query_ball_point(_points(steps, travel.real), 1.4 * REACH)).astype(int)
        return Line(steps, travel.real), np.unique(near[self.is_free[near]])

    def _walk(self, seed: int, direction: int, passed: dict[int, int]) -> list[tuple[complex, float]]:
        """`passed` has the step at which each sample was first used, so that a ring road ends where it began."""
        samples, steps, empty = self._samples, list[tuple[complex, float]](), 0
        place, heading, travel = samples.places[seed], samples.headings[seed], samples.travel[seed]
        while empty < _MOST_EMPTY_STEPS:
            number = direction * len(steps)
            steps.append((place, travel))
            near = np.array(self._tree.query_ball_point(_points(np.array([place]), travel)[0], REACH), int)
            offsets = (samples.places[near] - place) * np.exp(-1j * heading)
            turns = turn_between(heading, samples.headings[near])
            flows = self.is_free[near] & (np.abs(offsets.real) <= _STEP) & (np.abs(turns) <= _SAME_FLOW)
            flows[flows] = [abs(passed.setdefault(each, number) - number) < 8 for each in near[flows].tolist()]
            aside, empty = 0.0, 0 if flows.any() else empty + 1
            if flows.any():
                heading, travel = heading + np.median(turns[flows]), np.median(samples.travel[near[flows]])
                # Towards the middle of the traffic, so that the reach covers every lane.
                aside = float(np.clip(0.01 * offsets.imag[flows].mean(), -0.1, 0.1))
            place += (direction * _STEP + 1j * aside) * np.exp(1j * heading)
        return steps[: max(2, len(steps) - empty + 1)]
