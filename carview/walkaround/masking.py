"""Finding what must be masked in a walk-around, and screening the frames that it keeps."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import polars as pl
from PIL import Image

from carview.detection.boxes import CORNERS, Detection
from carview.detection.cache import cached_detections
from carview.media.photo import decode_photo
from carview.media.video import Frame
from carview.parallel import threaded_map
from carview.privacy.masks import findings_in
from carview.privacy.screening import Screened, Settled, cached_masks, settle
from carview.privacy.search import Search
from carview.privacy.survey import survey
from carview.progress import track
from carview.walkaround.vehicle_track import SIGHTINGS, VehicleTrack, is_cut_off, sight


def sight_all(
    search: Search, content: str, name: str, frames: Iterable[Frame], index: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`SIGHTINGS` of the main vehicle, and `TRACKS`. `index` is the table of the frames."""
    detectors, rows = search.detectors, []
    with cached_detections(detectors.workspace.store, detectors.vehicle, content, is_render=search.is_render) as detect:

        def find_scene(number: int, frame: Frame) -> list[Detection]:
            scene, picture = detect(frame.timestamp, lambda: frame.picture), frame.picture
            time, box, look = sight(index["time"][number], picture, scene)
            corners = box or [None] * len(CORNERS)
            rows.append((frame.timestamp, time, *corners, look, box and is_cut_off(box, picture.size)))
            return scene

        tracks = survey(frames, name, search, find_scene)
    return pl.DataFrame(rows, schema=SIGHTINGS, orient="row"), tracks


def screen_frames(
    search: Search, content: str, kept: pl.DataFrame, sightings: pl.DataFrame, tracks: pl.DataFrame, drawn: pl.DataFrame
) -> Settled:
    workspace, vehicle_track = search.detectors.workspace, VehicleTrack(sightings)

    def load(row: dict[str, Any]) -> tuple[dict[str, Any], Image.Image]:
        return row, decode_photo(workspace.store.read_picture(row["picture"]), row["picture"])

    def screen(row: dict[str, Any], picture: Image.Image) -> Screened:
        vehicle = vehicle_track.box_at(row["time"], picture, partial(find_scene, row["timestamp"], picture.copy))
        findings = findings_in(tracks, row["frame"]) + findings_in(drawn, row["frame"], "drawn")
        view = mask((row["picture"], findings), lambda: (picture, findings), vehicle, row["angle"])
        return Screened(content, row["timestamp"], view)

    with (
        cached_detections(workspace.store, search.detectors.vehicle, content, is_render=search.is_render) as find_scene,
        cached_masks(search, content) as mask,
    ):
        loaded = threaded_map(load, kept.iter_rows(named=True))
        screened = [screen(*each) for each in track(loaded, "Checking masks", kept.height)]
    return settle(workspace, kept, screened, is_video=True)
