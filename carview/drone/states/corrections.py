"""`states.csv`: states that a person gives, over those from the paths."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from carview.drone import STATES, state_named
from carview.errors import InputError
from carview.storage.inputs import local_file
from carview.storage.tables import Row, read_table
from carview.storage.video_rows import rows_naming

FILE = "states.csv"
COLUMNS = ("flight", "first_frame", "last_frame", "x", "y", "state")
_UNLABELLED = ("unlabelled", "unlabeled", "none")


class Correction(NamedTuple):
    row: Row
    first_frame: int
    last_frame: int
    x: float
    y: float
    state: str | None


def correction_of(row: Row) -> Correction:
    first, last, typed = row.whole_number("first_frame"), row.whole_number("last_frame"), row.text("state")
    if not 0 <= first <= last:
        raise row.error(f"frames {first:,} to {last:,} are no stretch of a video. Count from 0, the first one first.")
    if not (state := state_named(typed)) and typed.casefold() not in _UNLABELLED:
        raise row.error(f"{typed!r} is no state. Give {', '.join(STATES)} or {_UNLABELLED[0]}.")
    return Correction(row, first, last, row.pixels("x"), row.pixels("y"), state)


def corrections_in_file(table: Path, video: Path) -> list[Correction]:
    """From a table that has no column `flight`, or names the video there."""
    rows = read_table(local_file(table).read(), table.name, COLUMNS[1:], COLUMNS[:1])
    if not (rows := rows_naming(rows, "flight", video)):
        raise InputError(f"{table}: it has no row for {video.name}. Add one, or leave out --corrections.")
    return list(map(correction_of, rows))


def corrected(states: pl.DataFrame, corrections: list[Correction], frames: int) -> tuple[pl.DataFrame, list[str]]:
    """With `is_corrected`, and a notice for each row that outlasts its vehicle's track."""
    given, notices = np.full(states.height, -1, np.int32), []
    for position, correction in enumerate(corrections):
        row, first, last, _, _, state = correction
        if last >= frames:
            raise row.error(f"frame {last:,} is past the end of the flight ({frames:,} frames). Correct it.")
        chosen = (pl.col("track") == _track_at(states, correction)) & pl.col("frame").is_between(first, last)
        rows = states.select(chosen.arg_true()).to_series().to_numpy()
        for earlier in (corrections[each] for each in np.unique(given[rows]) if each >= 0):
            if earlier.state != state:
                raise row.error(f"line {earlier.row.line} gives this vehicle another state then. Shorten one of them.")
        given[rows] = position
        if (end := states["frame"][int(rows[-1])]) < last:
            notices.append(f"{row.place} holds until frame {end:,}, where its vehicle's track ends.")
    values = pl.Series([None, *(each.state for each in corrections)], dtype=states["state"].dtype)[given + 1]
    is_corrected = pl.Series("is_corrected", given >= 0)
    return states.with_columns(is_corrected, state=pl.when(is_corrected).then(values).otherwise("state")), notices


def _track_at(states: pl.DataFrame, correction: Correction) -> int:
    row, frame, _, x, y, _ = correction
    holds = (pl.col("x1") <= x) & (pl.col("x2") >= x) & (pl.col("y1") <= y) & (pl.col("y2") >= y)
    if not (found := states.filter(holds, frame=frame)).height:
        raise row.error(f"no vehicle is tracked at {x:g}, {y:g} in frame {frame:,}. Give a pixel on it in that frame.")
    # The boxes of vehicles that stand at a slant overlap.
    off_centre = (pl.col("x1") + pl.col("x2") - 2 * x) ** 2 + (pl.col("y1") + pl.col("y2") - 2 * y) ** 2
    return int(found.sort(off_centre)["track"][0])
