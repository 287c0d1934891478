"""The crops and mirror images that a picture is trained on, so that one model takes tight crops and whole photos."""

import random
from typing import Any, NamedTuple

import polars as pl

from carview.detection.boxes import Box
from carview.detection.cache import box_of
from carview.storage.places import fingerprint


class View(NamedTuple):
    picture: str
    crop: Box | None = None
    """In shares of the picture's width and height."""
    mirror: bool = False

    @property
    def key(self) -> str:
        return fingerprint(*self)


def mark_close_neighbours(pictures: pl.DataFrame) -> pl.DataFrame:
    """Marks the frames of videos that have a picture at least every third degree."""
    return pictures.with_columns(has_close_neighbours=pl.col("degree").count().over("content") >= 120)


def training_views(row: dict[str, Any]) -> list[View]:
    """A tight view and a wide one, of which one is mirrored. Seeded by the picture, so its features stay cached.

    A frame with close neighbours gets one of the two: they supply the other, for half the backbone's time.
    """
    picture, box = row["picture"], box_of(row)
    if box is None:
        return [View(picture), View(picture, mirror=True)]
    chance = random.Random(picture)
    mirror_tight = chance.random() < 0.5
    tight = box.grown(*(chance.uniform(-0.03, 0.1) for _ in range(4)))
    # More room above and below than at the sides, which makes some of these views portraits.
    loose = box.grown(*(chance.uniform(0, most) for most in (0.7, 1.4, 0.7, 1.4)))
    wide = _in_shares(loose, row) if chance.random() < 0.5 else None
    views = [View(picture, _in_shares(tight, row), mirror_tight), View(picture, wide, not mirror_tight)]
    return [chance.choice(views)] if row["has_close_neighbours"] else views


def validation_views(row: dict[str, Any]) -> list[View]:
    box = box_of(row)
    return [View(row["picture"]), *([View(row["picture"], _in_shares(box, row))] if box else [])]


def _in_shares(box: Box, row: dict[str, Any]) -> Box:
    x1, y1, x2, y2 = box.clipped((row["width"], row["height"]))
    return Box(x1 / row["width"], y1 / row["height"], x2 / row["width"], y2 / row["height"])
