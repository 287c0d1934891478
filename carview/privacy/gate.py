"""The one way out for pixels. Exports, previews and MLflow artifacts all take their pictures from `release`."""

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

    def masked(row: dict[str, Any]) -> Result:
        picture = decode_photo(store.read_picture(row["picture"]), row["picture"])
        picture.info.clear()
        for mask in row["masks"]:
            corners = math.floor(mask["x1"]), math.floor(mask["y1"]), math.ceil(mask["x2"]), math.ceil(mask["y2"])
            picture.paste(MASK_COLOUR, corners)
        return use(row, picture)

    return threaded_map(masked, releasable(pictures).iter_rows(named=True))
