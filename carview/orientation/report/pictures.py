"""The report's pictures, each from the masking gate."""

import base64
from typing import Any

import polars as pl
from PIL import Image, ImageOps

from carview.media.drawing import with_heat
from carview.media.photo import encode_jpeg
from carview.orientation.explanation import heat_maps
from carview.orientation.framing import whole_view
from carview.orientation.predictor import Predictor
from carview.orientation.preprocessing import prepare_view
from carview.privacy.contact_sheet import captioned
from carview.privacy.gate import release
from carview.storage.store import Store

_TILE = 320, 240


def explained_pictures(store: Store, predictor: Predictor, predictions: pl.DataFrame) -> list[dict[str, Any]]:
    """Each row that may leave, with `plain` and `heated` as base64 JPEGs."""
    tiles = list(release(store, predictions, lambda row, picture: (row, ImageOps.contain(picture, _TILE))))
    # Of the picture that was scored. A map is a few cells wide, and shows nothing of it.
    heats = heat_maps(predictor, [prepare_view(store, whole_view(row), predictor.network.size) for row, _ in tiles])
    return [
        {**row, "heated": _text(with_heat(tile, heat)), "plain": _text(captioned(row, tile))}
        for (row, tile), heat in zip(tiles, heats, strict=True)
    ]


def _text(picture: Image.Image) -> str:
    return base64.b64encode(encode_jpeg(picture, 75)).decode()
