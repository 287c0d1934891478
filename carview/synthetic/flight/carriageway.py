"""A two-way road with right-hand traffic, on which a vehicle's place is a distance and a lane."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from carview.synthetic.flight.line import Line
from carview.synthetic.flight.traffic import Lane, Traffic
from carview.synthetic.surfaces import Array

STEPS_A_SECOND = 10
LANE_WIDTH = 3.5
# The usual length and width of each class.
SIZES = {"car": (4.5, 1.8), "truck": (9.5, 2.45), "bus": (12.0, 2.55)}
_MEDIAN_STRIP = 0.8
# Metres a second. At a crawl the direction of travel says little about where the nose points.
_STEERING_SPEED = 3.0


@dataclass(frozen=True)
class Carriageway:
    """Lanes count from 0 at the middle outwards. The oncoming ones then count on from `lanes`, in the same way."""

    road: Line
    lanes: int

    def traffic(self, rows: pl.DataFrame, seconds: float) -> Traffic:
        """From rows of `vehicle, time, class, length, width, is_oncoming, along, across`.

        `along` is metres from where the vehicle's side of the road starts, and `across` a lane number with a fraction.
        """
        rows = rows.sort("vehicle", "time").filter(pl.len().over("vehicle") > 1)
        is_oncoming, along, across = (rows[name].to_numpy() for name in ("is_oncoming", "along", "across"))
        on_road = np.where(is_oncoming, self.road.length - along, along)
        x, y = self._places(on_road, across, is_oncoming).T
        lane = across.round().clip(0, self.lanes - 1) + self.lanes * is_oncoming
        placed = rows.with_columns(x=x, y=y, left=-across * LANE_WIDTH, lane=lane.astype(int))
        sideways, onwards = placed.select(rate_of("left"), rate_of("along")).to_numpy().T
        moving = placed.with_columns(
            speed=(rate_of("x") ** 2 + rate_of("y") ** 2).sqrt(),
            heading=self.road.heading(on_road) + np.pi * is_oncoming + steering(sideways, onwards),
        )
        return Traffic.labelled(moving, self._lanes(), self.road, seconds)

    def _places(self, on_road: Array, across: Array | int, is_oncoming: Array | bool) -> Array:
        return self.road.at(on_road, np.where(is_oncoming, 1, -1) * ((across + 0.5) * LANE_WIDTH + _MEDIAN_STRIP / 2))

    def _lanes(self) -> tuple[Lane, ...]:
        return tuple(
            Lane(Line(self._places(self.road.distances, lane, is_oncoming)[:: -1 if is_oncoming else 1]), LANE_WIDTH)
            for is_oncoming in (False, True)
            for lane in range(self.lanes)
        )


def steering(sideways: Array, onwards: Array) -> Array:
    """Radians from the lane's direction to the vehicle's, from its speeds across and along the lane."""
    return np.asarray(np.arctan2(sideways, onwards.clip(min=_STEERING_SPEED)))


def rate_of(column: str) -> pl.Expr:
    """Per second, on rows in order of vehicle and time. A central difference, one-sided at a vehicle's ends."""
    steps = pl.col(column).diff(), -pl.col(column).diff(-1)
    return pl.mean_horizontal(step.over("vehicle") for step in steps) * STEPS_A_SECOND
