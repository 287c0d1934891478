"""Detections kept by a video's timestamps or by a photo's content, so that none is ever repeated."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
from PIL import Image

from carview.detection.boxes import BOX_COLUMNS, CORNERS, Box, Detection
from carview.detection.detectors import Detector
from carview.storage.recall import recalling
from carview.storage.store import Store

DETECTIONS = pl.List(pl.Struct({"label": pl.String, "score": pl.Float64, **BOX_COLUMNS}))

CachedDetect = Callable[[int | str, Callable[[], Image.Image]], list[Detection]]


def as_rows(detections: list[Detection]) -> list[dict[str, Any]]:
    return [{"label": label, "score": score, **box._asdict()} for label, score, box in detections]


def box_of(row: dict[str, Any]) -> Box | None:
    return None if row["x1"] is None else Box(*(row[corner] for corner in CORNERS))


@contextmanager
def cached_detections(
    store: Store, detector: Detector, video: str | None = None, *, is_render: bool = False
) -> Iterator[CachedDetect]:
    """Gives `detect(key, load_picture)`. The key is a timestamp of the `video` with that hash, or a photo's hash."""
    with recalling(store, f"caches/detections/{video or 'photos'}/{detector.fingerprint}", DETECTIONS) as recall:

        def detect(key: int | str, load_picture: Callable[[], Image.Image]) -> list[Detection]:
            rows = recall(str(key), lambda: as_rows(detector.detect(load_picture(), is_render=is_render)))
            return [Detection(row["label"], row["score"], Box(*(row[end] for end in CORNERS))) for row in rows]

        yield detect
