"""The colours of the vehicles, noted while a flight's frames pass for another purpose."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from carview.drone.detections import corners_of
from carview.media.video import Frame

_SECONDS_APART = 0.3
_SIDE = 960
# A grid over the middle of a box, which is on the vehicle however that is turned.
_SPOTS = np.stack(np.meshgrid(*[np.linspace(0.32, 0.68, 6)] * 2), axis=-1).reshape(-1, 2)


class Paint:
    def __init__(self, detections: pl.DataFrame) -> None:
        self._detections = detections
        self.colours = np.zeros((detections.height, 3), np.uint8)
        """RGB for each detection, or black for one in a frame that was passed over."""

    def noting(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        numbers, due = self._detections["frame"].to_numpy(), -math.inf
        for number, frame in enumerate(frames):
            rows = slice(*numbers.searchsorted(np.array([number, number + 1], np.int32)))
            if frame.seconds >= due and rows.stop > rows.start:
                due, side = frame.seconds + _SECONDS_APART, min(_SIDE, frame.longer_side)
                pixels = frame.scaled(side, "rgb24")
                boxes = corners_of(self._detections[rows])[:, None] * side / frame.longer_side
                spots = boxes[..., :2] + _SPOTS * (boxes[..., 2:] - boxes[..., :2])
                x, y = spots.clip(0, np.array(pixels.shape[1::-1]) - 1).astype(int).T
                self.colours[rows] = np.median(pixels[y, x], axis=0).clip(1)
            yield frame
