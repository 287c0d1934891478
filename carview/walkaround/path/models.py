"""COLMAP's reconstructions of some keyframes, kept only where two from different starts agree.

A poor first pair of pictures gives a model that covers the whole lap and is wrong throughout, often turning the other
way, and nothing within it shows that for certain.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pycolmap

from carview.parallel import threaded_map
from carview.walkaround.path.flow import Array

FEWEST_MATCHES = 15
_FEWEST_IMAGES = 8
_MOST_ROUNDS = 5
_SUSPECT_PIXELS = 0.85
_LEAST_SHARE_EXPLAINED = 0.37
# With fewer, as on photos 20° apart, two models can agree and both be wrong.
_FEWEST_PER_IMAGE = 75
_MOST_DISAGREEMENT = 0.2
_OPTIONS = {
    # Two models are built at a time, which uses the cores better.
    "num_threads": 1,
    "random_seed": 0,
    "extract_colors": False,
    "multiple_models": False,
    "init_num_trials": 1,
    # With a small car in the middle of the picture, the lens's distortion runs away and bends the path back.
    "ba_refine_extra_params": False,
    # Less refinement than COLMAP's own, since the adjustment after closing the loop makes up for it.
    "ba_global_frames_ratio": 1.6,
    "ba_global_points_ratio": 1.6,
    "ba_global_max_refinements": 1,
    "ba_global_max_num_iterations": 20,
    "ba_local_max_refinements": 1,
    "ba_local_max_num_iterations": 8,
    "mapper": {
        "init_min_num_inliers": 40,
        "init_min_tri_angle": 6,
        "abs_pose_refine_extra_params": False,
        "abs_pose_min_num_inliers": FEWEST_MATCHES,
    },
}


@dataclass(frozen=True, eq=False)
class _Attempt:
    model: pycolmap.Reconstruction

    @cached_property
    def images(self) -> set[int]:
        return set(self.model.reg_image_ids())

    @cached_property
    def error(self) -> float:
        return self.model.compute_mean_reprojection_error()

    @property
    def merit(self) -> float:
        return self.model.compute_num_observations() / (1 + self.error)

    @property
    def is_plausible(self) -> bool:
        points = sum(self.model.images[image].num_points2D() for image in self.images)
        fewest = max(_LEAST_SHARE_EXPLAINED * points, _FEWEST_PER_IMAGE * len(self.images))
        return len(self.images) >= _FEWEST_IMAGES and self.model.compute_num_observations() >= fewest

    def is_confirmed(self, attempts: list["_Attempt"]) -> bool:
        """Another that has most of its images agrees with it, and no better one disagrees."""
        rivals = [
            each for each in attempts if each is not self and len(each.images & self.images) >= len(self.images) / 2
        ]
        agreeing = list(filter(self._agrees_with, rivals))
        best = max([self, *rivals], key=lambda attempt: attempt.merit)
        return bool(agreeing) and (best is self or best in agreeing)

    def _agrees_with(self, other: "_Attempt") -> bool:
        shared = sorted(self.images & other.images)
        own, others = self._turns(shared), other._turns(shared)
        return bool(np.linalg.norm(own - others, axis=1).sum() < _MOST_DISAGREEMENT * np.linalg.norm(own, axis=1).sum())

    def _turns(self, images: list[int]) -> Array:
        """From each camera to the next, as the camera sees it, and so the same in any model's coordinates."""
        rotations = [self.model.images[image].cam_from_world().rotation for image in images]
        quaternions = np.array([(after * before.inverse()).quat for before, after in pairwise(rotations)])
        turns: Array = quaternions[:, :3] * np.sign(quaternions[:, 3:])
        return turns


def confirmed_models(database: Path, images: int) -> list[pycolmap.Reconstruction]:
    """In order of time. They overlap at most at their ends. Images are numbered from 1."""
    attempts: list[_Attempt] = []
    kept: list[_Attempt] = []
    tried: set[int] = set()
    for _ in range(_MOST_ROUNDS):
        settled = {image for attempt in kept if attempt.error < _SUSPECT_PIXELS for image in attempt.images}
        if not (starts := _starts(images, settled, tried)):
            break
        tried |= set(starts)
        attempts += filter(None, threaded_map(partial(_attempt, database), starts))
        kept, covered = [], set[int]()
        for attempt in sorted(attempts, key=lambda attempt: -attempt.merit):
            if len(attempt.images - covered) >= _FEWEST_IMAGES and attempt.is_confirmed(attempts):
                kept.append(attempt)
                covered |= attempt.images
    return [attempt.model for attempt in sorted(kept, key=lambda attempt: min(attempt.images))]


def _starts(images: int, settled: set[int], tried: set[int]) -> list[int]:
    """Two open images, each as far as can be from the settled ones and from earlier starts."""
    runs = [list(run) for is_open, run in groupby(range(1, images + 1), lambda image: image not in settled) if is_open]
    choices = [image for run in runs if len(run) >= _FEWEST_IMAGES for image in run]
    starts: list[int] = []
    for _ in range(2 if choices else 0):
        avoided = {0, images + 1, *settled, *tried, *starts}
        starts.append(int(np.array(choices)[np.abs(np.subtract.outer(choices, list(avoided))).min(1).argmax()]))
    return sorted(set(starts) - tried)


def _attempt(database: Path, start: int) -> _Attempt | None:
    (folder := database.with_name(f"from-{start}")).mkdir()
    # Its own copy, since COLMAP locks a database while it opens it.
    (own := folder / database.name).write_bytes(database.read_bytes())
    options = pycolmap.IncrementalPipelineOptions({**_OPTIONS, "init_image_id1": start})
    found = map(_Attempt, pycolmap.incremental_mapping(own, folder, folder, options).values())
    return max((attempt for attempt in found if attempt.is_plausible), key=lambda attempt: attempt.merit, default=None)
