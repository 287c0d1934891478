"""Taking out what stands still while the car turns: a turntable's background, or a logo laid over the video."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from carview.walkaround.path.tracking import FEWEST_POINTS, Sample

_STILL_PIXELS = 1.5


def without_background(stretch: list[Sample]) -> list[Sample]:
    """Its points would say that the camera stays where it is."""
    lives = np.bincount(np.concatenate([sample.tracks for sample in stretch]))
    # The way that each point has gone in the picture, and against the background, which a held camera shakes.
    gone, has_moved = np.zeros((2, len(lives), 2)), np.zeros((2, len(lives)), bool)
    for before, after in pairwise(stretch):
        here, there = before.shared(after)
        tracks, start, end = before.tracks[here], before.points[here], after.points[there]
        # No side of a turning car stays in view for half of the video.
        lasts, expected = lives[tracks] > len(stretch) / 2, start
        if lasts.sum() >= FEWEST_POINTS:
            shake, _ = cv2.estimateAffinePartial2D(start[lasts], end[lasts], ransacReprojThreshold=0.5, maxIters=50)
            expected = start if shake is None else start @ shake[:, :2].T + shake[:, 2]
        gone[:, tracks] += end - start, end - expected
        has_moved[:, tracks] |= np.linalg.norm(gone[:, tracks], axis=2) > _STILL_PIXELS
    keep = has_moved[0] & has_moved[1]
    return [
        replace(sample, tracks=sample.tracks[keep[sample.tracks]], points=sample.points[keep[sample.tracks]])
        for sample in stretch
    ]
