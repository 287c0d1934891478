"""One frame for each whole degree."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def whole_degree(angle: pl.Expr) -> pl.Expr:
    """The nearest. An angle exactly halfway serves the higher degree."""
    return ((angle + 0.5).floor() % 360).cast(pl.Int16)


def balance(frame_angles: pl.DataFrame) -> pl.DataFrame:
    """For each `degree`, the sharpest frame within half a degree."""
    return (
        frame_angles.drop_nulls("angle")
        .with_columns(degree=whole_degree(pl.col("angle")))
        .sort("sharpness", "frame", descending=[True, False])
        .unique("degree", keep="first")
        .sort("frame")
    )


def widest_gap(degrees: Sequence[int]) -> tuple[int, int]:
    """The first degree and the length of the longest run of empty degrees."""
    if not len(covered := np.unique(degrees)):
        return 0, 360
    empty_after = np.diff(covered, append=covered[0] + 360) - 1
    return int(covered[empty_after.argmax()] + 1) % 360, int(empty_after.max())
