"""A frame a second, masked, with its tracked boxes as YOLO labels."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from carview.detection.detectors import Detectors
from carview.drone import CLASSES
from carview.drone.analysis import FlightStates
from carview.drone.detections import certain_vehicles
from carview.drone.outputs.masking import masked_from_above
from carview.media.photo import encode_jpeg
from carview.media.video import is_render, read_frames
from carview.privacy.search import Search
from carview.progress import track
from carview.storage.inputs import local_file
from carview.storage.places import write_whole

FOLDER = "yolo"


def write_yolo(detectors: Detectors, video: Path, found: FlightStates, out: Path) -> int:
    """How many frames were left out because a plate or face may still show."""
    chosen = found.camera.filter(pl.col("time").floor().is_first_distinct())
    # A frame with no box may be one that the detections do not cover, and would teach a detector to miss.
    chosen = chosen.join(found.states, on="frame", how="semi", maintain_order="left")
    file, folder, held = local_file(video), out / FOLDER, 0
    scenes = found.states.join(chosen, on="frame", how="semi")
    with file.open() as stream:
        search = Search(detectors, is_render(stream, file.name))
    with file.open() as stream:
        pictures = track(read_frames(stream, file.name, chosen["timestamp"]), "Masking frames", chosen.height)
        for frame, (_, picture) in zip(chosen["frame"], pictures, strict=True):
            scene = scenes.filter(frame=frame)
            if not (safe := masked_from_above(replace(search, vehicles=certain_vehicles(scene)), picture)):
                held += 1
                continue
            # In a folder of the flight's own, which a detector's split then keeps on one side.
            name = f"{video.stem}/{frame:06}"
            write_whole(folder / f"images/{name}.jpg", encode_jpeg(safe))
            write_whole(folder / f"labels/{name}.txt", _labels(scene, *picture.size))
    write_whole(folder / "classes.txt", "".join(f"{name}\n" for name in CLASSES).encode())
    return held


def _labels(scene: pl.DataFrame, width: int, height: int) -> bytes:
    x1, y1, x2, y2 = pl.col("x1") / width, pl.col("y1") / height, pl.col("x2") / width, pl.col("y2") / height
    rows = scene.select(pl.col("class").to_physical(), x=(x1 + x2) / 2, y=(y1 + y2) / 2, width=x2 - x1, height=y2 - y1)
    return rows.write_csv(include_header=False, separator=" ", float_precision=6).encode()
