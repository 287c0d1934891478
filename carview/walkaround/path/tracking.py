"""Corners followed through a video, in stretches that end where they are all lost."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from carview.walkaround.path.flow import WINDOW, Array, distances, follow, leap, patches

FEWEST_POINTS = 20
# Two samples with this many points in common show the same scene.
FEWEST_LINKS = 8
_POINTS = 400
# A point that no longer looks as it did at first has slid, mostly along the car's outline or a reflection.
_LEAST_LIKENESS = 0.7
# Corners are so alike that about a tenth of them are found in any other picture.
_LEAST_SHARE_FOUND = 0.2
_LONGEST_BLOCKED_SECONDS = 1.5
_STILL_PIXELS, _MOVED_PIXELS = 0.5, 4


class Grey(NamedTuple):
    frame: int
    time: float
    picture: Array


@dataclass(frozen=True)
class Sample:
    frame: int
    jpeg: bytes
    tracks: Array
    """Ascending numbers, one for each point, which it keeps from sample to sample."""
    points: Array

    @property
    def picture(self) -> Array:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))

    def shared(self, other: "Sample") -> tuple[Array, Array]:
        """The positions, in this sample and in the other, of the points that both have."""
        return np.intersect1d(self.tracks, other.tracks, assume_unique=True, return_indices=True)[1:]


def track_points(greys: Iterable[Grey]) -> Iterator[list[Sample]]:
    """A stretch leaves out the frames in which something briefly blocks the view."""
    tracker, stretch, blocked = None, list[Sample](), list[Grey]()
    coming, again = iter(greys), deque[Grey]()
    while (grey := again.popleft() if again else next(coming, None)) or blocked:
        if grey and tracker is None:
            tracker = _Tracker(grey)
        elif grey and tracker and tracker.advance(grey):
            blocked = []
        else:
            blocked += [grey] if grey else []
            # Only a stretch that has got going waits, or a video that cannot be tracked would be tried many times over.
            if not grey or len(stretch) < 3 or grey.time - blocked[0].time > _LONGEST_BLOCKED_SECONDS:
                yield stretch
                again.extendleft(reversed(blocked))
                tracker, stretch, blocked = None, [], []
            continue
        stretch.append(tracker.sample())
    if stretch:
        yield stretch


class _Tracker:
    def __init__(self, grey: Grey) -> None:
        self._grey, self._numbered, self._steps, self._count_when_filled = grey, 0, 0, 0
        self._points = np.zeros((0, 2), np.float32)
        # What is known of each point from its first frame.
        self._births = np.zeros(0, [("track", int), ("step", int), ("place", "f4", 2), ("patch", "f4", WINDOW**2)])
        self._spacing = 7
        self._fill(np.full_like(grey.picture, 255))

    def sample(self) -> Sample:
        jpeg = cv2.imencode(".jpg", self._grey.picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        return Sample(self._grey.frame, jpeg, self._births["track"].copy(), self._points)

    def advance(self, grey: Grey) -> bool:
        """Move on to `grey`, unless too few points are found in it."""
        before, after = self._grey.picture, grey.picture
        if len(self._points) < FEWEST_POINTS or before.shape != after.shape:
            return False
        moved, found = follow(before, after, self._points)
        if found.mean() < 0.5:
            leapt, landed = leap(before, after, self._points)
            moved[landed], found = leapt[landed], found | landed
        found &= (patches(after, moved) * self._births["patch"]).sum(1) >= _LEAST_LIKENESS
        if found.sum() < FEWEST_POINTS or found.mean() < _LEAST_SHARE_FOUND:
            return False
        self._grey, self._steps = grey, self._steps + 1
        self._points, self._births = moved[found], self._births[found]
        self._thin_out()
        if len(self._points) < 0.85 * (self._count_when_filled if self._steps % 4 else _POINTS):
            # Only where the picture changes, which behind a turntable it does not.
            self._fill(cv2.compare(cv2.blur(cv2.absdiff(before, after), (7, 7)), 2, cv2.CMP_GE))  # type: ignore[call-overload]
        return True

    def _thin_out(self) -> None:
        # Points pile up on the outline as their side turns away.
        keep = (distances(self._points, self._points) < self._spacing * 0.4).sum(1) == 1
        gone = np.linalg.norm(self._points - self._births["place"], axis=1)
        if (gone > _MOVED_PIXELS).sum() >= 2 * FEWEST_POINTS:
            keep &= (gone > _STILL_PIXELS) | (self._steps - self._births["step"] < 3)
        self._points, self._births = self._points[keep], self._births[keep]

    def _fill(self, allowed: Array) -> None:
        if len(self._points) >= FEWEST_POINTS:
            # By the area that has points, so that a small car on a blank ground gets as many as a whole scene.
            self._spacing = max(4, int(0.5 * np.sqrt(np.ptp(self._points, axis=0).prod() / _POINTS)))
        for x, y in self._points.round().astype(int).tolist():
            cv2.circle(allowed, (x, y), self._spacing, 0, cv2.FILLED)
        picture, wanted = self._grey.picture, _POINTS - len(self._points)
        corners = cv2.goodFeaturesToTrack(picture, wanted, 0.005, self._spacing, mask=allowed, blockSize=5)
        if corners is not None:
            births = np.zeros(len(corners), self._births.dtype)
            births["track"], births["step"] = self._numbered + np.arange(len(corners)), self._steps
            births["place"] = corners = corners.reshape(-1, 2)
            births["patch"] = patches(picture, corners)
            self._points, self._births = np.vstack([self._points, corners]), np.hstack([self._births, births])
            self._numbered += len(corners)
        self._count_when_filled = len(self._points)
