"""How well a video was filmed, degree by degree, and what to film again."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from carview.angles import signed_difference, view_name
from carview.walkaround.anchors import FIRST_FRAME
from carview.walkaround.balancing import whole_degree

# Wide enough for a video with a frame every few degrees, and narrow enough to show a side that was not filmed.
WIDEST_GAP_DEGREES = 10
_BLURRED_SHARPNESS = 0.4
_NARROWEST_BLUR_DEGREES = 5
# Of the whole degrees that the camera passed. Below it, the video is worth filming again more slowly.
_LEAST_SHARE_COVERED = 0.9
_MOST_RANGES = 4
_ALL = np.arange(360)


@dataclass(frozen=True)
class CaptureReport:
    table: pl.DataFrame
    """For each `degree`: its `frames`, the `pace` in degrees a second, the `sharpness` of its sharpest frame as a share
    of what is usual within 45° of it, and whether the car `is_cut_off`."""
    summary: dict[str, Any]


def report_capture(labels: pl.DataFrame, sightings: pl.DataFrame | None) -> CaptureReport:
    """Without `sightings` of the vehicle, nothing is said on its being cut off."""
    labelled = labels.drop_nulls("angle").with_columns(degree=whole_degree(pl.col("angle")))
    travelled, times = np.unwrap(labelled["angle"].to_numpy(), period=360), labelled["time"].to_numpy()
    paces = np.abs(np.gradient(travelled, times))
    by_degree = labelled.with_columns(pace=paces).group_by("degree")
    table = pl.DataFrame({"degree": _ALL}, {"degree": pl.Int16}).join(
        by_degree.agg(pl.len().alias("frames"), pl.min("pace"), pl.max("sharpness")),
        on="degree",
        how="left",
        maintain_order="left",
    )
    usual = pl.concat([table["sharpness"]] * 3).rolling_median(91, min_samples=1, center=True)[360:720]
    table = table.with_columns(
        pl.col("frames").fill_null(0),
        sharpness=(pl.col("sharpness") / usual).fill_nan(1),
        is_cut_off=_cut_off(labelled, sightings),
    )

    span, is_empty = float(np.ptp(travelled)), (table["frames"] == 0).to_numpy()
    usual_pace = float(np.median(table["pace"].drop_nulls().to_numpy()))
    # A video with a frame every 20° has gone all the way round once it is a frame short of its start.
    frame_rate = float(1 / np.median(np.diff(times)))
    widest_gap = max(WIDEST_GAP_DEGREES, 1.5 * usual_pace / frame_rate)
    is_lap_closed = span >= 360 - widest_gap
    # An empty degree counts as its neighbour does, so that one blurred stretch is not told as many.
    is_blurred = (table["sharpness"].forward_fill() < _BLURRED_SHARPNESS).fill_null(False).to_numpy()
    gaps = _ranges(is_empty, widest_gap + 1)
    unfilmed = sum(length for _, length in gaps)

    told = partial(_told, knows_front=FIRST_FRAME not in labelled["anchor"])
    advice = []
    if not is_lap_closed:
        advice.append(f"The lap is not closed: it covers {span:.0f}°. Walk on until you are past where you began.")
    if gaps:
        or_key = ", or put a key there if the video shows it" if labelled.height < labels.height else ""
        advice.append(f"No frame is labelled {told(gaps)}. Film that part again{or_key}.")
    if (~is_empty).sum() < _LEAST_SHARE_COVERED * (360 - unfilmed):
        fastest = np.quantile(table["pace"].drop_nulls().to_numpy(), 0.9)
        advice.append(
            f"{is_empty.sum() - unfilmed} degrees fall between frames, at up to {fastest:.0f}° a second. Stay under "
            f"{frame_rate:.3g}° a second, or film at a higher frame rate."
        )
    if blurred := _ranges(is_blurred & ~_within(gaps), _NARROWEST_BLUR_DEGREES):
        advice.append(f"The frames are blurred {told(blurred)}. Film that part again, more slowly or in more light.")
    if cut_off := _ranges(table["is_cut_off"].fill_null(False).to_numpy() & ~_within(gaps), 1):
        advice.append(f"The car is cut off {told(cut_off)}. Film that part again from further away.")
    summary = {
        "degrees_covered": int((~is_empty).sum()),
        "span": round(span, 1),
        "is_lap_closed": bool(is_lap_closed),
        "direction": "clockwise" if travelled[-1] >= travelled[0] else "counter-clockwise",
        "degrees_per_second": round(usual_pace, 1),
        "degrees_blurred": sum(length for _, length in blurred),
        "degrees_cut_off": None if sightings is None else sum(length for _, length in cut_off),
        "advice": advice,
    }
    return CaptureReport(table, summary)


def _cut_off(labelled: pl.DataFrame, sightings: pl.DataFrame | None) -> pl.Series:
    """Each degree as the nearest frame in which the vehicle was found."""
    seen = (
        None if sightings is None else labelled.join(sightings.drop_nulls("x1"), on="timestamp", maintain_order="left")
    )
    if seen is None or seen.is_empty():
        return pl.Series([None] * len(_ALL), dtype=pl.Boolean)
    return seen["is_cut_off"].gather(np.abs(signed_difference(seen["angle"].to_numpy(), _ALL[:, None])).argmin(1))


def _ranges(is_marked: np.ndarray, shortest: float) -> list[tuple[int, int]]:
    """The first degree and the length of each run, which may cross the front."""
    if is_marked.all():
        return [(0, 360)]
    starts = np.flatnonzero(is_marked & ~np.roll(is_marked, 1))
    runs = [(int(start), int(np.roll(is_marked, -start).argmin())) for start in starts]
    return [(start, length) for start, length in runs if length >= shortest]


def _within(ranges: list[tuple[int, int]]) -> np.ndarray:
    return np.isin(_ALL, [degree % 360 for start, length in ranges for degree in range(start, start + length)])


def _told(ranges: list[tuple[int, int]], *, knows_front: bool) -> str:
    if ranges[0][1] == 360:
        return "all the way round"
    longest = sorted(sorted(ranges, key=lambda run: -run[1])[:_MOST_RANGES])
    parts = [
        f"from {start}° to {(start + length - 1) % 360}°"
        + (f" ({view_name(start + length / 2).replace('_', ' ')})" if knows_front else "")
        for start, length in longest
    ]
    parts += [f"in {len(ranges) - len(parts)} more places"] if len(ranges) > len(parts) else []
    return " and ".join(parts) + ("" if knows_front else ", counting clockwise from where you began")
