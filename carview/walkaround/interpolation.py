"""The paper's labels: angles between key frames, assuming an even pace."""

import numpy as np
import polars as pl

from carview.angles import wrap
from carview.walkaround.keys import starts_at_front


def interpolate(frames: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """`frames` with an `angle`, which is null outside the keys."""
    times, travelled = keys["time"].to_list(), keys["travelled"].to_list()
    end = frames["time"][-1]
    ends_clockwise_at_315 = keys["angle"][-1] == 315 and travelled[-1] > travelled[-2]
    if starts_at_front(times[0], keys["angle"][0]) and ends_clockwise_at_315 and times[-1] < end:
        # The paper's walks end where they began, so its annotators mark no ninth key.
        times, travelled = [*times, end], [*travelled, travelled[-1] + 45]
    # Rounding keeps a frame on a half degree from falling to either side by the last bit.
    angles = np.interp(frames["time"].to_numpy(), times, travelled, left=np.nan, right=np.nan).round(6)
    return frames.with_columns(angle=pl.Series(wrap(angles), nan_to_null=True))
