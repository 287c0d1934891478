"""The crops and mirror images that a picture is trained on, so that one model takes tight crops and whole photos."""

import random
from typing import Any, NamedTuple

import polars as pl

from carview.detection.boxes import Box
from carview.detection.cache import box_of
from carview.storage.places import fingerprint


class View(NamedTuple):
    picture: str
    aspect: float
    """The view's width over its height."""
    crop: Box | None = None
    """In shares of the picture's width and height."""
    mirror: bool = False

    @property
    def key(self) -> str:
        return fingerprint(self.picture, self.crop, self.mirror)


def mark_close_neighbours(pictures: pl.DataFrame) -> pl.DataFrame:
    """Marks the frames of videos that have a picture at least every third degree."""
    return pictures.with_columns(has_close_neighbours=pl.col("degree").count().over("content") >= 120)


def training_views(row: dict[str, Any]) -> list[View]:
    """A tight view and a wide one, of which one is mirrored. Seeded by the picture, so its features stay cached.

    A frame with close neighbours gets one of the two: they supply the other, for half the backbone's time.
    """
    if (box := box_of(row)) is None:
        return [whole_view(row), whole_view(row)._replace(mirror=True)]
    chance = random.Random(row["picture"])
    mirror_tight = chance.random() < 0.5
    tight = box.grown(*(chance.uniform(-0.03, 0.1) for _ in range(4)))
    # More room above and below than at the sides, which makes some of these views portraits.
    loose = box.grown(*(chance.uniform(0, most) for most in (0.7, 1.4, 0.7, 1.4)))
    wide = _cropped_view(row, loose) if chance.random() < 0.5 else whole_view(row)
    views = [_cropped_view(row, tight)._replace(mirror=mirror_tight), wide._replace(mirror=not mirror_tight)]
    return [chance.choice(views)] if row["has_close_neighbours"] else views


def validation_views(row: dict[str, Any]) -> list[View]:
    box = box_of(row)
    return [whole_view(row), *([_cropped_view(row, box)] if box else [])]


def whole_view(row: dict[str, Any]) -> View:
    return View(row["picture"], row["width"] / row["height"])


def _cropped_view(row: dict[str, Any], box: Box) -> View:
    width, height = row["width"], row["height"]
    x1, y1, x2, y2 = box.clipped((width, height))
    return View(row["picture"], (x2 - x1) / (y2 - y1), Box(x1 / width, y1 / height, x2 / width, y2 / height))
