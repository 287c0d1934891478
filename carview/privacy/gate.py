"""The one way out for pixels. Exports, previews, reports and drawn predictions all take their pictures from here."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import polars as pl
from PIL import Image, ImageDraw

from carview.media.photo import decode_photo
from carview.parallel import threaded_map
from carview.privacy.decisions import Reviews
from carview.privacy.flags import OUTDATED_MASKS
from carview.privacy.masks import Mask
from carview.storage.store import Store

Result = TypeVar("Result")

MASK_COLOUR = (114, 114, 114)
_MASK_LEVELS = (114, 128, 128)


def releasable(pictures: pl.DataFrame) -> pl.DataFrame:
    """The rows that were screened and are not held. A table that was never screened has no such columns, and raises."""
    return pictures.filter(pl.col("flag").is_null() & pl.col("masks").is_not_null())


def with_later_reviews(store: Store, pictures: pl.DataFrame) -> pl.DataFrame:
    """Holds each video and photo that has had a decision since it was screened: it may be a mask, or a drop."""
    counts = {content: len(ids) for content, ids in Reviews(store).ids.items()}
    is_behind = pl.col("content").replace_strict(counts, default=0, return_dtype=pl.Int32) > pl.col("decisions")
    return pictures.with_columns(flag=pl.coalesce("flag", pl.when(is_behind).then(pl.lit(OUTDATED_MASKS))))


def release(
    store: Store, pictures: pl.DataFrame, use: Callable[[dict[str, Any], Image.Image], Result]
) -> Iterator[Result]:
    """`use(row, picture)` for each row that may leave, in order, with every mask filled solid. It runs on threads."""

    def use_masked(row: dict[str, Any]) -> Result:
        picture = decode_photo(store.read_picture(row["picture"]), row["picture"])
        return use(row, masked(picture, map(Mask.from_row, row["masks"])))

    if (allowed := releasable(pictures)).height:
        allowed = releasable(with_later_reviews(store, allowed))
    return threaded_map(use_masked, allowed.iter_rows(named=True))


def masked(picture: Image.Image, masks: Iterable[Mask]) -> Image.Image:
    """`picture` itself, as pixels alone and with every mask filled. The caller must set a flagged one apart."""
    picture.info.clear()
    _fill(picture, masks, MASK_COLOUR)
    return picture


def mask_planes(planes: list[Image.Image], masks: list[Mask]) -> None:
    """As `masked`, for a video frame's Y, U and V."""
    for plane, level in zip(planes, _MASK_LEVELS, strict=True):
        _fill(plane, masks, level, planes[0].width // plane.width)


def blank_planes(planes: list[Image.Image]) -> None:
    for plane, level in zip(planes, _MASK_LEVELS, strict=True):
        plane.paste(level, (0, 0, *plane.size))


def _fill(picture: Image.Image, masks: Iterable[Mask], colour: int | tuple[int, ...], shrink: int = 1) -> None:
    draw = ImageDraw.Draw(picture)
    for mask in masks:
        draw.polygon([(x // shrink, y // shrink) for x, y in mask.outline], colour)
