"""Vehicles on a road, with their true states."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from carview.synthetic.flight.line import Line
from carview.synthetic.flight.states import with_states

VEHICLES = pl.Schema(
    {
        "vehicle": pl.Int64,
        **dict.fromkeys(("time", "x", "y", "heading", "length", "width"), pl.Float64),
        **{"class": pl.String, "speed": pl.Float64, "lane": pl.Int64},
        **{"state": pl.String, "change": pl.Int64, "crossed_at": pl.Float64},
    }
)


@dataclass(frozen=True)
class Lane:
    centre: Line
    """In the direction of travel."""
    width: float
    is_marked: bool = True
    """A way through a junction has asphalt and no lines."""


@dataclass(frozen=True)
class Traffic:
    vehicles: pl.DataFrame
    """`VEHICLES`: a row for each vehicle at each step of one clock that starts at 0. `x, y` is its centre."""
    lanes: tuple[Lane, ...]
    road: Line
    """The middle of the main road, which a drone follows."""

    @classmethod
    def labelled(cls, rows: pl.DataFrame, lanes: tuple[Lane, ...], road: Line, seconds: float) -> Self:
        """From rows that `with_states` takes. Those outside 0 to `seconds` only settle the states at the two ends."""
        kept = with_states(rows).filter(pl.col("time").is_between(0, seconds))
        return cls(kept.select(VEHICLES.names()).cast(VEHICLES), lanes, road)

    @property
    def seconds(self) -> float:
        return float(self.vehicles["time"].to_numpy().max(initial=0))
