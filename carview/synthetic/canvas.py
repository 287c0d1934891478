"""Painting textures in metres."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from carview.synthetic.surfaces import Array

Colour = Sequence[float]
"""Red, green, blue and gloss, each from 0 to 255."""

BLACK: Colour = (14, 14, 16, 0)
_SUBPIXEL_BITS = 4


def plain(colour: Colour) -> Array:
    return np.full((2, 2, 4), colour).clip(0, 255).astype(np.uint8)


def shaded(colour: Colour, factor: float) -> Colour:
    return [*(min(255, value * factor) for value in colour[:3]), colour[3]]


def pick(chance: np.random.Generator, colours: Sequence[Sequence[float]], gloss: float = 0) -> Colour:
    """Near one of the red, green and blue `colours`."""
    rgb = chance.choice(colours) * chance.uniform(0.85, 1.1) + chance.normal(0, 3, 3)
    return [*rgb.clip(0, 255).tolist(), gloss]


class Canvas:
    """A texture whose first coordinate runs right and whose second runs up, from `origin` at its bottom left."""

    def __init__(
        self, size: tuple[float, float], density: float, colour: Colour, origin: tuple[float, float] = (0, 0)
    ) -> None:
        self.size, self.origin, self.density = np.array(size), np.array(origin), density
        self.pixels: Array = np.empty((round(size[1] * density), round(size[0] * density), 4), np.uint8)
        self.pixels.view(np.uint32)[:] = plain(colour).view(np.uint32)[0, 0]

    def places(self, points: ArrayLike) -> Array:
        shares: Array = (np.asarray(points) - self.origin) / self.size * (1, -1) + (0, 1)
        return shares

    def fill(self, outline: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.pixels, [self._fixed_point(outline)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def line(self, points: ArrayLike, colour: Colour, width: float, *, closed: bool = False) -> None:
        thickness = max(1, round(width * self.density))
        cv2.polylines(self.pixels, [self._fixed_point(points)], closed, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def rectangle(self, left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
        self.fill([(left, bottom), (right, bottom), (right, top), (left, top)], colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour, stretch: float = 1) -> None:
        self.fill(circle(radius) * (stretch, 1) + (x, y), colour)

    def text(self, words: str, left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
        """Stretched to fill the rectangle."""
        letters = Image.new("L", (64 * len(words) + 16, 96))
        ImageDraw.Draw(letters).text((8, 8), words, 255, ImageFont.load_default(64), stroke_width=2)
        (x1, y1), (x2, y2) = (self._fixed_point([(left, top), (right, bottom)]) >> _SUBPIXEL_BITS).tolist()
        ink = np.asarray(letters.crop(letters.getbbox()).resize((x2 - x1, y2 - y1)))[..., None] / 255
        self.pixels[y1:y2, x1:x2] = self.pixels[y1:y2, x1:x2] * (1 - ink) + ink * np.array(colour)

    def noise(self, seed: int, strengths: dict[float, float]) -> Array:
        """About zero, with the given strength at each grain size. Canvases that overlap get the same pattern."""
        height, width = self.pixels.shape[:2]
        total = np.zeros((height, width), np.float32)
        for layer, (grain, strength) in enumerate(strengths.items()):
            if (step := 1 / (self.density * grain)) <= 1:
                tile = np.random.default_rng([seed, layer]).standard_normal((251, 251), np.float32) * strength
                left, top = self.origin[0] / grain, -(self.origin[1] + self.size[1]) / grain
                to_tile = np.array([[step, 0, left], [0, step, top]])
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                total += cv2.warpAffine(tile, to_tile, (width, height), flags=flags, borderMode=cv2.BORDER_WRAP)
        return total

    def brighten(self, factors: Array) -> None:
        """Multiply each pixel's colour, and not its gloss."""
        gain = cv2.convertScaleAbs(factors.clip(min=0), alpha=128)
        self.pixels = cv2.multiply(self.pixels, cv2.merge([gain, gain, gain, np.full_like(gain, 128)]), scale=1 / 128)

    def mottled(self, chance: np.random.Generator, strengths: dict[float, float]) -> Array:
        self.brighten(1 + self.noise(int(chance.integers(2**31)), strengths))
        return self.pixels

    def _fixed_point(self, points: ArrayLike) -> Array:
        in_pixels: Array = self.places(points) * self.pixels.shape[1::-1] - 0.5
        return np.asarray((in_pixels * 2**_SUBPIXEL_BITS).round(), np.int32)


def circle(radius: float) -> Array:
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.stack([radius * np.cos(turns), radius * np.sin(turns)], axis=-1)


def rounded(outline: ArrayLike, cut: float) -> Array:
    """The polygon with `cut`, a share of each side up to 0.25, taken off its corners again and again."""
    points = np.asarray(outline, float)
    for share in (cut, 0.25, 0.25):
        step = np.roll(points, -1, axis=0) - points
        points = np.stack([points + share * step, points + (1 - share) * step], axis=1).reshape(-1, 2)
    return points
