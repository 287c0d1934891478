"""Cameras in space, read as angles round what they look at."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carview.walkaround.path.flow import Array

_MOST_DEGREES_OFF_CENTRE = 35
_STEEPEST_DEGREES = 60
# In distances to the centre. A pan can pass for a tiny orbit, round empty air.
_FURTHEST_SUBJECT = 2
# Under this, the lines of sight are too nearly parallel to show where they meet.
_SHORTEST_DEGREES = 20
# Of the usual distance. A camera that is nearer has gone up to a wheel or into the car.
_NEAREST = 0.3
_DRIFT_PER_DEGREE_CLOSED, _DRIFT_PER_DEGREE_OPEN = 0.02, 0.25


class Cameras(NamedTuple):
    """Those that one reconstruction places, in order of time."""

    frames: Array
    rotations: Array
    """From the world to each camera, whose axes point right, down and ahead."""
    positions: Array
    nearness: float = 0
    """The usual distance from a camera to the nearer things that it sees."""
    is_closed: bool = False
    """Whether the end of a lap is tied to its start."""


@dataclass(frozen=True)
class Orbit:
    cameras: Cameras
    places: Array
    """Each camera on the ground plan as a complex number: its phase is the angle, and 1 the usual distance."""
    fault: str | None
    """Why these cameras do not go round anything, if so."""

    @property
    def travelled(self) -> Array:
        """Degrees from the first camera, clockwise seen from above."""
        return np.degrees(np.unwrap(np.angle(self.places)))

    @property
    def span(self) -> float:
        """Degrees between its furthest ends."""
        return float(np.ptp(self.travelled))

    @property
    def drift(self) -> Array:
        """Squared degrees that add up along the path: the root of the gain between two cameras is a 90% interval."""
        covered: Array = np.abs(np.diff(self.travelled, prepend=0)).cumsum()
        return covered * (_DRIFT_PER_DEGREE_CLOSED if self.cameras.is_closed else _DRIFT_PER_DEGREE_OPEN)

    @property
    def is_outside(self) -> Array:
        outside: Array = np.abs(self.places) >= _NEAREST
        return outside


def fit_orbit(cameras: Cameras) -> Orbit:
    ahead = cameras.rotations[:, 2]
    # A camera that stands still counts for little, however long it does.
    shares = np.sqrt(np.linalg.norm(np.gradient(cameras.positions, axis=0), axis=1)) + 1e-9
    shares /= shares.sum()
    outwards = cameras.positions - _centre(cameras.positions, ahead, shares)
    up = _up(cameras, shares)
    level = outwards - np.outer(outwards @ up, up)
    places = level @ level[0] + 1j * (level @ np.cross(level[0], up))

    def usual(values: Array) -> float:
        return float(np.quantile(values, 0.5, weights=shares, method="inverted_cdf"))

    fault = None
    if usual(_degrees_between(ahead, -outwards)) > _MOST_DEGREES_OFF_CENTRE:
        fault = "the camera does not keep looking at one thing"
    elif cameras.nearness > _FURTHEST_SUBJECT * usual(np.linalg.norm(outwards, axis=1)):
        fault = "the camera turns on the spot"
    elif usual(_degrees_between(outwards, level)) > _STEEPEST_DEGREES:
        fault = "the camera looks down from above"
    elif np.degrees(np.ptp(np.unwrap(np.angle(places)))) < _SHORTEST_DEGREES:
        fault = "the camera hardly goes round what it looks at"
    return Orbit(cameras, places / (usual(np.abs(places)) + 1e-12), fault)


def _centre(positions: Array, ahead: Array, shares: Array) -> Array:
    """The point nearest all the lines of sight. Those that miss it widely, as in a glance aside, count less."""
    across, weights = np.eye(3) - ahead[:, :, None] * ahead[:, None], shares
    for _ in range(5):
        weighted = across * weights[:, None, None]
        centre: Array = np.linalg.lstsq(weighted.sum(0), np.einsum("nij,nj->i", weighted, positions))[0]
        weights = shares / (1 + (_degrees_between(ahead, centre - positions) / _MOST_DEGREES_OFF_CENTRE) ** 4)
    return centre


def _up(cameras: Cameras, shares: Array) -> Array:
    """The axis that the cameras turn round, or the normal of their path where that is round enough to have one."""
    usual_rotation = np.tensordot(shares, cameras.rotations, 1)
    axis: Array = np.linalg.svd(usual_rotation)[2][0]
    spreads, directions = np.linalg.eigh(np.cov(cameras.positions.T, aweights=shares))
    if spreads[1] > 0.3 * spreads[2] and abs(directions[:, 0] @ axis) > 0.99:
        axis = directions[:, 0]
    return -axis if usual_rotation[1] @ axis > 0 else axis


def _degrees_between(first: Array, second: Array) -> Array:
    degrees: Array = np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=1), (first * second).sum(1)))
    return degrees
