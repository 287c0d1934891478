"""Where the drone's camera is in each frame."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from carview.errors import CarviewError
from carview.synthetic.flight.line import ease
from carview.synthetic.flight.traffic import Traffic
from carview.synthetic.surfaces import Array

STEEPEST_TILT = 55
# Degrees across the picture's longer side.
_VIEW = 60
_SHAKE_HERTZ = (0.15, 2.0)


@dataclass(frozen=True)
class View:
    """One pose of a pinhole camera. Pixel coordinates start at the picture's top left corner, as boxes do."""

    position: Array
    projection: Array
    """3×4, from a point in the world to homogeneous pixels."""
    size: tuple[int, int]

    @property
    def homography(self) -> Array:
        """From the ground to the picture."""
        return self.projection[:, [0, 1, 3]]

    def to_pixels(self, points: Array) -> Array:
        seen = points.reshape(-1, 3) @ self.projection[:, :3].T + self.projection[:, 3]
        pixels: Array = (seen[:, :2] / seen[:, 2:]).reshape(*points.shape[:-1], 2)
        return pixels

    def to_ground(self, pixels: Array) -> Array:
        places = np.c_[pixels, np.ones(len(pixels))] @ np.linalg.inv(self.homography).T
        ground: Array = places[:, :2] / places[:, 2:]
        return ground

    def shows(self, places: Array) -> bool:
        """Whether all these places on the ground are in the picture."""
        pixels = self.to_pixels(np.c_[places, np.zeros(len(places))])
        return bool(((pixels >= 0) & (pixels <= self.size)).all())

    @property
    def corners(self) -> Array:
        width, height = self.size
        return np.array([(0, 0), (width, 0), (width, height), (0, height)])


@dataclass(frozen=True, kw_only=True)
class Drone:
    across: float = 120
    """Metres of ground across the middle of the first picture."""
    speed: float | None = 6
    """Metres a second along the road. 0 hovers, and None keeps the mean pace of the traffic that goes that way."""
    start: float | None = None
    """Metres along the road at which it looks first. None passes the road's middle half-way through the flight."""
    yaw: float = 0
    """Degrees anticlockwise at the start. At 0 the road runs to the right, and at -90 up the picture."""
    turn: float = 20
    """Degrees by which the yaw grows over the flight."""
    climb: float = 0.15
    """The share by which its height grows over the flight."""
    tilt: float = 0
    """Degrees from straight down, towards the top of the picture."""
    shake: float = 0.05
    """Degrees about each axis, as a root mean square."""

    def __post_init__(self) -> None:
        if self.across <= 0 or self.climb <= -1 or not 0 <= self.tilt <= STEEPEST_TILT:
            raise CarviewError(
                f"A drone needs a view wider than 0 m, a climb over -1 and a tilt of 0 to {STEEPEST_TILT}°."
            )

    def views(self, traffic: Traffic, times: Array, size: tuple[int, int], seed: int) -> list[View]:
        along, progress = self._along(traffic, times), ease(times / times[-1])
        yaw = traffic.road.heading(along[len(along) // 2]) + np.radians(self.yaw + self.turn * progress)
        aim = Rotation.from_euler("ZX", np.c_[yaw, np.full_like(yaw, np.radians(self.tilt))])
        focal = max(size) / 2 / np.tan(np.radians(_VIEW / 2))
        distance = self.across / size[0] * focal * (1 + self.climb * progress)
        positions = np.c_[traffic.road.at(along), 0 * along] + aim.apply((0, 0, 1)) * distance[:, None]
        # The camera's own axes point right, up and backwards.
        lens = np.array([[focal, 0, -size[0] / 2], [0, -focal, -size[1] / 2], [0, 0, -1]])
        rotations = (aim * self._tremor(times, seed)).inv().as_matrix()
        return [
            View(position, lens @ np.c_[rotation, -rotation @ position], size)
            for position, rotation in zip(positions, rotations, strict=True)
        ]

    def _along(self, traffic: Traffic, times: Array) -> Array:
        """It slows to a hover before the road's end comes into view."""
        speed = _pace(traffic) if self.speed is None else self.speed
        margin = min(self.across * max(1, 1 + self.climb) * 0.6, traffic.road.length / 2)
        first, last = margin, traffic.road.length - margin
        start = np.clip((first + last - speed * times[-1]) / 2, first, last) if self.start is None else self.start
        allowed = (start + speed * times).clip(min(first, start), max(last, start))
        steps = gaussian_filter1d(np.diff(allowed), 1 / times[1], mode="nearest")
        along: Array = start + np.append(0, steps.cumsum())
        return along

    def _tremor(self, times: Array, seed: int) -> Rotation:
        chance = np.random.default_rng(seed)
        hertz, phase = np.geomspace(*_SHAKE_HERTZ, 6) * chance.uniform(0.8, 1.2, (3, 6)), chance.random((3, 6))
        strength = hertz**-0.5 / np.sqrt((0.5 / hertz).sum(axis=1, keepdims=True))
        waves = strength * np.sin(2 * np.pi * (times[:, None, None] * hertz + phase))
        return Rotation.from_rotvec(self.shake * waves.sum(axis=-1), degrees=True)


def _pace(traffic: Traffic) -> float:
    is_onwards = (pl.col("heading") - float(traffic.road.heading(traffic.road.length / 2))).cos() > 0
    return float(traffic.vehicles.select(pl.col("speed").filter(is_onwards).mean().fill_null(0)).item())
