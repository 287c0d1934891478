"""One frame for each whole degree."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def balance(frame_angles: pl.DataFrame) -> pl.DataFrame:
    """For each `degree`, the sharpest frame within half a degree. One exactly halfway serves the higher degree."""
    return (
        frame_angles.drop_nulls("angle")
        .with_columns(degree=((pl.col("angle") + 0.5).floor() % 360).cast(pl.Int16))
        .sort("sharpness", "frame", descending=[True, False])
        .unique("degree", keep="first")
        .sort("frame")
    )


def widest_gap(degrees: Sequence[int]) -> tuple[int, int]:
    """The first degree and the length of the longest run of empty degrees."""
    covered = np.unique(degrees)
    empty_after = np.diff(covered, append=covered[0] + 360) - 1
    return int(covered[empty_after.argmax()] + 1) % 360, int(empty_after.max())
