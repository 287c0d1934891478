"""A pinhole camera. Pixel coordinates start at the picture's top left corner, as boxes do."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from carview.angles import wrap
from carview.synthetic.surfaces import Array, unit

# So that a very wide picture does not cut off the roof and the wheels.
_LEAST_VERTICAL_VIEW = 36


@dataclass(frozen=True)
class Camera:
    position: Array
    target: Array
    roll: float
    view: float
    """Degrees from the picture's left edge to its right."""
    size: tuple[int, int]

    @property
    def angle(self) -> float:
        """Where it stands around the car at the origin."""
        return wrap(math.degrees(math.atan2(-self.position[1], self.position[0])))

    @property
    def focal(self) -> float:
        """In pixels."""
        views = zip(self.size, (self.view, _LEAST_VERTICAL_VIEW), strict=True)
        return min(side / 2 / math.tan(math.radians(view / 2)) for side, view in views)

    @cached_property
    def axes(self) -> Array:
        """Columns that point right, up and backwards."""
        back = unit(self.position - self.target)
        level = unit(np.cross((0, 0, 1), back))
        right = level * math.cos(math.radians(self.roll)) + np.cross(back, level) * math.sin(math.radians(self.roll))
        return np.stack([right, np.cross(back, right), back], axis=1).astype(np.float32)

    def to_view(self, points: Array) -> Array:
        # Not `@`, whose own threads would fight those that render other frames.
        seen: Array = cv2.transform(points.reshape(1, -1, 3), np.c_[self.axes.T, -self.position @ self.axes])
        return seen.reshape(points.shape)

    def to_pixels(self, seen: Array) -> Array:
        """From the result of `to_view`."""
        pixels: Array = (
            seen[..., :2] / seen[..., 2:] * np.array([-self.focal, self.focal], np.float32)
            + np.array(self.size, np.float32) / 2
        )
        return pixels
