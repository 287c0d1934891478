"""Masked pictures side by side, each with an arrow where the car's nose points."""

import math
from typing import Any

import numpy as np
import polars as pl
from PIL import Image, ImageOps

from carview.media.drawing import LABEL_COLOUR, PREDICTION_COLOUR, draw_dial
from carview.media.photo import encode_jpeg
from carview.privacy.gate import releasable, release
from carview.storage.store import Store

TILES = 12
_COLUMNS = 4
_TILE = (224, 150)
_ARROW_COLOURS = {"angle": LABEL_COLOUR, "predicted": PREDICTION_COLOUR}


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


def captioned(row: dict[str, Any], picture: Image.Image) -> Image.Image:
    """`picture` itself, with an arrow for each of the row's `angle` and `predicted`."""
    angles = [(row[column], colour) for column, colour in _ARROW_COLOURS.items() if column in row]
    draw_dial(picture, (0, 0), 50, [(angle, colour, f"{round(angle) % 360}°") for angle, colour in angles])
    return picture


def _tile(row: dict[str, Any], picture: Image.Image) -> Image.Image:
    return captioned(row, ImageOps.pad(picture, _TILE))
