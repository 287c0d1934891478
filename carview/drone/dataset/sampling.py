"""Which moments of a flight become crops: few that look alike, and about as many of each state."""

import numpy as np
import polars as pl

from carview.drone import CLIP_STEP_SECONDS, CLIP_TILES, LANE_CHANGE, STOP
from carview.drone.states.events import SPELL

# As uneven as the paper's classes.
_MOST_UNEVEN = 1.5
_LEAST_PER_SECOND, _LEAST = 2, 30
# A state's first and last moments are known no better than this.
_MARGIN_SECONDS = 0.2
_METRES_APART, _METRES_APART_IN_A_CHANGE = 15, 2
_SECONDS_APART_IN_A_STOP, _MOST_OF_A_STOP = 4, 3


def clip_frames(camera: pl.DataFrame) -> np.ndarray:
    """The frame at each step of the clock that all clips share, so that few frames need decoding."""
    times = camera["time"].to_numpy()
    steps = np.arange(0, times[-1] + 1e-6, CLIP_STEP_SECONDS)
    return np.asarray(np.interp(steps, times, np.arange(len(times))).round().astype(np.int32))


def choose_moments(states: pl.DataFrame, camera: pl.DataFrame) -> pl.DataFrame:
    """`step`, `frame`, `time`, `track`, `state` and `is_corrected` of each crop, in order of time."""
    steps = pl.DataFrame({"frame": clip_frames(camera)}).with_row_index("step").cast({"step": pl.Int32})
    since, until = pl.col("time") - pl.col("time").min(), pl.col("time").max() - pl.col("time")
    spells = states.lazy().with_columns(SPELL).with_columns(since=since.over("spell"), until=until.over("spell"))
    moments = spells.drop_nulls("x_m").join(steps.lazy(), on="frame").sort("track", "step").collect()
    reach = max(step for step, _ in CLIP_TILES)
    has_clip = (pl.col("step").shift(-reach) - pl.col("step").shift(reach)).over("track") == 2 * reach
    is_clear = pl.col("is_corrected") | (pl.min_horizontal("since", "until") >= _MARGIN_SECONDS)
    metres = (pl.col("speed_mps") * CLIP_STEP_SECONDS).cum_sum().over("spell")
    stop_seconds = ((pl.col("since") + pl.col("until")) / _MOST_OF_A_STOP).clip(_SECONDS_APART_IN_A_STOP)
    look = (
        pl.when(state=STOP)
        .then(pl.col("since") / stop_seconds)
        .when(state=LANE_CHANGE)
        .then(metres / _METRES_APART_IN_A_CHANGE)
        .otherwise(metres / _METRES_APART)
    )
    moments = moments.with_columns(look=look.floor()).filter(has_clip & is_clear).drop_nulls("state")
    moments = _shuffled(moments).unique(["spell", "look"], keep="first", maintain_order=True)
    least = max(_LEAST, round(_LEAST_PER_SECOND * camera["time"][-1]))
    chosen = balanced(moments.with_columns(vehicle="track"), least)
    return chosen.select("step", "frame", "time", "track", "state", "is_corrected").sort("step", "track")


def balanced(crops: pl.DataFrame, least: int) -> pl.DataFrame:
    """Without the surplus of the common states, down to `least` each. It goes from the vehicles that have the most."""
    if not crops.height:
        return crops
    most = max(least, int(_MOST_UNEVEN * crops["state"].value_counts()["count"].to_numpy().min()))
    turn = pl.int_range(pl.len()).over("vehicle", "state")
    ranked = _shuffled(crops).sort(~pl.col("is_corrected"), turn, maintain_order=True)
    return ranked.filter(pl.int_range(pl.len()).over("state") < most)


def _shuffled(table: pl.DataFrame) -> pl.DataFrame:
    return table[np.random.default_rng(0).permutation(table.height)]
