"""The scale at which an aerial detector sees vehicles, which must be alike in training and in use."""

from statistics import median
from typing import Any

import numpy as np
import polars as pl

AERIAL = "aerial"
"""The detector's role, and so its folder in detectors/."""
# In pixels, along the longer side of its box. Time grows with the square, and a car still spans four of YOLO's cells.
VEHICLE_LENGTH = 32
# A box that comes this near to the picture's edge, as a share of the picture, may hold only part of its vehicle.
_AT_THE_EDGE = 0.005
GREY = 114
"""What YOLO expects beyond a picture's edge."""


def training_sides(pictures: pl.DataFrame) -> list[int]:
    """The longer side at which each picture shows its median vehicle at VEHICLE_LENGTH. None is enlarged."""
    rows = list(pictures.iter_rows(named=True))
    lengths = [_whole_lengths(row) for row in rows]
    by_size: dict[tuple[int, int], list[float]] = {}
    for row, own in zip(rows, lengths, strict=True):
        by_size.setdefault((row["width"], row["height"]), []).extend(own)
    # One or two vehicles may well be buses, and pictures of one size mostly come from one camera.
    usual = {size: median(pooled or [VEHICLE_LENGTH]) for size, pooled in by_size.items()}
    sides = []
    for row, own in zip(rows, lengths, strict=True):
        size = row["width"], row["height"]
        length = median(own) if len(own) >= 3 else usual[size]
        sides.append(round(max(size) * min(1, VEHICLE_LENGTH / length)))
    return sides


def padded(pixels: np.ndarray, multiple: int) -> np.ndarray:
    """At a size that a network takes, with neither the scale nor any position changed."""
    margins = [(0, -length % multiple) for length in pixels.shape[:2]]
    return np.pad(pixels, [*margins, (0, 0)], constant_values=GREY)


def _whole_lengths(picture: dict[str, Any]) -> list[float]:
    return [
        max(box["width"] * picture["width"], box["height"] * picture["height"])
        for box in picture["boxes"]
        if max(abs(box["x"] - 0.5) + box["width"] / 2, abs(box["y"] - 0.5) + box["height"] / 2) < 0.5 - _AT_THE_EDGE
    ]
