"""All of a flight's tracks, and what stood in their way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from carview.drone.camera.geometry import pixel_sizes
from carview.drone.camera.ground import Shot, place_shots
from carview.drone.camera.motion import Motion
from carview.drone.smoothing import true_runs
from carview.drone.tracks.association import associate
from carview.drone.tracks.paths import TRACKS, follow_vehicle
from carview.drone.tracks.returns import join_returns
from carview.drone.tracks.sightings import sight, without_marks
from carview.drone.tracks.stitching import close_gaps, find_jumps
from carview.progress import track

_LOOKALIKES = pl.Schema({"track": pl.Int32, "earlier": pl.Int32})
_MOST_LISTED = 5
_NOTICED_FREEZE = 0.3
# Further apart than this, a fast car is nearer to where its follower was than to its own last place.
_LONGEST_STEP = 0.26


@dataclass(frozen=True)
class Tracked:
    tracks: pl.DataFrame
    """`TRACKS`, by track and then frame."""
    camera: pl.DataFrame
    """`frame`, `time`, `timestamp`, `shot`, `travel` in views, and the homography `to_ground`."""
    lookalikes: pl.DataFrame
    """Each `track`, and an `earlier` one that may be the same vehicle."""
    summary: dict[str, Any]


def track_vehicles(motion: Motion, detections: pl.DataFrame, metres_per_pixel: float, car_length: float) -> Tracked:
    shots = place_shots(motion, detections, metres_per_pixel, car_length)
    parts, numbers, count = [pl.DataFrame(schema=TRACKS)], motion.shots.copy(), 0
    lookalikes: list[tuple[int, int]] = []
    for shot in track(shots, "Tracking", len(shots)):
        sightings = associate(sight(detections, shot, motion))
        jumps = find_jumps(sightings) if motion.is_stable[shot.frames.start] else []
        for jump in jumps:
            numbers[jump:] += 1
        edges = sightings.frames.searchsorted([shot.frames.start, *jumps, shot.frames.stop])
        for part in map(slice, edges, edges[1:]):
            stitched, pairs = join_returns(without_marks(close_gaps(sightings[part]), shot), shot)
            lookalikes += [(count + later, count + earlier) for later, earlier in sorted(pairs)]
            for rows in stitched.rows_by_track():
                parts.append(follow_vehicle(stitched[rows], count := count + 1, shot, motion))
    tracks, motion = pl.concat(parts), replace(motion, shots=numbers)
    looks = np.diff(motion.times[detections["frame"].unique().to_numpy()])
    notices = _notices(motion, shots, tracks, detections.height)
    if count and np.median(looks) > _LONGEST_STEP:
        tracks = tracks.with_columns(is_sure=pl.lit(False))
        notices.append(f"its boxes are {np.median(looks):.1f} s apart, so it has no states. Give 4 or more a second.")
    camera = {
        "frame": np.arange(len(motion.times), dtype=np.int32),
        "time": motion.times,
        "timestamp": motion.timestamps,
        "shot": motion.shots,
        "travel": np.concatenate([shot.travel for shot in shots]),
        "to_ground": np.concatenate([shot.to_ground for shot in shots]),
    }
    first = shots[0]
    scale = round(float(pixel_sizes(first.to_ground[0], np.array(motion.size) / 2)), 5)
    summary = {
        **{"frames": len(motion.times), "width": motion.size[0], "height": motion.size[1], "vehicles": count},
        "metres_per_pixel": scale if first.has_scale else None,
        "tilt": round(float(np.degrees(first.tilt.angle)), 1),
        "notices": notices,
    }
    return Tracked(tracks, pl.DataFrame(camera), pl.DataFrame(lookalikes, _LOOKALIKES, orient="row"), summary)


def _notices(motion: Motion, shots: list[Shot], tracks: pl.DataFrame, boxes_count: int) -> list[str]:
    def stretches(chosen: list[slice]) -> str:
        return _listed([f"{frames.start:,}–{frames.stop - 1:,}" for frames in chosen])

    notices = []
    if not tracks.height:
        boxes = f": none of its {boxes_count:,} boxes is part of a track, which takes four over 0.25 s or more" * bool(
            boxes_count
        )
        notices.append(
            f"no vehicle was found in it{boxes}. Check that it shows traffic from above, and its detections."
        )
    if frozen := [run for run in true_runs(motion.is_frozen) if np.ptp(motion.times[run]) >= _NOTICED_FREEZE]:
        notices.append(f"the picture is frozen in frames {stretches(frozen)}, so no stop is taken from them.")
    if len(cuts := np.flatnonzero((np.diff(motion.shots) != 0) & motion.is_stable[1:] & motion.is_stable[:-1]) + 1):
        notices.append(
            f"there is a cut at frame {_listed([f'{cut:,}' for cut in cuts])}. Tracks end there, and lanes begin anew."
        )
    if lost := [shot.frames for shot in shots if not motion.is_stable[shot.frames.start]]:
        notices.append(
            f"stabilisation was lost in frames {stretches(lost)}, so they have no speeds, lanes or states. "
            "The ground there is too plain, dark or blurred to follow."
        )
    with_tracks = [shot for shot in shots if tracks["frame"].is_between(shot.frames.start, shot.frames.stop - 1).any()]
    if unscaled := [shot.frames for shot in with_tracks if not shot.has_scale]:
        notices.append(
            f"no whole car gives the scale in frames {stretches(unscaled)}, so they have no speeds, lanes or states. "
            "Set flights.metres_per_pixel."
        )
    return notices


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)
