"""A masked copy of a video: one pass to find what must be masked, and one to mask, check and encode."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from carview.anonymize.results import Anonymized, Blanked, count_labels
from carview.detection.boxes import Box, Detection, main_vehicle
from carview.detection.detectors import Detectors
from carview.media.video import Frame, every_frame, is_render
from carview.media.video_writer import writing_video
from carview.parallel import batched
from carview.privacy.check import checked_masks
from carview.privacy.flags import NO_PLATE, STILL_FOUND, View, is_still_found, own_plates
from carview.privacy.gate import blank_planes, mask_planes
from carview.privacy.masks import Mask, findings_in, shape_masks
from carview.privacy.search import Search
from carview.privacy.survey import survey
from carview.privacy.zones import READABLE_VEHICLE_HEIGHT
from carview.storage.inputs import local_file
from carview.walkaround.vehicle_track import is_cut_off

_FRAMES_PER_CHECK = 15
# A car's box is under this many times as wide as high only from about 25° of its front or back.
_END_ON = 1.6


class _Sighting(NamedTuple):
    frame: int
    vehicle: Box | None
    angle: float | None
    is_end_on: bool


def should_show_plate(vehicle: Box | None) -> bool:
    return vehicle is not None and vehicle.height >= READABLE_VEHICLE_HEIGHT


def anonymize_video(
    detectors: Detectors,
    source: Path,
    output: Path,
    predict_angle: Callable[[Image.Image, Box | None], float | None],
    allow_missing_plate: bool,
    annotate: Callable[[int, list[Image.Image]], None] = lambda number, planes: None,
    known_vehicles: Callable[[int], list[Box]] = lambda number: [],
) -> Anonymized:
    """`annotate` may draw on each frame's planes, once they are masked."""
    file, name, sightings, timestamps = local_file(source), str(source), list[_Sighting](), []
    with file.open() as stream:
        search = Search(detectors, is_render(stream, name))

    def noting_timestamps(frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            timestamps.append(frame.timestamp)
            yield frame

    def find_scene(number: int, frame: Frame) -> list[Detection]:
        scene, size = search.scene(frame.picture), frame.picture.size
        vehicle = main_vehicle(scene, size)
        angle = predict_angle(frame.picture, vehicle) if search.settings.skew == "paper" else None
        sightings.append(_Sighting(number, vehicle, angle, vehicle is not None and _is_end_on(vehicle, size)))
        return scene

    with file.open() as stream:
        tracks = survey(
            noting_timestamps(every_frame(stream, name, "Finding plates")), name, search, find_scene, known_vehicles
        )
    # AVI stamps frames in the order in which they are stored.
    timestamps.sort()
    flags: list[str | None] = [None] * len(timestamps)
    for start, end in () if allow_missing_plate else _plateless(sightings, tracks, search):
        flags[start:end] = [NO_PLATE] * (end - start)
    with file.open() as stream, writing_video(output) as write:
        for batch in batched(enumerate(every_frame(stream, name, "Masking frames")), _FRAMES_PER_CHECK):
            shown = [(number, frame) for number, frame in batch if not flags[number]]
            left = []
            for number, frame in shown[len(shown) // 2 :][:1]:
                left = _check(number, frame, tracks, sightings, replace(search, vehicles=known_vehicles(number)))
            for number, frame in batch:
                if not flags[number] and is_still_found(left, search.settings.clear_confidence):
                    flags[number] = STILL_FOUND
                planes, (_, vehicle, angle, _) = frame.planes(), _latest(sightings, number)
                if flags[number]:
                    blank_planes(planes)
                else:
                    masks = shape_masks(planes[0], findings_in(tracks, number), search.settings, vehicle, angle)
                    mask_planes(planes, masks + left)
                annotate(number, planes)
                write(planes, timestamps[number] - timestamps[0], frame.decoded)
    seconds = (np.array(timestamps) - timestamps[0]) * float(frame.decoded.time_base or 0)
    counts = count_labels(tracks.unique("track")["label"])
    return Anonymized(name, str(output), *counts, None, len(flags), _runs(flags, seconds))


def _is_end_on(vehicle: Box, size: tuple[int, int]) -> bool:
    """A box that the picture's left or right edge cuts short may be a side view's."""
    middle = size[1] / 2
    is_whole = not is_cut_off(vehicle._replace(y1=middle, y2=middle), size)
    return should_show_plate(vehicle) and is_whole and vehicle.width < _END_ON * vehicle.height


def _check(number: int, frame: Frame, tracks: pl.DataFrame, sightings: list[_Sighting], search: Search) -> list[Mask]:
    """What the detector still finds in this frame, which the frames round it may show too."""
    _, vehicle, angle, _ = _latest(sightings, number)
    masks = checked_masks(search, frame.picture, findings_in(tracks, number), vehicle, angle)
    return [mask for mask in masks if mask.origin == "checked"]


def _latest(sightings: list[_Sighting], number: int) -> _Sighting:
    return sightings[bisect_right(sightings, number, key=itemgetter(0)) - 1]


def _plateless(sightings: list[_Sighting], tracks: pl.DataFrame, search: Search) -> Iterator[tuple[int, int]]:
    """Each slice of the frames in which a vehicle shows no plate, and at some time its front or back at full width."""

    def lacks_plate(position: int) -> bool:
        frame, vehicle, _, _ = sightings[position]
        masks = [Mask(label, score, origin, box, box) for label, score, box, origin, _ in findings_in(tracks, frame)]
        return vehicle is not None and not own_plates(View(vehicle, None, masks), search.settings.clear_confidence)

    bounds = [-1, *(each.frame for each in sightings), sightings[-1].frame + 1]
    for is_lacking, group in groupby(range(len(sightings)), lacks_plate):
        run = list(group)
        if is_lacking and any(sightings[position].is_end_on for position in run):
            yield bounds[run[0]] + 1, bounds[run[-1] + 2]


def _runs(flags: list[str | None], seconds: np.ndarray) -> list[Blanked]:
    runs = []
    for flag, group in groupby(range(len(flags)), flags.__getitem__):
        if flag:
            first, last = (numbers := list(group))[0], numbers[-1]
            runs.append(Blanked(first, last, round(float(seconds[first]), 3), round(float(seconds[last]), 3), flag))
    return runs
