"""A yard of asphalt, concrete, paving or gravel, with the shadows of all that stands on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from carview.synthetic.canvas import Canvas, Colour, pick, shaded
from carview.synthetic.renderer import Daylight
from carview.synthetic.surfaces import Array, Surface, panel

_KINDS = {"asphalt": (98, 98, 102), "concrete": (160, 157, 150), "paving": (142, 122, 110), "gravel": (150, 140, 122)}
# Half the side and the texels to a metre, for the ground near the car and for the rest.
_NEAR, _FAR = (10, 80), (60, 12)
_SHADOW_DENSITY = 24


@dataclass(frozen=True)
class Ground:
    kind: str
    colour: Colour
    seed: int

    @classmethod
    def random(cls, chance: np.random.Generator) -> Self:
        kind = str(chance.choice(["asphalt", *_KINDS]))
        return cls(kind, pick(chance, [_KINDS[kind]]), int(chance.integers(2**31)))

    def surfaces(self, daylight: Daylight, standing: Sequence[Sequence[Surface]]) -> list[Surface]:
        """Each of `standing` is one object, which casts one shadow."""
        outlines = [np.concatenate([part.points[:, 0] for part in parts]) for parts in standing]
        surfaces = []
        for (reach, density), depth, cell in ((_NEAR, 0, 0.5), (_FAR, -0.02, 2.5)):
            canvas = self._painted(reach, density)
            grain = 0.13 if self.kind == "gravel" else 0.06
            mottle = canvas.noise(self.seed, {3: 0.05, 0.7: 0.04, 0.16: 0.035, 0.05: grain * 0.7, 0.018: grain})
            canvas.brighten((1 + mottle) * cv2.resize(_light(reach, density, daylight, outlines), mottle.shape))
            surfaces.append(panel((-reach, reach, depth), (2 * reach, 0, 0), (0, -2 * reach, 0), canvas.pixels, cell))
        near, far = surfaces
        is_shown = np.abs(far.points[..., :2]).max(axis=(1, 2)) > _NEAR[0]
        return [near, Surface(far.points[is_shown], far.normals[is_shown], far.places[is_shown], far.texture)]

    def _painted(self, reach: float, density: float) -> Canvas:
        chance = np.random.default_rng(self.seed)
        canvas = Canvas((2 * reach, 2 * reach), density, self.colour, origin=(-reach, -reach))
        # Markings lie at any angle to the car, so that they do not give its angle away.
        turn = chance.uniform(0, np.pi)
        turned = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        if joint := {"concrete": 3.0, "paving": 0.5}.get(self.kind):
            colour = shaded(self.colour, 1 - 0.3 * min(1, density / 40))
            for offset in np.arange(-24, 24, joint):
                for ends in ([(offset, -24), (offset, 24)], [(-24, offset), (24, offset)]):
                    canvas.line(np.array(ends) @ turned, colour, 0.012)
        if self.kind == "asphalt":
            paint = pick(chance, [(215, 215, 210), (215, 215, 210), (210, 180, 70)])
            for row in (-15, -4.5, 7):
                for offset in np.arange(-20, 20, 2.6):
                    canvas.line(np.array([(offset, row), (offset, row + 5)]) @ turned, paint, 0.1)
        for start in chance.uniform(-14, 14, (70, 2)):
            canvas.line(start + chance.normal(0, 0.12, (12, 2)).cumsum(axis=0), shaded(self.colour, 0.72), 0.01)
        for x, y in chance.uniform(-12, 12, (700, 2)):
            canvas.disc(x, y, chance.uniform(0.01, 0.05), shaded(self.colour, chance.uniform(0.55, 1.35)), 1.4)
        for bearing in chance.uniform(0, 2 * np.pi, 14):
            grass = pick(chance, [(82, 112, 52), (108, 120, 62)])
            canvas.disc(29 * np.cos(bearing), 29 * np.sin(bearing), chance.uniform(6, 12), grass)
        return canvas


def _light(reach: float, density: float, daylight: Daylight, objects: list[Array]) -> Array:
    """The share of the daylight that reaches each place."""
    density = min(density, _SHADOW_DENSITY)
    from_sun, from_sky = (np.zeros((round(2 * reach * density),) * 2, np.float32) for _ in range(2))
    for points in objects:
        cast = points[:, :2] - points[:, 2:] * daylight.sun[:2] / daylight.sun[2]
        for shadow, outline in ((from_sun, cast), (from_sky, points[points[:, 2] < 0.7, :2])):
            if len(outline):
                corners = ((outline * (1, -1) + reach) * density * 16).astype(np.int32)
                cv2.fillConvexPoly(shadow, cv2.convexHull(corners), (1,), shift=4)
    light: Array = 1 - 0.45 * daylight.strength * cv2.GaussianBlur(from_sun, (0, 0), max(0.7, 0.04 * density))
    for blur, depth in ((0.09, 0.62), (0.4, 0.5)):
        light *= 1 - depth * cv2.GaussianBlur(from_sky, (0, 0), blur * density)
    return light
