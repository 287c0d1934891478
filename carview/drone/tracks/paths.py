"""One vehicle's boxes as a row for every frame, with a smooth place, speed and heading."""

import numpy as np
import polars as pl

from carview.detection.boxes import CORNERS
from carview.drone import CLASSES
from carview.drone.camera.geometry import as_complex, mapped
from carview.drone.camera.ground import Shot
from carview.drone.camera.motion import Motion
from carview.drone.smoothing import near, smoothed
from carview.drone.tracks.sightings import Sightings, box_length
from carview.drone.tracks.stitching import LONGEST_GAP

_MEASURES = ("score", *CORNERS, "x_m", "y_m", "speed_mps", "heading", "seen_x", "seen_y")
TRACKS = pl.Schema(
    {
        "frame": pl.Int32(),
        "time": pl.Float64(),
        "track": pl.Int32(),
        "class": pl.Enum(CLASSES),
        **dict.fromkeys(_MEASURES, pl.Float32()),
        "is_sure": pl.Boolean(),
    }
)
MOVING = 1.0
# Unsteady boxes are smoothed over longer, until the speed's noise is this low in metres a second.
_SPEED_NOISE = 0.08
_BANDWIDTHS = 0.25, 0.8
# A step sideways in one frame is a swap of two vehicles, or a cut.
_JUMP_METRES = 0.6
_SURE_WITHIN = 0.5
_LONGEST_CAR = 6.8


def follow_vehicle(seen: Sightings, track: int, shot: Shot, motion: Motion) -> pl.DataFrame:
    """`TRACKS`. `seen_x` and `seen_y` are unsmoothed, and null in a frame with no whole box."""
    frames = np.arange(seen.frames[0], seen.frames[-1] + 1)
    times, at = motion.times[frames], seen.frames - frames[0]

    def filled(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(times, seen.times, column) for column in values.T])

    raw, is_exact = filled(seen.places), np.zeros(len(frames), bool)
    is_exact[at] = seen.is_exact
    weights = np.zeros(len(frames))
    weights[at] = np.where(seen.is_exact, 1, 1e-3) * np.median(np.diff(at))
    exact = seen[seen.is_exact]
    places = smoothed(times, raw, weights, _bandwidth(exact))
    velocity = as_complex(np.gradient(places, times, axis=0))
    is_sure = _is_sure(times, is_exact, np.linalg.norm(raw - places, axis=1))

    middles = mapped(np.linalg.inv(shot.to_ground[frames - shot.frames.start]), raw)
    halves = filled(seen.boxes[:, 2:] - seen.boxes[:, :2]) / 2
    boxes = np.hstack([middles - halves, middles + halves]).clip(0, np.tile(motion.size, 2))
    following = seen.times.searchsorted(times)
    gaps = np.where(seen.times[following] == times, 0, seen.times[following] - seen.times[following - 1])
    is_shown = (gaps <= LONGEST_GAP) & ((middles >= 0) & (middles <= motion.size)).all(axis=1)

    measured = [*places.T, np.abs(velocity), _headings(times, velocity, is_sure), *np.where(is_exact, raw.T, np.nan)]
    if not (has_metres := shot.has_scale and motion.is_stable[frames[0]]):
        measured = [np.full(len(frames), np.nan)] * len(measured)
    names = np.full(len(frames), _class_of(seen, shot))
    columns = [frames, times, np.full(len(frames), track), names, *filled(seen.scores[:, None]).T, *boxes.T, *measured]
    return pl.DataFrame([*columns, is_sure & has_metres], TRACKS, orient="col", nan_to_null=True).filter(is_shown)


def _bandwidth(exact: Sightings) -> float:
    if len(exact) < 6:
        return _BANDWIDTHS[1]
    times, places = exact.times, as_complex(exact.places)
    between = places[:-2] + (places[2:] - places[:-2]) * (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    noise = np.median(np.abs(places[1:-1] - between)) / 1.44
    # The variance of a smoothing spline's slope is 0.088 × noise² × step / bandwidth³.
    return float(np.clip(np.cbrt(0.088 * noise**2 * np.median(np.diff(times)) / _SPEED_NOISE**2), *_BANDWIDTHS))


def _is_sure(times: np.ndarray, is_exact: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Between whole boxes that are close in time, and away from any jump."""
    if is_exact.sum() < 4:
        return np.zeros(len(times), bool)
    moments, misses = times[is_exact], misses[is_exact]
    is_jump = np.zeros(len(times), bool)
    # Two in a row, since one stray box bends the path little.
    is_jump[np.flatnonzero(is_exact)[1:]] = np.minimum(misses[1:], misses[:-1]) > max(
        _JUMP_METRES, 4 * np.median(misses)
    )
    is_covered = (times >= moments[0]) & (times <= moments[-1]) & near(times, is_exact, _SURE_WITHIN)
    return np.asarray(is_covered & ~near(times, is_jump, 1.0))


def _headings(times: np.ndarray, velocity: np.ndarray, is_sure: np.ndarray) -> np.ndarray:
    """In radians. A vehicle that stands points the way that it came or leaves."""
    if not (moves := is_sure & (np.abs(velocity) >= MOVING)).any():
        return np.full(len(times), np.nan)
    return np.asarray(np.interp(times, times[moves], np.unwrap(np.angle(velocity[moves]))))


def _class_of(seen: Sightings, shot: Shot) -> str:
    if seen.classes[0] < 0:
        return "car" if box_length(seen[:: 1 + len(seen) // 20], shot) <= _LONGEST_CAR else "truck"
    return CLASSES[np.bincount(seen.classes, seen.scores).argmax()]
