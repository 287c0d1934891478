"""The report's pictures, each from the masking gate."""

import base64
from typing import Any

import polars as pl
from PIL import Image, ImageOps

from carview.media.drawing import with_heat
from carview.media.photo import encode_jpeg
from carview.orientation.explanation import heat_maps
from carview.orientation.predictor import Predictor
from carview.orientation.preprocessing import stretch
from carview.privacy.contact_sheet import captioned
from carview.privacy.gate import release
from carview.storage.store import Store

_TILE = 320, 240


def explained_pictures(store: Store, predictor: Predictor, predictions: pl.DataFrame) -> list[dict[str, Any]]:
    """Each row that may leave, with `plain` and `heated` as base64 JPEGs."""
    tiles = list(release(store, predictions, lambda row, picture: (row, ImageOps.contain(picture, _TILE))))
    heats = heat_maps(predictor, [stretch(tile, predictor.network.size) for _, tile in tiles])
    return [
        {**row, "heated": _text(with_heat(tile, heat)), "plain": _text(captioned(row, tile))}
        for (row, tile), heat in zip(tiles, heats, strict=True)
    ]


def _text(picture: Image.Image) -> str:
    return base64.b64encode(encode_jpeg(picture, 75)).decode()
