"""Joining two models that COLMAP keeps apart, mostly where the camera turned on the spot and saw little parallax."""

import numpy as np
import pycolmap

from carview.walkaround.path.flow import Array
from carview.walkaround.path.orbit import Cameras
from carview.walkaround.path.tracking import FEWEST_LINKS, Sample

_LEAST_PARALLAX = np.radians(0.7)
# Between the quartiles of the scales that single points give. A guessed scale is worse than a break in the path.
_WIDEST_SPREAD = 1.3


def joined(old: Cameras, new: Cameras, samples: dict[int, Sample], lens: pycolmap.Camera) -> Cameras | None:
    """Both in the coordinates of `old`, if they share a frame and the points that it sees agree on their scales."""
    shared, in_old, in_new = np.intersect1d(old.frames, new.frames, return_indices=True)
    # A whole lap gains nothing from more, and would lose its exact centre.
    if not len(shared) or old.is_closed or new.is_closed:
        return None
    last, first = in_old[-1], in_new[-1]
    here, there = _depths(old, last, samples, lens), _depths(new, first, samples, lens)
    if len(ratios := [here[track] / there[track] for track in here.keys() & there.keys()]) < FEWEST_LINKS:
        return None
    low, scale, high = np.quantile(ratios, [0.25, 0.5, 0.75])
    if high > _WIDEST_SPREAD * low:
        return None
    turn, later = new.rotations[first].T @ old.rotations[last], new.frames > old.frames[-1]
    return Cameras(
        np.hstack([old.frames, new.frames[later]]),
        np.vstack([old.rotations, new.rotations[later] @ turn]),
        np.vstack([old.positions, old.positions[last] + scale * (new.positions[later] - new.positions[first]) @ turn]),
        old.nearness,
    )


def _depths(cameras: Cameras, own: int, samples: dict[int, Sample], lens: pycolmap.Camera) -> dict[int, float]:
    """By track, how far each point is from that camera, by the other camera that sees it from furthest aside."""

    def rays(camera: int, points: Array) -> Array:
        seen = np.array(lens.cam_from_img(samples[cameras.frames[camera]].points[points].astype(float)))
        ahead = np.column_stack([seen, np.ones(len(seen))]) @ cameras.rotations[camera]
        return np.array(ahead / np.linalg.norm(ahead, axis=1, keepdims=True))

    sample, depths = samples[cameras.frames[own]], dict[int, float]()
    baselines = cameras.positions - cameras.positions[own]
    for other in np.linalg.norm(baselines, axis=1).argsort():
        here, there = sample.shared(samples[cameras.frames[other]])
        if len(here):
            others = rays(other, there)
            sines = np.linalg.norm(np.cross(rays(own, here), others), axis=1)
            is_clear = sines > _LEAST_PARALLAX
            found = np.linalg.norm(np.cross(baselines[other], others), axis=1)[is_clear] / sines[is_clear]
            depths |= dict(zip(sample.tracks[here][is_clear], found, strict=True))
    return depths
