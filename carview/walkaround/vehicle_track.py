"""The main vehicle's box in every kept frame, from detections on a sample of the frames."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from carview.detection.boxes import BOX_COLUMNS, Box, Detection, main_vehicle
from carview.detection.cache import box_of

_LOOK_SIDE = 12
SIGHTINGS = pl.Schema(
    {"timestamp": pl.Int64, "time": pl.Float64, **BOX_COLUMNS, "look": pl.List(pl.UInt8), "is_cut_off": pl.Boolean}
)

_LEAST_OVERLAP = 0.6
_LEAST_LIKENESS = 0.7


class Sighting(NamedTuple):
    time: float
    box: Box | None
    look: list[int]
    """A tiny grey copy of what the box holds."""


def sight(time: float, picture: Image.Image, vehicles: list[Detection]) -> Sighting:
    box = main_vehicle(vehicles, picture.size)
    return Sighting(time, box, _look(picture, box) if box else [])


def is_cut_off(box: Box, size: tuple[int, int]) -> bool:
    """Detectors end a box a little short of the picture's edge."""
    return min(box.x1, box.y1, size[0] - box.x2, size[1] - box.y2) < 0.005 * max(size)


class VehicleTrack:
    def __init__(self, sightings: pl.DataFrame) -> None:
        self._sightings = [Sighting(row["time"], box_of(row), row["look"]) for row in sightings.iter_rows(named=True)]

    def box_at(self, time: float, picture: Image.Image, detect: Callable[[], list[Detection]]) -> Box | None:
        """Between the sightings on either side if the picture bears that out, and otherwise by `detect`.

        Position alone would put a vehicle in a frame where the camera has swung away, and that frame would be let out.
        """
        position = bisect_left(self._sightings, time, key=lambda sighting: sighting.time)
        before, after = self._sightings[position - 1], self._sightings[position]
        if after.time == time:
            return after.box
        if before.box and after.box and before.box.overlap(after.box) >= _LEAST_OVERLAP:
            share = (time - before.time) / (after.time - before.time)
            box = before.box.towards(after.box, share)
            expected = np.multiply(before.look, 1 - share) + np.multiply(after.look, share)
            if _likeness(np.array(_look(picture, box)), expected) >= _LEAST_LIKENESS:
                return box
        self._sightings.insert(position, sight(time, picture, detect()))
        return self._sightings[position].box


def _look(picture: Image.Image, box: Box) -> list[int]:
    small = picture.resize((_LOOK_SIDE, _LOOK_SIDE), Image.Resampling.BOX, box.clipped(picture.size))
    return list(small.convert("L").tobytes())


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Correlation, and 0 for a blank picture."""
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
