"""What a frame shows that the one before it did not, once motion is allowed for."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from carview.detection.boxes import Box

_SIDE = 480
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# About the smallest plate that can be read in a 1080p frame.
_SPOT = 9, 3
_LEAST_GREY_LEVELS = 24
_LEAST_WEIGHT = 16 * _LEAST_GREY_LEVELS**2
_MOST_SPOTS = 3
_REMEMBERED_FRAMES = 30
_JOINED = np.ones((7, 7), np.uint8)
_RESTLESS_REACH = np.ones((9, 15), np.uint8)
# The flow needs a few pyramid levels.
_SMALLEST_SIDE = 32


class Change(NamedTuple):
    share: float
    """Of the picture that is new."""
    parallax: float
    """How far near and far things have slid past each other, in longer sides. A turn of the camera adds none."""
    spots: list[Box]
    """Where, in the pixels of the frame given, the most striking first."""


_ALL_NEW = Change(1, 0, [])


class ChangeFinder:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._before: np.ndarray | None = None
        self._restless: np.ndarray | None = None
        self._heaviest = deque([0.0] * _REMEMBERED_FRAMES, _REMEMBERED_FRAMES)

    def compare(self, grey: np.ndarray) -> Change:
        """With the frame that was last given."""
        scale = min(1, _SIDE / max(grey.shape))
        if min(grey.shape) * scale < _SMALLEST_SIDE:
            return _ALL_NEW
        before, now = self._before, cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._before = now
        if before is None:
            return _ALL_NEW
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        expected = cv2.remap(
            before, flow, None, cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE
        )
        # Against the neighbours' range, so that an edge which is a pixel off is not new.
        lighter = cv2.subtract(now, cv2.dilate(expected, _NEIGHBOURS))
        darker = cv2.subtract(cv2.erode(expected, _NEIGHBOURS), now)
        excess = cv2.blur(cv2.max(lighter, darker), _SPOT)
        is_new = (excess >= _LEAST_GREY_LEVELS).view(np.uint8)
        share = np.count_nonzero(is_new) / is_new.size
        # Leaves, railings and the picture's edges defeat the flow in every frame, and would use up every look.
        restless, self._restless = self._restless, cv2.dilate(is_new, _RESTLESS_REACH)
        count, parts, bounds, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(is_new, cv2.MORPH_CLOSE, _JOINED))
        at = np.flatnonzero(is_new.view(bool))
        fresh = excess.flat[at] * (1 if restless is None else 1 - restless.flat[at])
        weights = np.bincount(parts.flat[at], np.square(fresh, dtype=float), count)
        # In busy footage a spot must also outweigh what nearly every frame has anyway.
        least = max(_LEAST_WEIGHT, np.quantile(self._heaviest, 0.3))
        self._heaviest.append(weights.max())
        heaviest = [part for part in np.argsort(-weights)[:_MOST_SPOTS] if weights[part] >= least]
        spots = [Box(x, y, x + width, y + height) for x, y, width, height, _ in bounds[heaviest].tolist()]
        parallax = float(np.hypot(*np.diff(np.quantile(flow[::8, ::8], [0.1, 0.9], axis=(0, 1)), axis=0)[0]))
        return Change(share, parallax / max(now.shape), [spot.scaled(1 / scale) for spot in spots])
