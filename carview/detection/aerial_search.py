"""Finding vehicles in a drone's picture: at the scale that the network knows, and in tiles where that is large."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np
from PIL import Image

from carview.detection.aerial_scale import padded
from carview.detection.boxes import Box, Detection, Network
from carview.detection.tiling import joined, tiles

# Raise it whenever aerial detections would come out otherwise.
REVISION = 2
# Weights that were trained elsewhere do not record how long their vehicles were. Public sets show cars at 20 to 70 px.
_FOREIGN_LENGTH = 40
# A first look that is smaller saves little, and seldom finds enough to judge the scale by.
_LEAST_FIRST_SIDE = 640
_SURE = 0.4
# Fewer may be roofs that look like cars from too far away.
_ENOUGH_VEHICLES = 4
# The lengths that training shows well, as multiples of the usual one.
_SHORTEST, _LONGEST = 0.65, 1.7


@dataclass(frozen=True)
class AerialSearch:
    detect_tile: Callable[[np.ndarray], list[Detection]]
    """One pass of the network over RGB pixels, as they are."""
    detail: int
    """The longest side that is searched. No picture is enlarged."""
    trained_side: int
    vehicle_length: float
    """In pixels, as the network saw them in training."""

    @classmethod
    def through(cls, network: Network, labels: Mapping[str, str], confidence: float, detail: int) -> Self:
        """For the network's classes that `labels` renames. Only a YOLO records its training, and has a faster way."""
        direct, trained = getattr(network, "direct", None), getattr(network, "train_args", {})
        detect = direct.detect if direct else partial(_detect_unscaled, network)

        def detect_tile(pixels: np.ndarray) -> list[Detection]:
            found = detect(pixels, confidence)
            return [Detection(labels[label], round(score, 3), box) for label, score, box in found if label in labels]

        side = max(_LEAST_FIRST_SIDE, int(np.max(trained.get("imgsz", 0))))
        return cls(detect_tile, detail, side, trained.get("vehicle_length", _FOREIGN_LENGTH))

    def find(self, picture: Image.Image) -> list[Detection]:
        """Looks at the size that the network was trained at, and again if the vehicles prove too small or large."""
        pixels = np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
        limit = min(max(picture.size), self.detail)
        # From further away, buses would pass for cars of the right length, while the cars went unseen.
        side = min(limit, max(self.trained_side, limit // 2))
        looks: dict[int, list[Detection]] = {}
        while side not in looks:
            looks[side] = found = self._look(pixels, side)
            lengths = np.array([max(each.box.width, each.box.height) for each in _sure(found)])
            zoom = _better_zoom(lengths * side / max(picture.size) / self.vehicle_length)
            if zoom == 1:
                return found
            side = min(limit, max(32, round(side * zoom)))
            if len(looks) > 1 and side < max(looks):
                break
        return max(looks.values(), key=lambda found: sum(each.score for each in _sure(found)))

    def _look(self, pixels: np.ndarray, side: int) -> list[Detection]:
        size = pixels.shape[1::-1]
        width, height = (max(1, round(length * side / max(size))) for length in size)
        scaled = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        found = {}
        for tile in tiles((width, height)):
            x1, y1, x2, y2 = tile.whole_pixels()
            found[tile] = [
                each._replace(box=inside)
                for each in self.detect_tile(scaled[y1:y2, x1:x2])
                if (inside := each.box.moved(x1, y1).intersection(tile)).area
            ]
        factors = np.tile(np.divide(size, (width, height)), 2)
        vehicles = (each._replace(box=Box(*factors * each.box).rounded()) for each in joined(found))
        return [each for each in vehicles if each.box.area]


def _detect_unscaled(network: Network, pixels: np.ndarray, confidence: float) -> list[Detection]:
    picture = Image.fromarray(padded(pixels, 32))
    return network.detect(picture, max(picture.size), confidence)


def _sure(found: list[Detection]) -> list[Detection]:
    return [each for each in found if each.score >= _SURE]


def _better_zoom(lengths: np.ndarray) -> float:
    """From the vehicles' lengths, as multiples of the usual one. In coarse steps, so that a flight keeps to one."""
    if len(lengths) < _ENOUGH_VEHICLES:
        return 2
    # The small ones count, since they are the first to be missed.
    short = float(np.percentile(lengths, 30))
    return 1 if _SHORTEST <= short <= _LONGEST else float(2 ** (round(-2 * math.log2(short)) / 2))
