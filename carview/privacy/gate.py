"""The one way out for pixels. Exports, previews, reports and drawn predictions all take their pictures from here."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import polars as pl
from PIL import Image

from carview.media.photo import decode_photo
from carview.parallel import threaded_map
from carview.storage.store import Store

Result = TypeVar("Result")

MASK_COLOUR = (114, 114, 114)


def releasable(pictures: pl.DataFrame) -> pl.DataFrame:
    """The rows that were screened and are not held. A table that was never screened has no such columns, and raises."""
    return pictures.filter(pl.col("flag").is_null() & pl.col("masks").is_not_null())


def release(
    store: Store, pictures: pl.DataFrame, use: Callable[[dict[str, Any], Image.Image], Result]
) -> Iterator[Result]:
    """`use(row, picture)` for each releasable row, in order, with every mask filled solid. It runs on threads."""

    def use_masked(row: dict[str, Any]) -> Result:
        return use(row, masked(decode_photo(store.read_picture(row["picture"]), row["picture"]), row["masks"]))

    return threaded_map(use_masked, releasable(pictures).iter_rows(named=True))


def masked(picture: Image.Image, masks: list[dict[str, Any]]) -> Image.Image:
    """`picture` itself, as pixels alone and with every mask filled. The caller must set a flagged one apart."""
    picture.info.clear()
    for mask in masks:
        corners = math.floor(mask["x1"]), math.floor(mask["y1"]), math.ceil(mask["x2"]), math.ceil(mask["y2"])
        picture.paste(MASK_COLOUR, corners)
    return picture
