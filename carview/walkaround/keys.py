"""Key angles placed on a video's frames, with the way that the camera went between them."""

from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl

from carview.angles import signed_difference, wrap
from carview.errors import InputError
from carview.storage.tables import Row
from carview.walkaround.label_tables import TypedKey

# `travelled` is the angle without wrapping: it passes 360 on a clockwise walk, and 0 on a counter-clockwise one.
KEYS = pl.Schema({"frame": pl.Int32, "time": pl.Float64, "angle": pl.Float64, "travelled": pl.Float64})

# A walker's pace stays within this factor of their usual one.
_PACE_FACTOR = 2
# Under the 45° between the paper's keys, so that two swapped keys do not pass for a step back.
_LONGEST_STEP_BACK = 40
_FASTEST_DEGREES_PER_SECOND = 60
_MOST_DEGREES_IN_A_VIDEO = 450


class _Key(NamedTuple):
    row: Row
    frame: int
    time: float
    angle: float


def starts_at_front(time: float, angle: float) -> bool:
    """Whether a first key follows the paper's protocol."""
    return time <= 1 and wrap(angle) == 0


def place_keys(typed: list[TypedKey], frames: pl.DataFrame, video: str) -> pl.DataFrame:
    times = frames["time"].to_numpy()
    by_frame: dict[int, _Key] = {}
    for key in typed:
        frame = _frame_of(key, times, video)
        earlier = by_frame.setdefault(frame, _Key(key.row, frame, float(times[frame]), key.angle))
        if wrap(earlier.angle) != wrap(key.angle):
            raise key.row.error(
                f"frame {frame} of {video} is {key.angle:g}° here and {earlier.angle:g}° on line {earlier.row.line}. "
                "Remove one of the rows."
            )
    keys = sorted(by_frame.values(), key=lambda key: key.frame)
    if len(keys) == 1:
        raise keys[0].row.error(f"this is the only key angle of {video}. Add at least one more.")
    steps = [_only_step(keys[0], keys[1], float(times[-1]), video)] if len(keys) == 2 else _steps(keys, video)
    travelled = accumulate(steps, initial=wrap(keys[0].angle))
    rows = [(key.frame, key.time, wrap(key.angle), degrees) for key, degrees in zip(keys, travelled, strict=True)]
    return pl.DataFrame(rows, schema=KEYS, orient="row")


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


def _only_step(first: _Key, last: _Key, duration: float, video: str) -> float:
    """Two keys show no direction. Take the short way, but only if nobody could have gone the long one."""
    if starts_at_front(first.time, first.angle) and last.time > duration / 2 and 315 <= last.angle <= 360:
        return last.angle
    step = signed_difference(last.angle, first.angle)
    long_pace = (360 - abs(step)) / (last.time - first.time)
    if step == -180 or long_pace <= min(_FASTEST_DEGREES_PER_SECOND, _MOST_DEGREES_IN_A_VIDEO / duration):
        raise _ambiguous(first, last, video)
    return step


def _steps(keys: list[_Key], video: str) -> list[float]:
    """Degrees from each key to the next. Steps under half a lap show the walk's direction and pace for the others."""
    pairs = list(pairwise(keys))
    short = [signed_difference(end.angle, start.angle) for start, end in pairs]
    seconds = [end.time - start.time for start, end in pairs]
    clear = sorted((duration, step) for duration, step in zip(seconds, short, strict=True) if step not in (0, -180))
    if not clear:
        raise _ambiguous(*pairs[0], video)
    # In a tie the quickest step decides, as the least likely to have gone the long way.
    direction = int(np.sign(sum(np.sign(step) for _, step in clear) or clear[0][1]))
    pace = median(abs(step) / duration for duration, step in clear if step * direction > 0)

    steps = []
    for (start, end), step, duration in zip(pairs, short, seconds, strict=True):
        onwards, expected = wrap(step * direction) or 360, pace * duration
        may_be_onwards = onwards <= 180 or expected / _PACE_FACTOR <= onwards <= expected * _PACE_FACTOR
        may_be_stop_or_step_back = 360 - onwards <= min(_LONGEST_STEP_BACK, expected * _PACE_FACTOR)
        if may_be_onwards == may_be_stop_or_step_back:
            raise _ambiguous(start, end, video)
        steps.append(onwards * direction if may_be_onwards else step)
    return steps


def _ambiguous(start: _Key, end: _Key, video: str) -> InputError:
    return end.row.error(
        f"it is unclear which way round {video} goes from {start.angle:g}° (line {start.row.line}) "
        f"to {end.angle:g}°. Check both angles, or add a key between them."
    )
