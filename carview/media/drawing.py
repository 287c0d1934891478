"""Marks on pictures: an arrow where a car's nose points, and a heat map."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

LABEL_COLOUR, PREDICTION_COLOUR = "#22dd55", "#ff5533"
_DARK = "#202020"
# From cold to hot, at even steps.
_HEAT_COLOURS = np.array([(20, 20, 120), (0, 170, 220), (250, 230, 0), (230, 0, 0)])


def draw_dial(
    picture: Image.Image, corner: tuple[float, float], side: float, arrows: list[tuple[float, str, str]]
) -> None:
    """A dial with its top left at `corner`. Each arrow is an angle, a colour and the text beside it.

    Down is towards the viewer, so 0° points down and 90° to the right.
    """
    draw, (left, top), unit = ImageDraw.Draw(picture), corner, side / 50
    draw.ellipse((left + 3 * unit, top + 3 * unit, left + 47 * unit, top + 47 * unit), fill=_DARK)

    def point(radius: float, degrees: float) -> tuple[float, float]:
        turn = math.radians(degrees)
        return left + unit * (25 + radius * math.sin(turn)), top + unit * (25 + radius * math.cos(turn))

    font = ImageFont.load_default(15 * unit)
    for line, (angle, colour, text) in enumerate(arrows):
        draw.line([point(-12, angle), point(12, angle)], colour, max(1, round(3 * unit)))
        draw.polygon([point(21, angle), point(11, angle - 32), point(11, angle + 32)], colour)
        place = left + 52 * unit, top + unit * (5 + 19 * line)
        draw.text(place, text, colour, font, stroke_width=max(1, round(2 * unit)), stroke_fill=_DARK)


def with_heat(picture: Image.Image, heat: np.ndarray) -> Image.Image:
    """`picture` tinted by a coarse map of values from 0 to 1."""
    levels = Image.fromarray((heat * 255).astype(np.uint8)).resize(picture.size, Image.Resampling.BICUBIC)
    stops = np.linspace(0, 255, len(_HEAT_COLOURS))
    palette = np.stack([np.interp(range(256), stops, part) for part in _HEAT_COLOURS.T], axis=1)
    levels.putpalette(palette.astype(np.uint8).tobytes())
    return Image.blend(picture, levels.convert("RGB"), 0.45)
