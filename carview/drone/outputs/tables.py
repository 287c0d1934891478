"""A flight's results that hold none of its pixels."""

from pathlib import Path

import polars as pl

from carview.detection.boxes import CORNERS
from carview.drone.analysis import FlightStates
from carview.drone.mot import mot_rows
from carview.drone.outputs.diagram import time_space_diagram
from carview.storage.places import appearing_whole, write_whole

TRACKS, MOT, EVENTS, DIAGRAM = FILES = ("tracks.csv", "tracks.mot.txt", "events.csv", "time-space.png")
_COLUMNS = ("frame", "time", "track", "class", *CORNERS, "x_m", "y_m", "speed_mps", "lane", "state")
_ROWS_AT_ONCE = 50_000


def write_tables(found: FlightStates, out: Path) -> None:
    order = found.states.select(pl.arg_sort_by("frame", "track")).to_series()
    with (
        appearing_whole(out / TRACKS) as tracks_path,
        appearing_whole(out / MOT) as mot_path,
        tracks_path.open("wb") as tracks,
        mot_path.open("wb") as mot,
    ):
        for start in range(0, max(1, len(order)), _ROWS_AT_ONCE):
            rows = found.states[order[start : start + _ROWS_AT_ONCE]]
            rows.select(_COLUMNS).write_csv(tracks, include_header=not start, float_precision=3)
            mot_rows(rows).write_csv(mot, include_header=False, float_precision=2)
    write_whole(out / EVENTS, found.events.write_csv(float_precision=3).encode())
    write_whole(out / DIAGRAM, time_space_diagram(found.states))
