"""Finding the points of one grey picture again in another."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

WINDOW = 11
_LIGHT_WINDOW = 63, 63
_ROUND_TRIP_PIXELS = 1
_FEWEST_GUIDES = 8
_LOGS = np.log(np.arange(256, dtype=np.float32) + 20)


def even_out(grey: Array) -> Array:
    """Contrast against the surroundings, which holds while a phone changes its exposure."""
    logs = cv2.LUT(grey, _LOGS)
    return cv2.addWeighted(logs, 110, cv2.blur(logs, _LIGHT_WINDOW), -110, 128, dtype=cv2.CV_8U)


def follow(before: Array, after: Array, points: Array) -> tuple[Array, Array]:
    """Where the points are in `after`, and which of them were found. For pictures that are a small step apart."""
    moved, found = _flow(before, after, points, np.zeros_like(points), levels=4)
    if found.mean() < 0.7 and found.sum() >= _FEWEST_GUIDES:
        # Near things outrun the coarse levels, but their found neighbours show the way.
        nearest = distances(points[~found], points[found]).argpartition(3)[:, :3]
        shifts = np.median((moved - points)[found][nearest], axis=1)
        lost = np.flatnonzero(~found)
        moved[lost], found[lost] = _flow(before, after, points[lost], shifts, levels=1)
    return moved, found


def leap(before: Array, after: Array, points: Array, expected: Array | None = None) -> tuple[Array, Array]:
    """As `follow`, for pictures far apart. They are first aligned by the points' `expected` places, or by matching."""
    starts, ends = _matches(before, after) if expected is None else (points, expected)
    if len(starts) >= _FEWEST_GUIDES:
        warp, agrees = cv2.findHomography(starts, ends, cv2.RANSAC, 10, maxIters=500)
        if warp is not None and agrees.sum() >= _FEWEST_GUIDES:
            aligned = cv2.warpPerspective(before, warp, after.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            return follow(aligned, after, cv2.perspectiveTransform(points[None], warp)[0])
    return points.copy(), np.zeros(len(points), bool)


def _matches(before: Array, after: Array) -> tuple[Array, Array]:
    finder = cv2.ORB.create(1000, fastThreshold=8, edgeThreshold=19)
    (first, first_looks), (second, second_looks) = (finder.detectAndCompute(each, None) for each in (before, after))
    can_match = min(len(first), len(second)) >= _FEWEST_GUIDES
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(first_looks, second_looks, k=2) if can_match else []
    clear = [best for best, other in pairs if best.distance < 0.8 * other.distance]
    return np.array([first[each.queryIdx].pt for each in clear]), np.array([second[each.trainIdx].pt for each in clear])


def patches(picture: Array, points: Array) -> Array:
    """The pixels round each point, scaled so that the product of two is their correlation."""
    offsets = np.indices((WINDOW, WINDOW), np.float32).reshape(2, -1).T - WINDOW // 2
    return standardized(cv2.remap(picture, points[:, None] + offsets, None, cv2.INTER_LINEAR))


def thumbnail(picture: Array) -> Array:
    """The whole picture in a few numbers, scaled as `patches` are."""
    return standardized(cv2.resize(picture, (16, 16), interpolation=cv2.INTER_AREA).ravel())


def standardized(pixels: Array) -> Array:
    centred = pixels.astype(np.float32) - pixels.mean(-1, np.float32, keepdims=True)
    scaled: Array = centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-3)
    return scaled


def distances(first: Array, second: Array) -> Array:
    """From each of the first points to each of the second."""
    apart: Array = np.abs(np.ascontiguousarray(first).view(np.complex64) - second.copy().view(np.complex64).T)
    return apart


def _flow(before: Array, after: Array, points: Array, shifts: Array, levels: int) -> tuple[Array, Array]:
    options: dict[str, Any] = {
        "winSize": (WINDOW, WINDOW),
        "maxLevel": levels,
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03),
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    }
    moved, went, _ = cv2.calcOpticalFlowPyrLK(before, after, points, points + shifts, **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, moved - shifts, **options)
    is_inside = ((moved >= 2) & (moved < np.array(after.shape[::-1]) - 3)).all(1)
    is_same = np.linalg.norm(back - points, axis=1) < _ROUND_TRIP_PIXELS
    return moved, np.logical_and(went, returned).ravel() & is_inside & is_same
