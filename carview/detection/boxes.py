"""Boxes in pixels of the upright picture, and what a detector says about them."""

import math
from typing import Any, NamedTuple, Protocol

import polars as pl
from PIL import Image

CORNERS = ("x1", "y1", "x2", "y2")
BOX_COLUMNS: dict[str, Any] = dict.fromkeys(CORNERS, pl.Float64)
# Weaker ones are searched for plates, but do not count as a car that is there.
_SURE_VEHICLE = 0.5


class Box(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def width(self) -> float:
        return max(0, self.x2 - self.x1)

    @property
    def height(self) -> float:
        return max(0, self.y2 - self.y1)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x1 + self.x2) / 2, (self.y1 + self.y2) / 2

    def intersection(self, other: "Box") -> "Box":
        return Box(max(self.x1, other.x1), max(self.y1, other.y1), min(self.x2, other.x2), min(self.y2, other.y2))

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0

    def hull(self, other: "Box") -> "Box":
        return Box(min(self.x1, other.x1), min(self.y1, other.y1), max(self.x2, other.x2), max(self.y2, other.y2))

    def holds(self, x: float, y: float) -> bool:
        return self.x1 <= x <= self.x2 and self.y1 <= y <= self.y2

    def clipped(self, size: tuple[int, int]) -> "Box":
        return self.intersection(Box(0.0, 0.0, *map(float, size)))

    def grown(self, left: float, top: float, right: float, bottom: float) -> "Box":
        """Each side moved out by a share of the box's width or height."""
        width, height = self.width, self.height
        return Box(self.x1 - left * width, self.y1 - top * height, self.x2 + right * width, self.y2 + bottom * height)

    def widened(self, across: float, down: float) -> "Box":
        """Each side moved out by this many pixels."""
        return Box(self.x1 - across, self.y1 - down, self.x2 + across, self.y2 + down)

    def moved(self, right: float, down: float) -> "Box":
        return Box(self.x1 + right, self.y1 + down, self.x2 + right, self.y2 + down)

    def scaled(self, factor: float) -> "Box":
        return Box(*(end * factor for end in self))

    def rounded(self) -> "Box":
        return Box(*(round(float(end), 1) for end in self))

    def whole_pixels(self) -> tuple[int, int, int, int]:
        return math.floor(self.x1), math.floor(self.y1), math.ceil(self.x2), math.ceil(self.y2)

    def towards(self, other: "Box", share: float) -> "Box":
        return Box(*(start + (end - start) * share for start, end in zip(self, other, strict=True)))


class Detection(NamedTuple):
    label: str
    score: float
    box: Box


class Network(Protocol):
    """What a detection library's adapter offers."""

    classes: list[str]

    def detect(self, picture: Image.Image, side: int, confidence: float) -> list[Detection]:
        """All that scores `confidence` or more once the picture's longer side is scaled to `side`."""


def sure_vehicles(scene: list[Detection]) -> list[Detection]:
    return distinct([each for each in scene if each.label == "vehicle" and each.score >= _SURE_VEHICLE])


def main_vehicle(scene: list[Detection], size: tuple[int, int]) -> Box | None:
    """The vehicle that was filmed: large, and near the middle, since a neighbour at the edge can loom larger."""

    def prominence(box: Box) -> float:
        return box.area * (1 - abs(2 * box.centre[0] / size[0] - 1)) ** 2

    return max((vehicle.box for vehicle in sure_vehicles(scene)), key=prominence, default=None)


def distinct(vehicles: list[Detection]) -> list[Detection]:
    """Each vehicle once, at its best score. A detector may report one as both a car and a truck."""
    kept: list[Detection] = []
    for vehicle in sorted(vehicles, key=lambda vehicle: -vehicle.score):
        if all(vehicle.box.overlap(better.box) < 0.7 for better in kept):
            kept.append(vehicle)
    return kept
