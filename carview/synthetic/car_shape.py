"""The proportions of a car, and the curved shells of its body and cabin."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from carview.synthetic.surfaces import Array


class Proportions(NamedTuple):
    length: float
    width: float
    height: float
    belt: float
    """The height of the side windows' lower edge."""
    nose: float
    tail: float
    clearance: float
    wheel_radius: float
    cabin: tuple[float, float, float, float]
    """Where the windscreen starts, the roof starts and ends, and the rear window ends, in shares of the length."""


STYLES = {
    "city car": Proportions(3.65, 1.64, 1.49, 0.93, 0.76, 1.00, 0.18, 0.29, (0.17, 0.38, 0.89, 0.975)),
    "hatchback": Proportions(4.20, 1.78, 1.45, 0.93, 0.73, 1.02, 0.18, 0.32, (0.22, 0.42, 0.86, 0.975)),
    "saloon": Proportions(4.70, 1.82, 1.43, 0.93, 0.73, 1.01, 0.19, 0.33, (0.25, 0.43, 0.72, 0.885)),
    "fastback": Proportions(4.75, 1.85, 1.40, 0.92, 0.70, 1.02, 0.17, 0.34, (0.25, 0.44, 0.69, 0.93)),
    "estate": Proportions(4.72, 1.82, 1.47, 0.93, 0.73, 1.00, 0.19, 0.33, (0.25, 0.42, 0.88, 0.978)),
    "coupe": Proportions(4.45, 1.85, 1.30, 0.87, 0.65, 0.95, 0.15, 0.34, (0.29, 0.48, 0.67, 0.89)),
    "suv": Proportions(4.55, 1.87, 1.66, 1.10, 0.95, 1.18, 0.27, 0.37, (0.24, 0.40, 0.88, 0.978)),
    "people carrier": Proportions(4.55, 1.84, 1.70, 1.04, 0.84, 1.10, 0.20, 0.33, (0.15, 0.37, 0.92, 0.98)),
}
# Columns in each end's curve and along the flank, for one half of a shell.
END_COLUMNS, FLANK_COLUMNS = 20, 44
# The body's cross-section from the sill up: share of its height, and how far the flank lies in from the widest point.
_SECTION_HEIGHTS = np.array([0, 0.05, 0.14, 0.24, 0.36, 0.48, 0.58, 0.68, 0.76, 0.83, 0.9, 0.96, 1])
_SECTION_INSETS = np.array([0.07, 0.035, 0.018, 0.024, 0.014, 0.004, 0, 0.002, 0.008, 0.024, 0.046, 0.078, 0.125])
_END_INSETS = np.array([0.12, 0.045, 0.015, 0.006, 0, 0, 0.008, 0.026, 0.036, 0.05, 0.072, 0.11, 0.17])
# The cabin's, from the belt up: share of its height, and share of the way in to the roof's edge.
CABIN_HEIGHTS = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.72, 0.82, 0.9, 0.96, 1])
_CABIN_LEANS = np.array([0, 0.12, 0.25, 0.39, 0.54, 0.67, 0.79, 0.91, 1.04, 1.2])
_LID = np.array([0.88, 0.7, 0.48, 0.24, 0])


@dataclass(frozen=True)
class CarShape:
    style: str
    size: Proportions
    squareness: float
    """Of the corners seen from above: 2 is an ellipse."""
    nose_slope: float
    flare: float

    @classmethod
    def random(cls, chance: np.random.Generator) -> Self:
        style = str(chance.choice(list(STYLES)))
        usual = STYLES[style]
        lengths = np.array(usual[:-1]) * chance.uniform(0.965, 1.035, len(usual) - 1)
        cabin = np.array(usual.cabin) + chance.uniform(-0.018, 0.018, 4) * (1, 1, 1, 0.2)
        size = Proportions._make([*lengths.tolist(), tuple(cabin.tolist())])
        return cls(style, size, chance.uniform(2.5, 3.6), chance.uniform(0.7, 1.7), chance.uniform(0.01, 0.03))

    def along(self, share: float) -> float:
        """x at this share of the length from the nose."""
        return self.size.length * (0.5 - share)

    @property
    def axles(self) -> tuple[float, float]:
        return self.along(0.195), self.along(0.79 if self.size.length > 4.35 else 0.825)

    @property
    def arch_radius(self) -> float:
        return self.size.wheel_radius + 0.04

    def top(self, x: Array) -> Array:
        """The height of the bonnet, the belt and the boot."""
        size = self.size
        stations = [self.along(share) for share in (1, 0.88, size.cabin[0] + 0.06, size.cabin[0] / 2, 0)]
        heights = [size.tail - 0.03, size.tail, size.belt, size.belt - 0.3 * (size.belt - size.nose), size.nose - 0.03]
        top: Array = PchipInterpolator(stations, heights)(x)
        return top

    @cached_property
    def body(self) -> Array:
        """The left half as (ring, column, xyz), from the sill up and from the nose back, without wheel arches."""
        size = self.size
        lid = np.ones_like(_LID)
        ends = np.append(_END_INSETS, _END_INSETS[-1] + 0.45 * (1 - _LID))
        rises = np.append(_SECTION_HEIGHTS, lid)[:, None]
        widths = size.width / 2 - self.flare - _SECTION_INSETS
        fronts = size.length / 2 - ends * np.where(rises[:, 0] > 0.5, self.nose_slope, 1)
        x, y = _rings(
            fronts, ends * 0.75 - size.length / 2, np.append(widths, widths[-1] * _LID), (0.8, 0.62), self.squareness
        )
        sill = size.clearance + np.interp(x, [-size.length / 2, *self.axles[::-1], size.length / 2], [0.12, 0, 0, 0.02])
        z = sill + rises * (self.top(x) - sill)
        z[-len(_LID) :] += 0.055 * (1 - _LID[:, None] ** 2.5)
        for axle in self.axles:
            beyond_arch = (np.hypot(x - axle, z - size.wheel_radius) - self.arch_radius).clip(0)
            y = y + self.flare * np.exp(-((beyond_arch / 0.13) ** 2)) * (2 * y / size.width) ** 4
        return np.dstack([x, y, z])

    def with_arches(self, body: Array) -> Array:
        x, y, z = np.moveaxis(body, -1, 0)
        for axle in self.axles:
            rise = self.arch_radius**2 - (x - axle) ** 2
            z = np.where(rise > 0, np.maximum(z, self.size.wheel_radius + np.sqrt(rise.clip(0))), z)
        return np.dstack([x, y, z])

    @cached_property
    def cabin(self) -> Array:
        """The left half as (ring, column, xyz), from the belt up and from the windscreen back."""
        size = self.size
        screen, roof_front, roof_back, back = map(self.along, size.cabin)
        leans = np.append(_CABIN_LEANS, _CABIN_LEANS[-1] + 0.3 * (1 - _LID))
        widths = size.width / 2 - self.flare - 0.095 - 0.17 * _CABIN_LEANS
        fronts, backs = screen + (roof_front - screen) * leans * 0.85, back + (roof_back - back) * leans * 0.85
        x, y = _rings(fronts, backs, np.append(widths, widths[-1] * _LID), (0.5, 0.46), min(self.squareness, 3))
        belt = self.top(x) - 0.025
        from_crest = (x - 0.6 * roof_front - 0.4 * roof_back) / max(1.1, 0.6 * (roof_front - roof_back))
        roof = size.height - 0.05 - 0.13 * np.tanh(0.5 * from_crest**2)
        z = belt + np.append(CABIN_HEIGHTS, np.ones_like(_LID))[:, None] * (roof - belt)
        z[-len(_LID) :] += 0.05 * (1 - _LID[:, None] ** 2.5)
        return np.dstack([x, y, z])


def _rings(
    fronts: Array, backs: Array, half_widths: Array, curve_lengths: tuple[float, float], squareness: float
) -> tuple[Array, Array]:
    """x and y of half outlines: a curve from the middle of the front, a straight flank, and a curve to the back."""
    turns = np.linspace(0, np.pi / 2, END_COLUMNS)
    corner = np.stack([np.cos(turns), np.sin(turns)]).clip(0)
    ahead, across = corner / np.linalg.norm(corner, squareness, axis=0)
    fronts, backs = fronts[:, None], backs[:, None]
    nose, tail = (np.minimum(length, 0.4 * (fronts - backs)) for length in curve_lengths)
    flank = np.linspace(0, 1, FLANK_COLUMNS + 2)[1:-1]
    x = [
        fronts - nose * (1 - ahead),
        (fronts - nose) * (1 - flank) + (backs + tail) * flank,
        backs + tail * (1 - ahead[::-1]),
    ]
    return np.hstack(x), half_widths[:, None] * np.hstack([across, np.ones(FLANK_COLUMNS), across[::-1]])
