"""Joining two models that COLMAP could not, mostly because the camera turned on the spot and so lost the scale."""

import numpy as np
import pycolmap

from carview.walkaround.path.flow import Array
from carview.walkaround.path.orbit import Cameras
from carview.walkaround.path.tracking import FEWEST_LINKS, Sample


def joined(old: Cameras, new: Cameras, samples: dict[int, Sample], lens: pycolmap.Camera) -> Cameras | None:
    """Both in the coordinates of `old`, unless no points lead from the one to the other."""
    first = int(np.searchsorted(new.frames, old.frames[-1]))
    if first == len(new.frames) or (turn := _turn(samples[old.frames[-1]], samples[new.frames[first]], lens)) is None:
        return None
    old_from_new = (turn @ old.rotations[-1]).T @ new.rotations[first]
    # The walker's usual speed is all that the two have in common.
    scale = np.median(np.linalg.norm(_steps(old), axis=1)) / np.median(np.linalg.norm(_steps(new), axis=1))
    start = old.positions[-1] + _steps(old)[-2:].mean(0) * (new.frames[first] - old.frames[-1])
    later = new.frames > old.frames[-1]
    return Cameras(
        np.hstack([old.frames, new.frames[later]]),
        np.vstack([old.rotations, new.rotations[later] @ old_from_new.T]),
        np.vstack([old.positions, start + scale * (new.positions[later] - new.positions[first]) @ old_from_new.T]),
        old.nearness,
        is_joined=True,
    )


def _turn(before: Sample, after: Sample, lens: pycolmap.Camera) -> Array | None:
    if before is after:
        return np.eye(3)
    here, there = before.shared(after)
    if len(here) < FEWEST_LINKS:
        return None
    options = pycolmap.RANSACOptions(max_error=2, random_seed=0)
    pose = pycolmap.estimate_relative_pose(lens, before.points[here], lens, after.points[there], options)
    return pose["cam2_from_cam1"].rotation.matrix() if pose else None


def _steps(cameras: Cameras) -> Array:
    steps: Array = np.diff(cameras.positions, axis=0) / np.diff(cameras.frames)[:, None]
    return steps
