"""States against the truth of a rendered flight, frame by frame and event by event."""

import polars as pl

from benchmarks.drone.scoring import matched
from carview.drone import LANE_CHANGE, STATES, STOP


def compared(truth: pl.DataFrame, states: pl.DataFrame) -> pl.DataFrame:
    """The truth of each whole vehicle in each frame, with its `track`, the state `found`, and `is_completed`.

    An event is completed in view if the video shows the second that its definition asks for.
    """
    found = states.select("frame", "track", found=pl.col("state").cast(pl.String))
    rows = truth.filter("is_whole").join(matched(truth, states), on=["frame", "vehicle"], how="left")
    rows = rows.join(found, on=["frame", "track"], how="left").sort("vehicle", "frame")
    step = pl.col("frame") - pl.int_range(pl.len())
    rows = rows.with_columns(
        visit=pl.struct("vehicle", step=step).rle_id(),
        event=pl.struct("vehicle", "state", "change", step=step).rle_id(),
        found_event=pl.struct("vehicle", "found", step=step).rle_id(),
    )
    # The truth is sampled ten times a second, so its second may be a tenth short.
    time, crossing, second = pl.col("time"), pl.col("crossed_at"), 0.9
    shows_change = (time.min().over("visit") <= crossing - second) & (time.max().over("visit") >= crossing + second)
    shows_stop = (time.max() - time.min()).over("event") >= second
    return rows.with_columns(
        is_completed=pl.when(state=LANE_CHANGE).then(shows_change).when(state=STOP).then(shows_stop).otherwise(True)
    )


def f1_scores(rows: pl.DataFrame) -> dict[str, float]:
    """A frame with no state found counts as a miss."""
    scores = {}
    for state in STATES:
        true, found = (rows[column].eq_missing(state).to_numpy() for column in ("state", "found"))
        scores[state] = float(2 * (true & found).sum() / (true.sum() + found.sum()))
    return {**scores, "macro": sum(scores.values()) / len(STATES)}


def event_counts(rows: pl.DataFrame, state: str) -> dict[str, int]:
    """A found event is right if it overlaps a true one of its vehicle, completed in view or not."""
    agrees = (pl.col("state") == pl.col("found")).any()
    true = rows.filter("is_completed", state=state).group_by("event").agg(agrees=agrees)
    found = rows.filter(found=state).group_by("found_event").agg(agrees=agrees)
    return {
        "true": true.height,
        "recalled": int(true["agrees"].sum()),
        "found": found.height,
        "right": int(found["agrees"].sum()),
    }
