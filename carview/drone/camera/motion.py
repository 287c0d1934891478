"""How the ground moves from frame to frame, by optical flow from key frames."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import polars as pl

from carview.drone.camera.geometry import mapped
from carview.drone.detections import corners_of
from carview.drone.smoothing import runs, true_runs
from carview.media.video import Frame, of_one_size

_SIDE = 640
_FEATURES_ON_ROADS, _FEATURES_ELSEWHERE = 130, 70
_LEAST_FEATURES = 15
_LEAST_AGREEING = 0.25
# A key frame is kept while it serves, so a hovering drone gathers no drift.
_RENEW_AT_AGREEING, _RENEW_AT_SHIFT = 0.65, 0.12
# A flash, or a bird before the lens, is bridged. What lasts longer starts a new shot.
_BRIDGED_SECONDS = 0.4
_SHORTEST_SHOT = 0.5
_VISIBLE_CHANGE, _STILL_PIXELS, _MOVING_PIXELS = 16, 10, 200
_IDENTITY = np.eye(3)


@dataclass(frozen=True)
class Motion:
    """One entry for each frame."""

    size: tuple[int, int]
    timestamps: np.ndarray
    times: np.ndarray
    shots: np.ndarray
    """Numbers the stretches between cuts."""
    is_stable: np.ndarray
    """False for all of a shot in which the ground cannot be followed."""
    is_measured: np.ndarray
    """False for a frame that was bridged, or is frozen."""
    is_frozen: np.ndarray
    """Whether it repeats the frame before, as when a downlink stalls."""
    steps: np.ndarray
    """The homography from its pixels to those of the frame before."""


class _View(NamedTuple):
    time: float
    grey: np.ndarray
    boxes: np.ndarray


def follow_ground(frames: Iterable[Frame], name: str, detections: pl.DataFrame) -> Motion:
    follower, timestamps, changes, last = _Follower(), [], [], None
    numbers, boxes = detections["frame"].to_numpy(), corners_of(detections)
    for number, frame in enumerate(of_one_size(frames, name)):
        side = min(_SIDE, frame.longer_side)
        # Those of the last frame that had any, since a detector need not look at each.
        end = numbers.searchsorted(np.int32(number), "right")
        latest = boxes[numbers.searchsorted(numbers[end - 1]) : end] if end else boxes[:0]
        follower.add(_View(frame.seconds, grey := frame.grey(side), latest * (side / frame.longer_side)))
        changes.append(0 if last is None else int(np.count_nonzero(cv2.absdiff(grey, last) > _VISIBLE_CHANGE)))
        last = grey
        timestamps.append(frame.timestamp)
    follower.finish()
    # AVI stamps frames in the order in which they are stored.
    shown_at = np.sort(timestamps)
    times = (shown_at - shown_at[0]) * float(frame.decoded.time_base or 0)
    shrink = np.diag([*np.divide(grey.shape[::-1], frame.size), 1])
    steps = np.linalg.inv(shrink) @ np.array(follower.steps) @ shrink
    shots, is_stable = _shots(np.cumsum(follower.begins_shot), times)
    is_measured = np.array(follower.is_measured) & ~(is_frozen := _frozen(np.array(changes)) & is_stable)
    return Motion(frame.size, np.array(timestamps), times, shots, is_stable, is_measured, is_frozen, steps)


def _frozen(changes: np.ndarray) -> np.ndarray:
    """From the pixels that change in each frame. Traffic comes to rest slowly, and a picture freezes at once."""
    is_frozen = np.zeros(len(changes), bool)
    for run in true_runs(changes <= _STILL_PIXELS):
        # Two frames, since an encoder's key frame alone can change a still picture.
        is_frozen[run] = run.start > 1 and changes[run.start - 2 : run.start].min() >= _MOVING_PIXELS
    return is_frozen


def _shots(pieces: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pieces too short to be shots run together into one, which is not stable."""
    is_stable = np.zeros(len(pieces), bool)
    for run in runs(pieces):
        is_stable[run] = times[run.stop - 1] - times[run.start] >= min(_SHORTEST_SHOT, times[-1])
    return np.cumsum(np.diff(pieces * is_stable, prepend=-1) != 0) - 1, is_stable


@dataclass
class _Follower:
    steps: list[np.ndarray] = field(default_factory=list)
    begins_shot: list[bool] = field(default_factory=list)
    is_measured: list[bool] = field(default_factory=list)
    _key: "_Key | None" = None
    _pose: np.ndarray = field(default_factory=lambda: _IDENTITY)
    """From the last frame that was followed to the key frame."""
    _time: float = 0.0
    _waiting: list[_View] = field(default_factory=list)

    def add(self, view: _View) -> None:
        if self._key is None or len(self._key.features) < _LEAST_FEATURES:
            return self._begin(view)
        count = len(self._waiting) + 1
        if not (found := self._key.locate(view.grey, self._pose @ np.linalg.matrix_power(self.steps[-1], count))):
            self._waiting.append(view)
            if view.time - self._time > _BRIDGED_SECONDS:
                self._give_up()
            return
        pose, is_worn = found
        whole = np.linalg.solve(self._pose, pose)
        whole /= whole[2, 2]
        part = _IDENTITY + (whole - _IDENTITY) / count
        for _ in self._waiting:
            self._record(part, is_measured=False)
        self._record(np.linalg.solve(np.linalg.matrix_power(part, count - 1), whole))
        self._waiting, self._time = [], view.time
        self._key, self._pose = (_Key(view), _IDENTITY) if is_worn else (self._key, pose)

    def finish(self) -> None:
        while self._waiting:
            self._give_up()

    def _give_up(self) -> None:
        (first, *rest), self._waiting = self._waiting, []
        self._begin(first)
        for view in rest:
            self.add(view)

    def _begin(self, view: _View) -> None:
        self._key, self._pose, self._time = _Key(view), _IDENTITY, view.time
        self._record(_IDENTITY, begins_shot=True)

    def _record(self, step: np.ndarray, *, begins_shot: bool = False, is_measured: bool = True) -> None:
        self.steps.append(step)
        self.begins_shot.append(begins_shot)
        self.is_measured.append(is_measured)


class _Key:
    def __init__(self, view: _View) -> None:
        self._grey, self._size = view.grey, view.grey.shape[::-1]
        self._first_agreeing: float | None = None
        # Most come from beside the vehicles: roofs and trees stand above the road, and move faster than it does.
        free, beside = ~self._covering(view.boxes, 0.2, 4), self._covering(view.boxes, 0, 30)
        on_roads = self._corners(free & beside, _FEATURES_ON_ROADS)
        elsewhere = self._corners(free & ~beside, _FEATURES_ON_ROADS + _FEATURES_ELSEWHERE - len(on_roads))
        self.features = np.concatenate([on_roads, elsewhere])

    def locate(self, grey: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, bool] | None:
        """The homography from `grey` to this frame, and whether it is time for another key frame."""
        expected = mapped(np.linalg.inv(guess), self.features)
        features = self.features[((expected > 4) & (expected < np.array(self._size) - 5)).all(axis=1)]
        if len(features) < _LEAST_FEATURES:
            return None
        # Flow follows shifts alone, so the expected turn and climb are taken out first.
        warped = cv2.warpPerspective(grey, guess, self._size, borderMode=cv2.BORDER_REPLICATE)
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._grey, warped, features, features.copy(), winSize=(15, 15), maxLevel=3, criteria=(3, 12, 0.02)
        )
        if (is_found := status.ravel() == 1).sum() < _LEAST_FEATURES:
            return None
        correction, inliers = cv2.findHomography(moved[is_found], features[is_found], cv2.RANSAC, 0.8, maxIters=300)
        if correction is None or inliers.sum() < max(_LEAST_FEATURES, _LEAST_AGREEING * len(features)):
            return None
        pose, agreeing = correction @ guess, inliers.sum() / len(features)
        self._first_agreeing = self._first_agreeing or agreeing
        shift = np.linalg.norm(mapped(pose, features) - features, axis=1).max() / max(self._size)
        return pose / pose[2, 2], agreeing < _RENEW_AT_AGREEING * self._first_agreeing or shift > _RENEW_AT_SHIFT

    def _covering(self, boxes: np.ndarray, share: float, pixels: int) -> np.ndarray:
        mask = np.zeros_like(self._grey)
        margins = share * (boxes[:, 2:] - boxes[:, :2]) + pixels
        for x1, y1, x2, y2 in np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + margins]).clip(0, 1e4).astype(int):
            mask[y1:y2, x1:x2] = 255
        return mask

    def _corners(self, mask: np.ndarray, most: int) -> np.ndarray:
        found = cv2.goodFeaturesToTrack(self._grey, most, 0.005, max(self._size) / 50, mask=mask, blockSize=5)
        return np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)
