"""A small traffic simulator: the intelligent driver model, lane changes into safe gaps, and red lights."""

import numpy as np
import polars as pl

from carview.drone import CLASSES
from carview.errors import CarviewError
from carview.synthetic.flight.carriageway import SIZES, STEPS_A_SECOND, Carriageway
from carview.synthetic.flight.line import Line, ease
from carview.synthetic.flight.traffic import Traffic
from carview.synthetic.surfaces import Array

_STEP = 1 / STEPS_A_SECOND
# Seconds simulated before the start and after the end, so that queues and lane changes are under way at both.
_LEAD_IN, _LEAD_OUT = 20, 6
_CLASS_SHARES = (0.9, 0.065, 0.035)
_ACCELERATION, _BRAKING, _HARD_BRAKING, _STANDING_GAP = 1.8, 2.2, 4.0, 2.0
_LIGHT_SPACING, _CYCLE_SECONDS = 400, 50
_SLOWEST_CHANGE = 4.0
_DENSEST = 100


def simulate(
    seed: int,
    seconds: float,
    *,
    lanes: int = 3,
    curvature: float = 1 / 400,
    vehicles_per_km: float = 22,
    speed_limit: float = 14,
    red_seconds: float = 22,
    changes_per_minute: float = 12,
    length: float | None = None,
) -> Traffic:
    """A two-way road, with `lanes` each way and `vehicles_per_km` in each lane.

    `curvature` is 1 / radius in the tightest bends. Lights stand at the road's middle and every 400 m from there, and
    are red for `red_seconds` in every 50. `changes_per_minute` is how often a driver looks for a gap in the next lane.
    The default `length` leaves room for a drone at 10 m/s.
    """
    length = 400 + 10 * seconds if length is None else length
    if seed < 0 or seconds <= 0 or lanes < 1 or not 2000 / length <= vehicles_per_km <= _DENSEST:
        raise CarviewError(
            f"Traffic needs a seed of 0 or more, some seconds, and lanes of 2 vehicles up to {_DENSEST} a km."
        )
    chance, road = np.random.default_rng(seed), Line.winding(length, curvature)
    times = np.arange(-_LEAD_IN * STEPS_A_SECOND, (seconds + _LEAD_OUT) * STEPS_A_SECOND) / STEPS_A_SECOND
    lights = np.arange(length / 2 % _LIGHT_SPACING, length, _LIGHT_SPACING)
    sides = []
    # One side's queue stands at the start and the other's forms later, so that a short flight sees both.
    for is_oncoming, red_from in ((False, -19), (True, 8)):
        drivers = _Drivers(chance, length, lanes, round(vehicles_per_km * length / 1000), speed_limit)
        places = []
        for time in times:
            drivers.drive(lights if (time - red_from) % _CYCLE_SECONDS < red_seconds else lights[:0])
            drivers.steer(changes_per_minute / 60 * _STEP)
            places.append((drivers.travelled, drivers.across()))
        sides.append(drivers.rows(times, *np.swapaxes(places, 0, 1)).with_columns(is_oncoming=is_oncoming))
    rows = pl.concat(sides).with_columns(vehicle=pl.struct("is_oncoming", "driver", "lap").rank("dense") - 1)
    return Carriageway(road, lanes).traffic(rows, seconds)


class _Drivers:
    """One side of the road. Whoever leaves its end comes back at its start as a new vehicle, so it stays as full."""

    def __init__(self, chance: np.random.Generator, ring: float, lanes: int, per_lane: int, speed_limit: float) -> None:
        self._chance, self._ring, self._lanes, count = chance, ring, lanes, lanes * per_lane
        self._kind = chance.choice(CLASSES, count, p=_CLASS_SHARES)
        sizes = np.array([SIZES[kind] for kind in self._kind]) * chance.normal(1, (0.07, 0.035), (count, 2))
        self._length, self._width = sizes.T
        self._wish = speed_limit * chance.uniform(0.8, 1.25, count) * np.where(self._kind == "car", 1, 0.85)
        self._headway = chance.uniform(0.9, 1.5, count)
        self._bias, self._wander_phase = chance.uniform(-0.09, 0.09, count), chance.uniform(0, 2 * np.pi, count)
        self._wander_length = self._wish * chance.uniform(8, 16, count)
        self._lane = np.repeat(np.arange(lanes), per_lane)
        self._target, self._progress, self._duration = self._lane.copy(), np.zeros(count), np.ones(count)
        self._rested, self._acceleration, self._speed = np.zeros(count), np.zeros(count), self._wish * 0.5
        room = self._length.reshape(lanes, per_lane)
        spare = chance.dirichlet(np.full(per_lane, 8), lanes) * (ring - room.sum(axis=1, keepdims=True))
        self.travelled: Array = ((room + spare).cumsum(axis=1) - room / 2 + chance.uniform(0, ring, (lanes, 1))).ravel()

    def drive(self, red_lights: Array) -> None:
        along = self.travelled % self._ring
        acceleration = np.full(len(along), np.inf)
        for lane in range(self._lanes):
            if not len(queue := self._in_lane(lane)):
                continue
            queue = queue[np.argsort(along[queue])]
            leader = np.roll(queue, -1)
            apart = np.where(leader == queue, self._ring, (along[leader] - along[queue]) % self._ring)
            gap = apart - (self._length[leader] + self._length[queue]) / 2
            acceleration[queue] = np.minimum(acceleration[queue], self._following(queue, gap, self._speed[leader]))
        if len(red_lights):
            gap = ((red_lights[:, None] - along - self._length / 2) % self._ring).min(axis=0)
            can_stop = np.flatnonzero(self._speed**2 < 2 * _HARD_BRAKING * gap)
            acceleration[can_stop] = np.minimum(acceleration[can_stop], self._following(can_stop, gap[can_stop], 0))
        self._acceleration = acceleration.clip(min=-2 * _HARD_BRAKING)
        self._speed = (self._speed + self._acceleration * _STEP).clip(min=0)
        self.travelled = self.travelled + self._speed * _STEP

    def steer(self, urge: float) -> None:
        is_changing = self._target != self._lane
        # A vehicle cannot slide sideways, so a change stalls when the traffic does.
        self._progress += is_changing * _STEP / self._duration * (2 * self._speed / _SLOWEST_CHANGE).clip(max=1)
        is_done = self._progress >= 1
        self._lane[is_done], self._progress[is_done] = self._target[is_done], 0
        self._rested = np.where(is_changing, 0, self._rested + _STEP)
        is_free = (self._rested > 3) & (self._speed > _SLOWEST_CHANGE) & (self._acceleration > -1.5)
        for driver in np.flatnonzero(is_free & (self._chance.random(len(is_free)) < urge)).tolist():
            target = self._lane[driver] + self._chance.choice([-1, 1])
            if 0 <= target < self._lanes and self._has_gap(driver, target):
                self._target[driver], self._duration[driver] = target, self._chance.uniform(2.5, 5)

    def across(self) -> Array:
        wander = 0.03 * np.sin(2 * np.pi * self.travelled / self._wander_length + self._wander_phase)
        across: Array = self._lane + (self._target - self._lane) * ease(self._progress) + self._bias + wander
        return across

    def rows(self, times: Array, travelled: Array, across: Array) -> pl.DataFrame:
        """From arrays of (time, driver)."""
        lap, along = np.divmod(travelled.ravel(), self._ring)
        fleet = pl.DataFrame({"class": self._kind, "length": self._length, "width": self._width})
        steps = pl.DataFrame({"time": times}).join(fleet.with_row_index("driver"), how="cross")
        return steps.sort("time", "driver").with_columns(lap=lap, along=along, across=across.ravel())

    def _in_lane(self, lane: int) -> Array:
        """A vehicle that changes lanes takes up both."""
        return np.flatnonzero((self._lane == lane) | (self._target == lane))

    def _following(self, drivers: Array, gap: Array, leader_speed: Array | float) -> Array:
        speed = self._speed[drivers]
        closing = (speed - leader_speed) / (2 * np.sqrt(_ACCELERATION * _BRAKING))
        wanted = _STANDING_GAP + (speed * (self._headway[drivers] + closing)).clip(min=0)
        acceleration: Array = _ACCELERATION * (1 - (speed / self._wish[drivers]) ** 4 - (wanted / gap.clip(0.1)) ** 2)
        return acceleration

    def _has_gap(self, driver: int, lane: int) -> bool:
        """Whether nobody would have to brake hard."""
        others = self._in_lane(lane)
        ahead = (self.travelled[others] - self.travelled[driver] + self._ring / 2) % self._ring - self._ring / 2
        gap = np.abs(ahead) - (self._length[others] + self._length[driver]) / 2
        follower, leader = np.where(ahead > 0, driver, others), np.where(ahead > 0, others, driver)
        return bool((self._following(follower, gap, self._speed[leader]) > -_HARD_BRAKING).all())
