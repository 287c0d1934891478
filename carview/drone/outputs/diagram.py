"""The time-space diagram: each vehicle's way along its road, coloured by state."""

import io

import polars as pl

from carview.drone import LANE_CHANGE, SAFE, STOP

COLOURS = {SAFE: "#2f9e44", LANE_CHANGE: "#1c7ed6", STOP: "#f03e3e", None: "#adb5bd"}
_MOST_ROADS = 4
_MOST_POINTS = 100_000


def time_space_diagram(states: pl.DataFrame) -> bytes:
    """A PNG with a panel for each of the busiest roads."""
    from matplotlib.figure import Figure

    stride = 1 + states.height // _MOST_POINTS
    rows = states.select("frame", "time", "track", "road", "along_m", "state").filter(pl.col("frame") % stride == 0)
    busiest = rows.drop_nulls("road").group_by("road").len().sort("len", "road", descending=[True, False])
    roads = busiest.filter(pl.col("len") >= pl.col("len").max() / 20)["road"].head(_MOST_ROADS).sort()
    figure = Figure(figsize=(11, 0.8 + 3 * max(1, len(roads))), dpi=100, layout="constrained")
    panels = figure.subplots(max(1, len(roads)), sharex=True, squeeze=False)[:, 0]
    for axes, road in zip(panels, roads, strict=False):
        own = rows.filter(road=road)
        lanes = states.filter(road=road)["lane"].unique().sort()
        is_unbroken = (pl.col("frame").diff() == stride) & (pl.col("track").diff() == 0)
        for state, colour in COLOURS.items():
            # A line breaks at a null.
            way = own.select(pl.when(is_unbroken & pl.col("state").eq_missing(state)).then("along_m")).to_series()
            width = 0.8 if state in (SAFE, None) else 1.8
            axes.plot(own["time"], way, color=colour, linewidth=width, label=state or "unlabelled")
        axes.set_ylabel("metres along the road")
        axes.set_title(f"Lane {lanes[0]}" if len(lanes) == 1 else f"Lanes {lanes[0]} to {lanes[-1]}", loc="left")
    if len(roads):
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=len(COLOURS))
    else:
        panels[0].set_title("No vehicle was seen to drive along a road", loc="left")
    panels[-1].set_xlabel("seconds")
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
