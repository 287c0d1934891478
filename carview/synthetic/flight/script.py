"""Traffic from a few trajectories written by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.integrate import cumulative_trapezoid

from carview.synthetic.flight.carriageway import SIZES, STEPS_A_SECOND, Carriageway
from carview.synthetic.flight.line import Line, ease
from carview.synthetic.flight.traffic import Traffic
from carview.synthetic.surfaces import Array

Keys = float | Sequence[tuple[float, float]]
"""A constant, or pairs of a time and a value, between which the value eases in and out."""


@dataclass(frozen=True)
class Script:
    start: float
    """Metres along its side of the road at time 0."""
    speed: Keys = 10
    lane: Keys = 0
    """From 0 at the road's middle outwards. 0.5 is on the line between two lanes."""
    kind: str = "car"
    is_oncoming: bool = False


def scripted_traffic(
    scripts: Sequence[Script], seconds: float, *, lanes: int = 3, curvature: float = 0, length: float = 300
) -> Traffic:
    """Each vehicle's number is its place in `scripts`. Vehicles take no notice of each other."""
    time = np.arange(round(seconds * STEPS_A_SECOND) + 1) / STEPS_A_SECOND
    rows = pl.concat(
        pl.DataFrame(
            {
                "vehicle": vehicle,
                "time": time,
                "class": script.kind,
                **dict(zip(("length", "width"), SIZES[script.kind], strict=True)),
                "is_oncoming": script.is_oncoming,
                "along": script.start + cumulative_trapezoid(_eased(script.speed, time), time, initial=0),
                "across": _eased(script.lane, time),
            }
        )
        for vehicle, script in enumerate(scripts)
    )
    return Carriageway(Line.winding(length, curvature), lanes).traffic(rows, seconds)


def _eased(keys: Keys, time: Array) -> Array:
    moments, values = np.array(keys if isinstance(keys, Sequence) else [(0, keys)], float).T
    numbers = np.arange(len(moments))
    share, key = np.modf(np.interp(time, moments, numbers))
    return np.asarray(np.interp(key + ease(share), numbers, values))
