"""Following one box from frame to frame by how it looks, with a margin for how far it may have strayed."""

import math

import cv2
import numpy as np

from carview.detection.boxes import Box

_SMALLEST_PATCH, _LARGEST_PATCH = 12, 56
# In pixels of the patch: first round where its speed would take it, then as far as a jolt might.
_NEAR, _FAR = 12, 90
_STRAY_COST = 0.25
# Correlations with the stored patch.
_UNCHANGED, _RECOGNISED, _RECOGNISED_FAR = 0.9, 0.55, 0.7
_MOST_WEAR = 2.5
# Slack is counted in the box's heights, of this many pixels at the most.
_SLACK_PER_WEAR, _LARGEST_UNIT = 0.45, 18
_LONGEST_UNSEEN_SECONDS = 0.5
_MOST_UNSEEN_FRAMES = 15


class Follower:
    """It gives up by how much the look has changed and not by time, so a pause or a slow walk cannot outlast it.

    That carries a plate's mask on past the angle at which the plate turns away, along with the bumper beside it.
    """

    def __init__(self, grey: np.ndarray, box: Box, patch: Box, velocity: np.ndarray) -> None:
        """`patch` is the region that is followed, which moves as the box does."""
        self.box, self._offset = box, np.subtract(patch.centre, box.centre)
        self.velocity = velocity
        """Pixels a frame."""
        self.wear = 0.0
        """The correlation lost, summed over each time that the patch was taken anew."""
        self._unseen_frames, self._unseen_seconds = 0, 0.0
        self._bounds = np.array(grey.shape[::-1])
        size = np.minimum(np.maximum([patch.width, patch.height], _SMALLEST_PATCH), self._bounds / 2)
        self._shrink = math.ceil(size.max() / _LARGEST_PATCH)
        self._size = np.ceil(size / self._shrink).astype(int)
        self._centre: np.ndarray
        self._grey: np.ndarray
        self._take_patch(grey)

    @property
    def slack(self) -> float:
        """Pixels by which the thing may lie outside `box`."""
        unit = min(max(self.box.height, 6), _LARGEST_UNIT)
        return unit * (_SLACK_PER_WEAR * self.wear + self._unseen_seconds) + self._unseen_frames * (1 + self._speed / 4)

    @property
    def is_lost(self) -> bool:
        is_long_unseen = self._unseen_seconds > _LONGEST_UNSEEN_SECONDS or self._unseen_frames > _MOST_UNSEEN_FRAMES
        nearby = self.box.widened(*[2 * max(self.box.height, _LARGEST_UNIT)] * 2)
        return self.wear > _MOST_WEAR or is_long_unseen or not nearby.clipped(tuple(self._bounds)).area

    def step(self, grey: np.ndarray, seconds: float) -> None:
        """Move to the next frame, which is this many seconds away in either direction."""
        if (
            not self._unseen_frames
            and (self._inside(self._centre + self.velocity) != self._centre + self.velocity).any()
        ):
            self._take_patch(self._grey)
        shift, likeness = self._match(grey, _NEAR)
        if likeness < _RECOGNISED_FAR and (far := self._match(grey, _FAR))[1] >= max(_RECOGNISED_FAR, likeness + 0.1):
            shift, likeness = far
        if likeness < _RECOGNISED:
            self._move(self.velocity)
            self._unseen_frames += 1
            self._unseen_seconds += seconds
            return
        self._move(self.velocity + shift)
        self.velocity = self.velocity + shift / (2 + self._unseen_frames)
        self._unseen_frames, self._unseen_seconds, self._grey = 0, 0.0, grey
        if likeness < _UNCHANGED:
            self.wear += 1 - likeness
            self._take_patch(grey)

    @property
    def _speed(self) -> float:
        return math.hypot(*self.velocity)

    def _move(self, shift: np.ndarray) -> None:
        self.box, self._centre = self.box.moved(*shift.tolist()), self._centre + shift

    def _take_patch(self, grey: np.ndarray) -> None:
        # Of what lies just inside, where the box is leaving the picture.
        ahead = 3 * self.velocity
        self._centre = self._inside(self._inside(self.box.centre + self._offset + ahead) - ahead)
        self._grey, self._patch = grey, self._cut(grey, self._centre, self._size)

    def _inside(self, centre: np.ndarray) -> np.ndarray:
        half = self._size * self._shrink / 2
        inside: np.ndarray = np.clip(centre, half, self._bounds - half)
        return inside

    def _match(self, grey: np.ndarray, reach: int) -> tuple[np.ndarray, float]:
        """How far from its expected place the patch fits best, and how well."""
        reach = max(_NEAR, reach // self._shrink)
        window = self._cut(grey, self._centre + self.velocity, self._size + 2 * reach)
        likeness = cv2.matchTemplate(window, self._patch, cv2.TM_CCOEFF_NORMED)
        costs = _STRAY_COST * (np.arange(-reach, reach + 1, dtype=np.float32) / reach) ** 2
        row, column = np.unravel_index((likeness - costs - costs[:, None]).argmax(), likeness.shape)
        return (np.array([column, row]) - reach) * self._shrink, float(likeness[row, column])

    def _cut(self, grey: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
        pixels = cv2.getRectSubPix(grey, (size * self._shrink).tolist(), (centre - 0.5).tolist())
        return cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA)
