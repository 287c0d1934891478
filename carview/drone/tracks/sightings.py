"""One shot's boxes on the ground."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl

from carview.drone import CLASSES
from carview.drone.camera.geometry import derivatives, mapped, pixel_sizes
from carview.drone.camera.ground import Shot
from carview.drone.camera.motion import Motion
from carview.drone.detections import are_whole, centres, corners_of, within
from carview.drone.smoothing import runs

_LEAST_SIZE = 2.0
_SHORTEST_CAR, _CONFIDENT = 2.5, 0.6


@dataclass(frozen=True)
class Sightings:
    """One entry for each box, in order of time."""

    frames: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    """Positions in `CLASSES`, or -1."""
    colours: np.ndarray
    places: np.ndarray
    sizes: np.ndarray
    """The side in metres of a square as large as the box."""
    is_exact: np.ndarray
    """Whether the box is whole, in a frame whose own motion was measured."""
    tracks: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, each.name)[chosen] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.frames)

    def rows_by_track(self) -> list[np.ndarray]:
        """In order of their first box."""
        order = np.argsort(self.tracks, kind="stable")
        pieces = (order[run] for run in runs(self.tracks[order]) if self.tracks[order[run.start]])
        return sorted(pieces, key=lambda rows: rows[0])


def sight(detections: pl.DataFrame, shot: Shot, motion: Motion) -> Sightings:
    own = within(detections, shot.frames)
    own = own.filter(shot.tilt.shows_ground(centres(corners_of(own))))
    frames, boxes = own["frame"].to_numpy(), corners_of(own)
    places, sizes = np.empty((len(own), 2), np.float32), np.empty(len(own), np.float32)
    for run in runs(frames):
        to_ground, middles = shot.to_ground[frames[run.start] - shot.frames.start], centres(boxes[run])
        places[run] = mapped(to_ground, middles)
        areas = (boxes[run, 2:] - boxes[run, :2]).prod(axis=1) * np.abs(np.linalg.det(derivatives(to_ground, middles)))
        sizes[run] = np.sqrt(areas).clip(_LEAST_SIZE)
    classes = own["class"].replace_strict(CLASSES, range(len(CLASSES)), default=-1, return_dtype=pl.Int8).to_numpy()
    is_exact = are_whole(boxes, motion.size) & motion.is_measured[frames]
    scores, colours, untracked = own["score"].to_numpy(), own["colour"].to_numpy(), np.zeros(len(own), np.int32)
    return Sightings(frames, motion.times[frames], boxes, scores, classes, colours, places, sizes, is_exact, untracked)


def without_marks(sightings: Sightings, shot: Shot) -> Sightings:
    """Detectors take lane dashes for small cars, which would then be labelled as stopped."""
    tracks = sightings.tracks.copy()
    for rows in sightings.rows_by_track():
        whole = rows[sightings.is_exact[rows]]
        is_weak = len(whole) and np.median(sightings.scores[whole]) < _CONFIDENT
        if is_weak and shot.has_scale and box_length(sightings[whole], shot) < _SHORTEST_CAR:
            tracks[rows] = 0
    return replace(sightings, tracks=tracks)


def box_length(seen: Sightings, shot: Shot) -> float:
    """One vehicle's length in metres, if it has a car's proportions."""
    metres = pixel_sizes(shot.to_ground[seen.frames - shot.frames.start], centres(seen.boxes))
    return float(np.quantile(shot.tilt.car_lengths(seen.boxes) * metres, 0.7))
