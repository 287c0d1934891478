"""The camera path as it is stored, with a row for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from carview.walkaround.path.flow import Array
from carview.walkaround.path.orbit import Orbit

# `travelled` is in degrees, clockwise, from some point of the frame's `piece`, and `distance` is 1 for the usual one.
# The root of the difference in `drift` between two frames is a 90% interval for the degrees between them.
PATH = pl.Schema(
    {
        **{"frame": pl.Int32, "time": pl.Float64, "shot": pl.Int32, "piece": pl.Int32},
        **{"travelled": pl.Float64, "distance": pl.Float64, "drift": pl.Float64, "is_tracked": pl.Boolean},
    }
)
# A video with less is more likely a pan or a drive-by than part of a lap.
_SHORTEST_ORBIT_DEGREES = 45
UNTRACED = 'the setting interpolation is "linear"'


@dataclass(frozen=True)
class CameraPath:
    table: pl.DataFrame
    summary: dict[str, Any]
    """`orbit` is the number of the longest piece, or else `fault` says why the video is no orbit."""

    @classmethod
    def of(
        cls, frames: pl.DataFrame, orbits: Sequence[Orbit], sampled: Array, shots: Array, *, has_crashed: bool = False
    ) -> Self:
        """`sampled` are the frames that were looked at, and `shots` has the shot of every frame."""
        times, pieces = frames["time"].to_numpy(), [orbit for orbit in orbits if not orbit.fault]
        columns = {name: np.full(len(times), np.nan) for name in ("piece", "travelled", "distance", "drift")}
        is_tracked = np.zeros(len(times), bool)
        for number, piece in enumerate(pieces):
            placed = piece.cameras.frames
            within = np.arange(placed[0], placed[-1] + 1)
            within = within[np.interp(within, placed, piece.is_outside) == 1]
            columns["piece"][within] = number
            known = {"travelled": piece.travelled, "distance": np.abs(piece.places), "drift": piece.drift}
            for name, values in known.items():
                columns[name][within] = np.interp(times[within], times[placed], values).round(3)
            is_tracked[within] = np.interp(within, sampled, np.isin(sampled, placed)) == 1
        table = frames.select("frame", "time").with_columns(shot=shots, is_tracked=is_tracked, **columns)
        table = table.fill_nan(None).select(PATH.names()).cast(PATH)
        return cls(
            table, {"placed": table["piece"].count(), "pieces": len(pieces), **_verdict(orbits, pieces, has_crashed)}
        )

    @classmethod
    def untraced(cls, frames: pl.DataFrame) -> Self:
        """With no piece, so that every angle is interpolated."""
        nothing = np.zeros(frames.height, int)
        path = cls.of(frames, [], nothing, nothing)
        return cls(path.table, path.summary | {"fault": UNTRACED})

    def steps(self, first: int, last: int) -> Array:
        """Degrees from each of these frames to the next, or NaN where they are not on one piece."""
        step = pl.when(pl.col("piece").diff() == 0).then(pl.col("travelled").diff())
        return self.table[first : last + 1].select(step).to_series().to_numpy()[1:]

    @property
    def orbit(self) -> pl.DataFrame:
        """The frames of the longest piece in which the camera was found."""
        return self.table.filter("is_tracked", piece=self.summary["orbit"])


def _verdict(orbits: Sequence[Orbit], pieces: Sequence[Orbit], has_crashed: bool) -> dict[str, Any]:
    if pieces:
        longest = pieces[number := int(np.argmax([piece.span for piece in pieces]))]
        if longest.span >= _SHORTEST_ORBIT_DEGREES:
            figures = {"span": round(longest.span, 1), "is_closed": longest.cameras.is_closed}
            return {"orbit": number, "fault": None, **figures}
        sign = f"the camera goes only {longest.span:.0f}° round what it looks at"
    elif orbits:
        sign = str(max(orbits, key=lambda orbit: len(orbit.places)).fault)
    else:
        sign = "the camera stays in one place, or too little can be followed from frame to frame"
    return {"orbit": None, "fault": "COLMAP fails on it" if has_crashed else f"it shows no orbit ({sign})"}
