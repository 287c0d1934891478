"""A vehicle's shape and colours, which depend on nothing that it does. Its nose points along x from its centre."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from carview.synthetic.canvas import Colour, pick, shaded
from carview.synthetic.car_paint import paint_colour
from carview.synthetic.surfaces import Array, unit

Face = tuple[Array, Colour]

_FACES, _CORNERS = 24, 8
_GLASS = [(30, 38, 48), (44, 56, 68), (22, 25, 30), (70, 88, 104)]
_CARGO = [(232, 232, 228), (225, 226, 230), (170, 172, 176), (52, 84, 140), (160, 52, 44)]


@dataclass(frozen=True)
class Body:
    """Every body has as many faces and corners, so that a frame's vehicles are placed in one step."""

    faces: Array
    """(face, corner, xyz), in the order in which they are drawn."""
    normals: Array
    colours: Array

    @classmethod
    def random(cls, chance: np.random.Generator, kind: str, length: float, width: float) -> Self:
        build = {"car": _car, "truck": _truck, "bus": _bus}[kind]
        parts = list(build(chance, paint_colour(chance), pick(chance, _GLASS)))
        faces = np.array([outline[np.arange(_CORNERS).clip(max=len(outline) - 1)] for outline, _ in parts])
        faces *= (length / 2, width / 2, 1)
        normals = unit(np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 1]))
        # The padding repeats the last face, and is never drawn because it faces nowhere.
        padded = np.arange(_FACES).clip(max=len(parts) - 1)
        is_real = np.arange(_FACES)[:, None] < len(parts)
        return cls(faces[padded], normals[padded] * is_real, np.array([colour[:3] for _, colour in parts])[padded])


def _level(rear: float, front: float, side: float, height: float, middle: float = 0) -> Array:
    """A rectangle, anticlockwise from above. Only the height is in metres: the vehicle's ends and sides are at ±1."""
    right, left = middle - side, middle + side
    return np.array([(rear, right, height), (front, right, height), (front, left, height), (rear, left, height)])


def _solid(base: Array, top: Array, walls: Colour, roof: Colour) -> Iterator[Face]:
    for corner in range(len(base)):
        yield np.array([base[corner - 1], base[corner], top[corner], top[corner - 1]]), walls
    yield top, roof


def _car(chance: np.random.Generator, paint: Colour, glass: Colour) -> Iterator[Face]:
    waist = chance.uniform(0.8, 1.0)
    roof, nose = waist + chance.uniform(0.5, 0.7), chance.uniform(0.55, 0.72)
    right = np.array([(-1, -0.75), (-0.86, -1), (0.78, -1), (1, -nose)])
    plan = np.vstack([right, right[::-1] * (1, -1)])
    yield from _solid(np.c_[plan, np.full(8, 0.15)], np.c_[plan, np.full(8, waist)], shaded(paint, 0.8), paint)
    for side in (-1, 1):
        yield _level(0.86, 0.94, 0.14, waist, side * 0.55), (205, 208, 212, 0)
        yield _level(-0.98, -0.93, 0.17, waist, side * 0.58), (110, 24, 24, 0)
    # A saloon, a hatchback and an estate.
    rear, rear_screen = chance.choice([(-0.7, 0.28), (-0.88, 0.24), (-0.92, 0.13)])
    front = chance.uniform(0.42, 0.56)
    top = _level(rear + rear_screen, front - chance.uniform(0.28, 0.38), 0.7, roof)
    yield from _solid(_level(rear, front, 0.9, waist), top, glass, shaded(paint, chance.choice([1.06] * 7 + [0.25])))
    if chance.random() < 0.3:
        yield _level(-0.17, 0.02, 0.45, roof), glass


def _truck(chance: np.random.Generator, paint: Colour, glass: Colour) -> Iterator[Face]:
    cab, height, cargo = chance.uniform(0.55, 0.68), chance.uniform(2.9, 3.8), pick(chance, _CARGO)
    yield from _solid(_level(-0.98, 1, 0.93, 0.2), _level(-0.98, 1, 0.93, 1.6), shaded(paint, 0.6), shaded(paint, 0.7))
    yield from _solid(_level(cab, 0.99, 0.92, 1.6), _level(cab, 0.9, 0.84, 2.6), glass, paint)
    yield from _solid(_level(-1, cab - 0.05, 1, 1.1), _level(-1, cab - 0.05, 1, height), shaded(cargo, 0.8), cargo)
    for rib in np.linspace(-0.75, cab - 0.3, chance.integers(0, 6)):
        yield _level(rib, rib + 0.02, 0.96, height), shaded(cargo, 0.85)


def _bus(chance: np.random.Generator, paint: Colour, glass: Colour) -> Iterator[Face]:
    height, roof = chance.uniform(2.9, 3.3), paint if chance.random() < 0.4 else pick(chance, _CARGO[:3])
    yield from _solid(_level(-1, 1, 1, 0.2), _level(-1, 1, 1, 1.5), paint, paint)
    yield from _solid(_level(-1, 1, 0.98, 1.5), _level(-0.98, 0.93, 0.92, height), glass, roof)
    for rear, length, side in ((-0.75, 0.1, 0.35), (chance.uniform(-0.5, 0.1), 0.38, 0.65), (0.6, 0.1, 0.35)):
        yield _level(rear, rear + length, side, height), shaded(roof, chance.uniform(0.6, 0.85))
