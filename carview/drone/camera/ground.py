"""Each frame's place on the ground, in metres. A shot starts at 0, with x to the right and y up its first frame."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from carview.drone.camera.geometry import as_complex, derivatives, mapped, pixel_sizes, similarity
from carview.drone.camera.motion import Motion
from carview.drone.camera.tilt import Tilt, find_tilt
from carview.drone.detections import are_whole, centres, corners_of, within
from carview.drone.smoothing import runs

# Distances that the drone flies are in views: longer sides of its picture.
_LEVELLING_VIEWS = 1.5
_RESCALING_VIEWS = 3.0
_LEAST_SCORE = 0.6
_MOST_BOXES = 50_000


@dataclass(frozen=True)
class Shot:
    frames: slice
    tilt: Tilt
    to_ground: np.ndarray
    """A homography from pixels to metres, for each frame."""
    travel: np.ndarray
    """Views flown, for each frame."""
    has_scale: bool
    """Otherwise the metres are a guess, good for tracking alone."""


def place_shots(motion: Motion, detections: pl.DataFrame, metres_per_pixel: float, car_length: float) -> list[Shot]:
    """`metres_per_pixel` is at the centre of the first frame. If it is 0, the median car is `car_length` long."""
    shots = []
    for frames in runs(motion.shots):
        own = within(detections, frames)
        own = own.gather_every(1 + own.height // _MOST_BOXES)
        own = own.filter(are_whole(corners_of(own), motion.size))
        own = own.filter(pl.col("score") >= pl.min_horizontal(_LEAST_SCORE, pl.col("score").median()))
        cars = own.filter(pl.col("class").fill_null("car") == "car")
        steps = motion.steps[frames].copy()
        steps[: 1 if motion.is_stable[frames.start] else None] = np.eye(3)
        tilt = find_tilt(motion.size, steps, corners_of(cars))
        poses, travel = _chained(steps, tilt)
        lengths = _car_lengths(cars if cars.height else own, frames.start, tilt, poses, travel)
        if is_given := bool(metres_per_pixel and not frames.start):
            # After a cut or a long way the setting no longer holds, and the cars carry it on.
            scales = metres_per_pixel * lengths[0] / lengths
            car_length = metres_per_pixel * lengths[0] if cars.height else car_length
        else:
            scales = car_length / lengths
        shots.append(Shot(frames, tilt, _rescaled(poses, scales, tilt), travel, is_given or cars.height > 0))
    return shots


def _chained(steps: np.ndarray, tilt: Tilt) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's homography to the ground, in pixels of the first, and the views flown."""
    levelling, origin = tilt.levelling, np.zeros(2)
    pose, poses, travel = np.eye(3), np.empty_like(steps), np.zeros(len(steps))
    flown, milestone, last = 0.0, 0j, 0j
    for position, step in enumerate(levelling @ steps @ np.linalg.inv(levelling)):
        pose = pose @ step
        pose /= pose[2, 2]
        (a, b), (c, d) = derivatives(pose, origin)
        turn, place = complex(a + d, c - b) / 2, complex(*pose[:2, 2])
        view = abs(turn) * max(tilt.size)
        # Errors of perspective compound until the map folds over, so each is forgotten as the drone flies on.
        pose += (similarity(turn, place) - pose) * min(1, abs(place - last) / view / _LEVELLING_VIEWS)
        # In strides, so that shaking on the spot adds up to nothing.
        if (stride := abs(place - milestone) / view) > 0.1:
            flown, milestone, stride = flown + stride, place, 0
        poses[position], travel[position], last = pose @ levelling, flown + stride, place
    return poses, np.maximum.accumulate(travel)


def _car_lengths(cars: pl.DataFrame, first: int, tilt: Tilt, poses: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """The median car's length round each frame, in the units of `poses`. They drift as the drone flies."""
    cars = cars.filter(tilt.shows_ground(centres(corners_of(cars))))
    if not cars.height:
        return np.full(len(poses), max(tilt.size) / 30)
    boxes, positions = corners_of(cars), cars["frame"].to_numpy() - first
    logs = np.log(tilt.car_lengths(boxes) * pixel_sizes(poses[positions], centres(boxes)))
    views = pl.DataFrame({"view": travel[positions], "log": logs}).group_by(pl.col("view").floor().alias("whole"))
    # Trucks that the file does not name as such would lift the median.
    median = pl.col("log").filter(pl.col("log") < pl.col("log").quantile(0.3) + np.log(1.4)).median()
    places, medians, counts = views.agg(pl.col("view").mean(), median, pl.len()).sort("whole").to_numpy().T[1:]
    knots = np.linspace(0, travel[-1], 2 + int(2 * travel[-1]))
    nearness = -(((knots[:, None] - places) / _RESCALING_VIEWS) ** 2) / 2
    weights = counts * np.exp(nearness - nearness.max(axis=1, keepdims=True))
    return np.asarray(np.exp(np.interp(travel, knots, weights @ medians / weights.sum(axis=1))))


def _rescaled(poses: np.ndarray, scales: np.ndarray, tilt: Tilt) -> np.ndarray:
    """Each about the middle of its own picture, so that a changing scale moves nothing that is in view."""
    middles = as_complex(mapped(poses, np.array(tilt.size) / 2))
    places = np.cumsum(np.diff(middles, prepend=0) * scales)
    return np.asarray(list(map(similarity, scales, places - scales * middles)) @ poses)
