"""A flight's boxes, before anything says which belong together."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from PIL import Image

from carview.detection.boxes import CORNERS, Box, Detection
from carview.drone.smoothing import runs
from carview.media.video import Frame

DETECTIONS = pl.Schema({"frame": pl.Int32, "class": pl.String, **dict.fromkeys(("score", *CORNERS), pl.Float32)})
# Labels and detectors leave a pixel or two between a cut vehicle and the edge.
_EDGE = 0.003
_SAME_VEHICLE = 0.75


def detect_vehicles(
    frames: Iterable[Frame], detect: Callable[[Image.Image], list[Detection]], per_second: float
) -> pl.DataFrame:
    """`DETECTIONS` for evenly spaced frames, the first among them."""
    parts, due = [pl.DataFrame(schema=DETECTIONS)], -math.inf
    for number, frame in enumerate(frames):
        if frame.seconds >= due:
            # Just short, so that rounding costs no frame.
            due = frame.seconds + 0.98 / per_second
            rows = [(number, label, score, *box) for label, score, box in detect(frame.picture)]
            parts.append(pl.DataFrame(rows, DETECTIONS, orient="row"))
    return pl.concat(parts, rechunk=True)


def without_doubles(detections: pl.DataFrame) -> pl.DataFrame:
    """Of boxes on one vehicle, the best. Most detectors give a van one as a car and one as a truck."""
    boxes, scores, is_kept = corners_of(detections), detections["score"].to_numpy(), np.ones(detections.height, bool)
    for run in runs(detections["frame"].to_numpy()):
        order = run.start + np.argsort(-scores[run], kind="stable")
        is_kept[order] = ~np.tril(overlaps(boxes[order], boxes[order]) > _SAME_VEHICLE, -1).any(axis=1)
    return detections.filter(is_kept)


def overlaps(first: np.ndarray, second: np.ndarray, *, of_first: bool = False) -> np.ndarray:
    """Intersection over union of each pair of boxes, or over the first's area."""
    (x1, y1, x2, y2), (left, top, right, bottom) = first.T[..., None], second.T
    shared = (np.minimum(x2, right) - np.maximum(x1, left)).clip(0) * (
        np.minimum(y2, bottom) - np.maximum(y1, top)
    ).clip(0)
    other = 0 if of_first else (right - left) * (bottom - top) - shared
    return np.asarray(shared / ((x2 - x1) * (y2 - y1) + other).clip(1e-9))


def within(table: pl.DataFrame, frames: slice) -> pl.DataFrame:
    """Of a table in order of `frame`, with no copy."""
    first, end = table["frame"].search_sorted(pl.Series([frames.start, frames.stop], dtype=pl.Int32), "left")
    return table[first:end]


def certain_vehicles(scene: pl.DataFrame) -> list[Box]:
    """Of one frame's states, the boxes that cannot be plates: they drive in a lane, and are as large as the others."""
    area = (pl.col("x2") - pl.col("x1")) * (pl.col("y2") - pl.col("y1"))
    certain = scene.filter("is_sure", pl.col("lane").is_not_null(), area >= area.median() / 4)
    return [Box(*corners) for corners in certain.select(CORNERS).iter_rows()]


def corners_of(table: pl.DataFrame) -> np.ndarray:
    return table.select(CORNERS).to_numpy()


def centres(boxes: np.ndarray) -> np.ndarray:
    middles: np.ndarray = (boxes[:, :2] + boxes[:, 2:]) / 2
    return middles


def are_whole(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The centre of a box that the picture's edge cuts is not its vehicle's."""
    margin = max(1.5, _EDGE * max(size))
    return np.asarray(((boxes[:, :2] > margin) & (boxes[:, 2:] < np.array(size) - margin)).all(axis=1))
