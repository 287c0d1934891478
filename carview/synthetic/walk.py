"""A hand-held walk round a car: an oval, at an uneven pace, with stops."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline

from carview.synthetic.camera import Camera
from carview.synthetic.surfaces import Array

# No camera gets further from the oval than this.
WANDER = 0.45
_STEPS_IN_A_LAP = 55


@dataclass(frozen=True)
class Walk:
    radii: tuple[float, float]
    """Along the car and across it."""
    seed: int

    @classmethod
    def random(cls, chance: np.random.Generator, car_length: float) -> Self:
        across = 1 + car_length * chance.uniform(0.72, 0.84)
        return cls((across * chance.uniform(1.1, 1.28), across), int(chance.integers(2**31)))

    def cameras(self, frames: int, size: tuple[int, int]) -> list[Camera]:
        """One lap in either direction, from the front to the front. More frames sample the same walk more finely."""
        chance, moments = np.random.default_rng(self.seed), np.linspace(0, 1, frames)

        def drift(turns: int, most: float, at: Array = moments) -> Array:
            """Smooth noise within ± `most` that changes course `turns` times in the lap."""
            curve = CubicSpline(np.linspace(0, 1, turns + 1), chance.uniform(-0.75, 0.75, turns + 1))
            noise: Array = curve(at).clip(-1, 1) * most
            return noise

        fine = np.linspace(0, 1, 2001)
        pace = 1 + drift(9, 0.5, fine)
        for stop in chance.uniform(0.1, 0.9, chance.integers(1, 4)):
            pace *= np.clip(np.abs(fine - stop) / chance.uniform(0.012, 0.022) - 1, 0, 1)
        covered = np.append(0, (pace[1:] + pace[:-1]).cumsum())
        progress = np.interp(moments, fine, covered / covered[-1])
        turns = 2 * np.pi * progress * chance.choice([-1, 1])

        outwards = drift(8, WANDER - 0.05, progress)
        bob = 0.015 * np.sin(2 * np.pi * _STEPS_IN_A_LAP * progress)
        height = chance.uniform(1.15, 1.75) + drift(6, 0.15) + bob
        x, y = (
            (radius + outwards) * part for radius, part in zip(self.radii, (np.cos(turns), np.sin(turns)), strict=True)
        )
        positions = np.column_stack([x + drift(70, 0.015), y + drift(70, 0.015), height])
        targets = np.column_stack([drift(14, most) + drift(120, 0.035) for most in (0.3, 0.3, 0.16)]) + np.array(
            [0, 0, 0.62]
        )
        rolls, view = drift(10, 2.5) + drift(110, 0.5), chance.uniform(66, 73)
        return [Camera(*pose, view, size) for pose in zip(positions, targets, rolls.tolist(), strict=True)]
