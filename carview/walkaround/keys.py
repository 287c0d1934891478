"""Key angles placed on a video's frames."""

from typing import NamedTuple

import numpy as np

from carview.angles import wrap
from carview.storage.tables import Row
from carview.walkaround.label_tables import TypedKey


class Key(NamedTuple):
    row: Row
    frame: int
    time: float
    angle: float
    """As typed, since 360 says more than 0 about the way there."""


def place_keys(typed: list[TypedKey], times: np.ndarray, video: str) -> list[Key]:
    """In order of time, and each frame once."""
    by_frame: dict[int, Key] = {}
    for key in typed:
        frame = _frame_of(key, times, video)
        earlier = by_frame.setdefault(frame, Key(key.row, frame, float(times[frame]), key.angle))
        if wrap(earlier.angle) != wrap(key.angle):
            raise key.row.error(
                f"frame {frame} of {video} is {key.angle:g}° here and {earlier.angle:g}° on line {earlier.row.line}. "
                "Remove one of the rows."
            )
    return sorted(by_frame.values(), key=lambda key: key.frame)


def _frame_of(key: TypedKey, times: np.ndarray, video: str) -> int:
    frame_length = float(times[-1] - times[-2]) if len(times) > 1 else 0
    if key.frame is not None and not 0 <= key.frame < len(times):
        place = "before the start" if key.frame < 0 else "past the end"
        raise key.row.error(
            f"frame {key.frame} is {place} of {video} ({len(times):,} frames, counted from 0). Correct it."
        )
    # Players round the length that they show, and people copy that.
    if key.time is not None and not 0 <= key.time <= times[-1] + frame_length + 0.05:
        place = "before the start" if key.time < 0 else "past the end"
        raise key.row.error(
            f"time {key.time:g} s is {place} of {video} ({times[-1] + frame_length:.2f} s). Correct it."
        )
    if key.frame is None:
        return int(np.abs(times - key.time).argmin())
    if key.time is not None and abs(times[key.frame] - key.time) > max(1, frame_length):
        raise key.row.error(
            f"frame {key.frame} of {video} is at {times[key.frame]:.2f} s, not at {key.time:g} s. Keep one of the two."
        )
    return key.frame
