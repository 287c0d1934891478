"""Textured triangles, and the simple shapes that everything is built from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]


@dataclass(frozen=True)
class Surface:
    """Each array is (triangle, corner, value). A triangle shows from the side where its corners run anticlockwise."""

    points: Array
    normals: Array
    places: Array
    """Where each corner lies on the texture, from (0, 0) at its top left to (1, 1)."""
    texture: Array
    """uint8 red, green, blue and gloss."""

    def moved(self, offset: ArrayLike = (0, 0, 0), *, turn: float = 0, tilt: float = 0) -> Self:
        """Tilted about y, turned anticlockwise about z, both in degrees, and then shifted."""
        rotation = Rotation.from_euler("yz", [tilt, turn], degrees=True).as_matrix().T
        return replace(self, points=self.points @ rotation + np.asarray(offset), normals=self.normals @ rotation)


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-12)
    return scaled


def grid_normals(grid: Array) -> Array:
    return unit(np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1)))


def sheet(grid: Array, texture: Array, places: Array | None = None, normals: Array | None = None) -> Surface:
    """The surface through a (row, column, xyz) grid, seen from the side where rows run down and columns run right."""
    rows, columns = grid.shape[:2]
    if places is None:
        places = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=-1)
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    corners = (first + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)
    values = grid, grid_normals(grid) if normals is None else normals, places
    points, normals, places = (value.reshape(rows * columns, -1)[corners] for value in values)
    return Surface(points, normals, places, texture)


def panel(top_left: ArrayLike, right: ArrayLike, down: ArrayLike, texture: Array, cell: float = 2) -> Surface:
    """A flat rectangle. It is cut into cells because a triangle that reaches behind the camera is left out whole."""
    across, downwards = (
        np.linspace(0, side, int(np.linalg.norm(side) / cell) + 2) for side in map(np.array, (right, down))
    )
    return sheet(np.asarray(top_left) + across[None] + downwards[:, None], texture)


def block(size: tuple[float, float, float], sides: Array, top: Array | None = None) -> list[Surface]:
    """A box that stands on the origin."""
    length, width, height = size
    walls = [
        panel((depth / 2, -span / 2, height), (0, span, 0), (0, 0, -height), sides).moved(turn=90 * quarter)
        for quarter, (depth, span) in enumerate([(length, width), (width, length)] * 2)
    ]
    return [
        *walls,
        panel((-length / 2, width / 2, height), (length, 0, 0), (0, -width, 0), sides if top is None else top),
    ]


def lathe_grid(radii: ArrayLike, heights: ArrayLike, steps: int) -> Array:
    """A profile, from its top down, swept round z. The middle column lies towards x."""
    turns = np.linspace(-np.pi, np.pi, steps + 1)
    radius, height = np.asarray(radii)[:, None], np.asarray(heights)[:, None]
    return np.stack([radius * np.cos(turns), radius * np.sin(turns), height + 0 * turns], axis=-1)


def blob(radii: ArrayLike, texture: Array, *, squareness: float = 2, steps: int = 12) -> Surface:
    """An ellipsoid about the origin, which a `squareness` above 2 fills out towards a box."""
    polar = np.linspace(0.01, np.pi - 0.01, steps * 2 // 3 + 1)
    ball = lathe_grid(np.sin(polar), np.cos(polar), steps)
    return sheet(ball / np.linalg.norm(ball, squareness, axis=-1, keepdims=True) * np.asarray(radii), texture)
