"""One row for each stop and each lane change."""

import polars as pl

from carview.drone import LANE_CHANGE, STOP

# Numbers each unbroken run of one vehicle in one state, in a table by track and frame.
SPELL = pl.struct("track", "state", step=pl.col("frame") - pl.int_range(pl.len())).rle_id().alias("spell")


def find_events(states: pl.DataFrame) -> pl.DataFrame:
    """`x` and `y` are a pixel on the vehicle in `first_frame`, as states.csv takes it."""
    events = states.lazy().with_columns(SPELL).filter(pl.col("state").is_in([LANE_CHANGE, STOP])).group_by("spell")
    rows = events.agg(
        pl.col("track", "class", "state").first(),
        first_frame=pl.col("frame").first(),
        last_frame=pl.col("frame").last(),
        start=pl.col("time").first(),
        end=pl.col("time").last(),
        x=((pl.col("x1") + pl.col("x2")) / 2).first().round().cast(pl.Int32),
        y=((pl.col("y1") + pl.col("y2")) / 2).first().round().cast(pl.Int32),
        from_lane=pl.col("lane").drop_nulls().first(),
        to_lane=pl.col("lane").drop_nulls().last(),
    )
    return rows.drop("spell").sort("first_frame", "track").collect()
