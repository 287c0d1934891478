"""A line on the ground, and places told by their distance along it and to its left."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from carview.synthetic.surfaces import Array

BEND_PERIOD = 800


def towards(heading: ArrayLike) -> Array:
    """Unit vectors, with x and y on a new last axis."""
    return np.stack([np.cos(heading), np.sin(heading)], axis=-1)


def ease(share: Array) -> Array:
    """From 0 to 1 as `share` goes from 0 to 1, starting and ending at rest."""
    eased: Array = (1 - np.cos(np.pi * share)) / 2
    return eased


@dataclass(frozen=True)
class Line:
    points: Array

    @classmethod
    def winding(cls, length: float, curvature: float) -> Self:
        """From the origin. Half-way it heads along x and bends left by `curvature`; further off it bends back."""
        along = np.linspace(0, length, round(length) + 1)
        wave = 2 * np.pi / BEND_PERIOD
        heading = curvature / wave * np.sin(((along[1:] + along[:-1]) - length) / 2 * wave)
        return cls(np.vstack([(0, 0), (towards(heading) * np.diff(along)[:, None]).cumsum(axis=0)]))

    @cached_property
    def distances(self) -> Array:
        return np.append(0, np.linalg.norm(np.diff(self.points, axis=0), axis=1).cumsum())

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    @cached_property
    def _headings(self) -> Array:
        step_x, step_y = np.gradient(self.points, axis=0).T
        return np.asarray(np.unwrap(np.arctan2(step_y, step_x)))

    def heading(self, along: ArrayLike) -> Array:
        return np.asarray(np.interp(np.asarray(along), self.distances, self._headings))

    def at(self, along: ArrayLike, left: ArrayLike = 0) -> Array:
        """Past its ends the line runs straight on."""
        along, heading = np.asarray(along), self.heading(along)
        on_line = np.stack([np.interp(along, self.distances, values) for values in self.points.T], axis=-1)
        beyond = (along - along.clip(0, self.length))[..., None] * towards(heading)
        places: Array = on_line + beyond + np.asarray(left)[..., None] * towards(heading + np.pi / 2)
        return places

    def locate(self, places: Array) -> tuple[Array, Array]:
        """The inverse of `at`."""
        stations = self.stations(1)
        nearest = stations[KDTree(self.at(stations)).query(places)[1]]
        offset, heading = places - self.at(nearest), self.heading(nearest)
        onwards, left = ((offset * towards(heading + turn)).sum(axis=-1) for turn in (0, np.pi / 2))
        return nearest + onwards, left

    def stations(self, step: float) -> Array:
        """Distances about `step` apart, from end to end."""
        return np.linspace(0, self.length, round(self.length / step) + 2)

    def band(self, start: float, end: float, left: float, width: float) -> Array:
        """The outline of a strip that runs beside the line."""
        along = np.linspace(start, end, int((end - start) / 2) + 2)
        return self.at(np.append(along, along[::-1]), left + np.repeat([width / 2, -width / 2], len(along)))
