"""Masked pictures side by side, each with an arrow where the car's nose points."""

import math
from typing import Any

import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFont, ImageOps

from carview.media.photo import encode_jpeg
from carview.privacy.gate import releasable, release
from carview.storage.store import Store

TILES = 12
_COLUMNS = 4
_TILE = (224, 150)
_ARROW_COLOURS = {"angle": "#22dd55", "predicted": "#ff5533"}


def spread(pictures: pl.DataFrame, count: int = TILES) -> pl.DataFrame:
    """Up to `count` rows at even steps through the table."""
    return pictures[np.linspace(0, pictures.height, min(count, pictures.height), endpoint=False).astype(int)]


def contact_sheet(store: Store, pictures: pl.DataFrame) -> bytes | None:
    """A JPEG of pictures from all through the table, if any may leave. `angle` is green and `predicted` red."""
    tiles = list(release(store, spread(releasable(pictures)), _tile))
    if not tiles:
        return None
    width, height = _TILE
    sheet = Image.new("RGB", (width * min(_COLUMNS, len(tiles)), height * math.ceil(len(tiles) / _COLUMNS)))
    for position, tile in enumerate(tiles):
        sheet.paste(tile, (position % _COLUMNS * width, position // _COLUMNS * height))
    return encode_jpeg(sheet, quality=80)


def worst_sheet(store: Store, predictions: pl.DataFrame) -> bytes | None:
    """The pictures with the largest `error` among those that may leave."""
    return contact_sheet(store, releasable(predictions).sort("error", descending=True).head(TILES))


def _tile(row: dict[str, Any], picture: Image.Image) -> Image.Image:
    tile = ImageOps.pad(picture, _TILE)
    draw = ImageDraw.Draw(tile)
    draw.ellipse((3, 3, 47, 47), fill="#202020")
    arrows = [(row[column], colour) for column, colour in _ARROW_COLOURS.items() if column in row]
    for line, (angle, colour) in enumerate(arrows):
        _arrow(draw, angle, colour)
        font = ImageFont.load_default(15)
        draw.text((52, 5 + 19 * line), f"{round(angle) % 360}°", colour, font, stroke_width=2, stroke_fill="#202020")
    return tile


def _arrow(draw: ImageDraw.ImageDraw, angle: float, colour: str) -> None:
    """Down is towards the viewer, so 0° points down and 90° to the right."""

    def point(radius: float, degrees: float) -> tuple[float, float]:
        return 25 + radius * math.sin(math.radians(degrees)), 25 + radius * math.cos(math.radians(degrees))

    draw.line([point(-12, angle), point(12, angle)], colour, 3)
    draw.polygon([point(21, angle), point(11, angle - 32), point(11, angle + 32)], colour)
