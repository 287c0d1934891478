"""From a flight's file to its states, for `carview run` and `carview states` alike."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from carview.detection.detectors import Detectors
from carview.drone import STATES
from carview.drone.camera.motion import follow_ground
from carview.drone.detections import detect_vehicles
from carview.drone.files import FlightFiles
from carview.drone.mot import fitted_to_video, read_mot
from carview.drone.states.corrections import Correction, corrected, corrections_in_file
from carview.drone.states.events import find_events
from carview.drone.states.rules import label_states
from carview.drone.tracks.flight import Tracked, track_vehicles
from carview.drone.tracks.paint import Paint
from carview.media.video import every_frame, is_render
from carview.storage.inputs import InputFile, local_file


@dataclass(frozen=True)
class FlightStates:
    states: pl.DataFrame
    """A row for each vehicle in each frame, by track and then frame."""
    events: pl.DataFrame
    camera: pl.DataFrame
    summary: dict[str, Any]


def analyse_flight(
    detectors: Detectors,
    video: Path,
    detections: Path | None = None,
    corrections: Path | None = None,
    metres_per_pixel: float | None = None,
) -> FlightStates:
    """For one video, outside any run. Nothing is stored.

    `detections` is a MOT file in place of the detector: by default `<name>.detections.txt` beside the video, if any.
    """
    file, settings = local_file(video), detectors.workspace.settings.flights
    given = corrections_in_file(corrections, video) if corrections else []
    beside = {
        path.name: local_file(path)
        for path in video.parent.iterdir()
        if path.suffix.lower() == ".txt" and path.is_file()
    }
    files = FlightFiles({**beside, file.name: file}, settings)
    mot = local_file(detections) if detections else files.detections(file.name)
    scale, boxes = metres_per_pixel or files.metres_per_pixel(file.name), find_boxes(detectors, file, mot)
    tracked = track_flight(file, boxes, (mot or file).name, scale, settings.car_length)
    del boxes
    return label_flight(tracked, given)


def find_boxes(detectors: Detectors, video: InputFile, mot: InputFile | None) -> pl.DataFrame:
    if mot:
        return read_mot(mot.read(), mot.name)
    with video.open() as stream:
        is_rendered = is_render(stream, video.name)
    with video.open() as stream:
        return detect_vehicles(
            every_frame(stream, video.name, "Finding vehicles"),
            lambda picture: detectors.aerial.detect(picture, is_render=is_rendered),
            detectors.workspace.settings.flights.detections_per_second,
        )


def track_flight(
    video: InputFile, boxes: pl.DataFrame, boxes_name: str, metres_per_pixel: float, car_length: float
) -> Tracked:
    paint = Paint(boxes)
    with ThreadPoolExecutor(1) as background, video.open() as stream:
        # The tracker needs it, and it takes as long to load as a short flight to decode.
        background.submit(import_module, "torch")
        motion = follow_ground(paint.noting(every_frame(stream, video.name, "Following the ground")), video.name, boxes)
    boxes = fitted_to_video(
        boxes.with_columns(colour=pl.Series(paint.colours)), boxes_name, len(motion.times), motion.size
    )
    return track_vehicles(motion, boxes, metres_per_pixel, car_length)


def label_flight(tracked: Tracked, corrections: list[Correction]) -> FlightStates:
    states, notices = corrected(label_states(tracked.tracks, tracked.camera), corrections, tracked.camera.height)
    events = find_events(states)
    summary = {
        **tracked.summary,
        "lanes": states["lane"].drop_nulls().n_unique(),
        **{f"{state}s": events.filter(state=state).height for state in STATES if state != "safe"},
        "unlabelled_share": round(states["state"].null_count() / max(1, states.height), 3),
        "notices": tracked.summary["notices"] + notices,
    }
    return FlightStates(states, events, tracked.camera, summary)
