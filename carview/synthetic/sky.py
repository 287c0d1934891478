"""The sky, the sun, and what cars reflect."""

import cv2
import numpy as np

from carview.synthetic.canvas import BLACK, Canvas, Colour, pick
from carview.synthetic.renderer import Daylight
from carview.synthetic.surfaces import Array, Surface, lathe_grid, sheet

_DOME_RADIUS = 300
_MIRROR_SIDE = 512


def weather(chance: np.random.Generator, ground: Colour) -> tuple[Daylight, Surface]:
    """The light, and the dome that shows the sky."""
    strength = float(chance.choice([0.15, 0.6, 1.0]))
    bearing, elevation = chance.uniform(-180, 180), chance.uniform(30, 65)
    # In degrees: the bearing across and the elevation up.
    canvas = Canvas((360, 180), 4, (0, 0, 0, 0), origin=(-180, -90))
    elevations = np.linspace(90, -90, len(canvas.pixels), dtype=np.float32)[:, None, None]
    blue = np.array(pick(chance, [(70, 125, 215), (105, 155, 220)]), np.float32)
    haze = np.array(pick(chance, [(215, 225, 238), (235, 228, 218)]), np.float32)
    clear = blue + (haze - blue) * np.exp(-np.abs(elevations) / 22)
    cover = (_clouds(chance, canvas.pixels.shape[1::-1])[..., None] + 0.8 - 1.3 * strength).clip(0, 1)
    canvas.pixels[:] = (clear + (np.array([240, 241, 245, 0], np.float32) - clear) * cover).clip(0, 255)
    canvas.rectangle(-180, -90, 180, 0, ground)
    _skyline(canvas, chance, tallest=3)
    polar = np.radians(np.arange(0.01, 101, 10))
    dome = lathe_grid(np.sin(polar), np.cos(polar), 36)[:, ::-1] * _DOME_RADIUS
    places = np.dstack(np.meshgrid(np.linspace(0, 1, 37), polar / np.pi))
    surface = sheet(dome, canvas.pixels.copy(), places)

    # Nearby houses and trees, as a car's flank shows them.
    _skyline(canvas, chance, tallest=17)
    canvas.disc(bearing, elevation, 9 * strength, (255, 255, 250, 0), stretch=1.4)
    bearing, elevation = np.radians([bearing, elevation])
    sun = np.array(
        [np.cos(bearing) * np.cos(elevation), np.sin(bearing) * np.cos(elevation), np.sin(elevation)], np.float32
    )
    return Daylight(sun, strength, _from_below(canvas.pixels)), surface


def _clouds(chance: np.random.Generator, size: tuple[int, ...]) -> Array:
    # Squeezed, as clouds are when seen from below.
    noise = Canvas((360, 450), 1, BLACK).noise(int(chance.integers(2**31)), {22: 0.6, 9: 0.35, 4: 0.16, 2: 0.08})
    # The two ends meet in the sky, so there the pattern fades into a copy of its own middle.
    turns = np.linspace(0, np.pi, 360, dtype=np.float32)
    seamless: Array = noise * np.sin(turns) + np.roll(noise, 180, axis=1) * np.abs(np.cos(turns))
    return cv2.resize(seamless, size)


def _skyline(canvas: Canvas, chance: np.random.Generator, tallest: float) -> None:
    for bearing in chance.uniform(-180, 180, round(700 / tallest)):
        height = chance.uniform(0.2, 1) * tallest
        colour = pick(chance, [(48, 68, 45), (70, 88, 62), (120, 112, 105), (62, 62, 66)])
        if chance.random() < 0.6:
            canvas.disc(bearing, height / 2 - 0.5, height / 2, colour, stretch=1.3)
        else:
            canvas.rectangle(bearing - height / 2, -0.5, bearing + height / 2, height * 0.8, colour)


def _from_below(panorama: Array) -> Array:
    x, y = np.meshgrid(*[np.linspace(-1, 1, _MIRROR_SIDE, dtype=np.float32)] * 2)
    height, width = panorama.shape[:2]
    columns, rows = (np.arctan2(y, x) / (2 * np.pi) + 0.5) * (width - 1), np.hypot(x, y).clip(0, 1) * (height - 1)
    return cv2.GaussianBlur(cv2.remap(panorama[..., :3], columns, rows, cv2.INTER_LINEAR), (0, 0), 1.2)
