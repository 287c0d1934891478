"""Matching tracks to the truth."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from carview.drone.detections import corners_of, overlaps


def overlapping(truth: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """`frame`, `vehicle`, `track` and `overlap` of each pair of boxes whose IoU is at least a half."""
    by_frame, pairs = tracks.partition_by("frame", as_dict=True), []
    for key, true in truth.partition_by("frame", as_dict=True).items():
        if (found := by_frame.get(key)) is not None:
            shares = overlaps(corners_of(true), corners_of(found))
            rows, columns = np.nonzero(shares >= 0.5)
            own = true.select("frame", "vehicle")[rows]
            pairs.append(own.with_columns(found["track"][columns], overlap=shares[rows, columns]))
    return pl.concat(pairs)


def idf1(truth: pl.DataFrame, tracks: pl.DataFrame) -> float:
    """Of Ristani et al. 2016: each vehicle is given one track for the whole video."""
    counts = overlapping(truth, tracks).group_by("vehicle", "track").len()
    matrix = counts.pivot("track", index="vehicle", values="len").drop("vehicle").fill_null(0).to_numpy()
    return float(2 * matrix[linear_sum_assignment(matrix, maximize=True)].sum() / (truth.height + tracks.height))


def matched(truth: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """`frame`, `vehicle` and `track`, with each box used once."""
    best = overlapping(truth, tracks).sort("overlap", descending=True)
    best = best.unique(["frame", "track"], keep="first", maintain_order=True)
    return best.unique(["frame", "vehicle"], keep="first").drop("overlap")
