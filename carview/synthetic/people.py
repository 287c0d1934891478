"""A person who walks."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from carview.synthetic.canvas import BLACK, Canvas, pick, plain, shaded
from carview.synthetic.surfaces import Surface, blob

_SKINS = [(236, 196, 170), (205, 155, 120), (150, 102, 72), (92, 60, 44)]
_HAIRS = [(25, 20, 18), (80, 52, 30), (185, 150, 90), (170, 170, 170)]
_TOPS = [(175, 40, 40), (40, 70, 150), (230, 230, 225), (35, 35, 38), (60, 115, 70), (220, 175, 50)]
_TROUSERS = [(45, 62, 100), (30, 30, 34), (150, 135, 105)]
_STRIDE = 1.4
_HIP, _SHOULDER = 0.92, 1.42


@dataclass(frozen=True)
class Person:
    head: Surface
    trunk: list[Surface]
    arm: list[Surface]
    leg: list[Surface]
    """Limbs hang from the origin."""

    @classmethod
    def random(cls, chance: np.random.Generator) -> Self:
        skin, hair = pick(chance, _SKINS), pick(chance, _HAIRS)
        top, trousers = (
            Canvas((1, 1), 48, pick(chance, colours)).mottled(chance, {0.1: 0.08}) for colours in (_TOPS, _TROUSERS)
        )
        face = Canvas((2, 1), 96, hair, origin=(-1, 0))
        face.rectangle(-0.5, 0, 0.5, 0.5, skin)
        face.disc(0, 0.42, 0.28, skin, stretch=1.45)
        for side in (-0.125, 0.125):
            face.disc(side, 0.52, 0.022, (235, 235, 230, 0), stretch=2.4)
            face.disc(side, 0.52, 0.02, BLACK)
            face.line([(side - 0.05, 0.58), (side + 0.05, 0.58)], hair, 0.02)
        face.disc(0, 0.41, 0.02, shaded(skin, 0.75), stretch=2.2)
        face.disc(0, 0.32, 0.018, (150, 70, 70, 0), stretch=4.5)

        def piece(radii: tuple[float, float, float], texture: np.ndarray, z: float, x: float = 0) -> Surface:
            return blob(radii, texture, squareness=2.8, steps=9).moved((x, 0, z))

        build, bare = chance.uniform(0.9, 1.15), plain(skin)
        return cls(
            head=blob((0.098, 0.082, 0.118), face.pixels, squareness=2.2, steps=15).moved((0.015, 0, 1.63)),
            trunk=[
                piece((0.12 * build, 0.19, 0.32), top, 1.18),
                piece((0.11 * build, 0.17, 0.14), trousers, _HIP),
                piece((0.05, 0.05, 0.08), bare, 1.51),
            ],
            arm=[piece((0.05, 0.045, 0.3), top, -0.25), piece((0.04, 0.025, 0.07), bare, -0.59)],
            leg=[
                piece((0.08 * build, 0.075, 0.46), trousers, -0.42),
                piece((0.13, 0.05, 0.04), plain(BLACK), -0.88, 0.05),
            ],
        )

    def posed(self, x: float, y: float, heading: float, walked: float) -> tuple[Surface, list[Surface]]:
        """The head and the rest, after `walked` metres."""
        swing, parts = 22 * math.sin(2 * math.pi * walked / _STRIDE), [self.head, *self.trunk]
        for side in (1, -1):
            parts += [part.moved((0, 0.225 * side, _SHOULDER), tilt=-side * swing) for part in self.arm]
            parts += [part.moved((0, 0.09 * side, _HIP), tilt=side * swing) for part in self.leg]
        head, *body = (part.moved((x, y, 0), turn=heading) for part in parts)
        return head, body
