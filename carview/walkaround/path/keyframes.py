"""The samples that are mapped: evenly spread over the camera's motion, whatever its pace."""

from itertools import pairwise

import numpy as np

from carview.walkaround.path.tracking import Sample

_KEYFRAMES = 64
# About 2° of a walk round a car. Without it, a close-up that hardly moves would cost as much as a lap.
_LEAST_MOTION = 0.08
_LEAST_SHARE_KEPT = 0.45
_FEWEST_IN_THREE = 60


def choose_keyframes(stretch: list[Sample]) -> list[int]:
    """Positions in `stretch`. There are more where points are short-lived, since each must be seen in three."""
    covered = np.cumsum([0, *(_motion(*pair) for pair in pairwise(stretch))])
    step, chosen = max(_LEAST_MOTION, 0.85 * covered[-1] / _KEYFRAMES), [0]
    for position in range(1, len(stretch) - 1):
        last, following = stretch[chosen[-1]], stretch[position + 1]
        fewest_in_three = min(_FEWEST_IN_THREE, len(last.tracks) / 3)
        if (
            covered[position] - covered[chosen[-1]] >= step
            or len(last.shared(following)[0]) < _LEAST_SHARE_KEPT * len(last.tracks)
            or len(stretch[chosen[-2:][0]].shared(following)[0]) < fewest_in_three
        ):
            chosen.append(position)
    return sorted({*chosen, len(stretch) - 1})


def _motion(before: Sample, after: Sample) -> float:
    """Parallax, which a mere shake of the camera lacks, plus the share of points that are lost."""
    first, second = before.shared(after)
    if len(first) < 10:
        return 0
    start = np.column_stack([before.points[first], np.ones(len(first))])
    misses = start @ np.linalg.lstsq(start, after.points[second])[0] - after.points[second]
    parallax = np.median(np.linalg.norm(misses, axis=1)) / np.linalg.norm(start.std(0))
    return float(10 * parallax + 1 - len(first) / len(before.tracks))
