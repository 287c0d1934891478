"""The paper's way from key to key, which knows the keys alone and assumes an even pace."""

from itertools import pairwise
from statistics import median

import numpy as np

from carview.angles import signed_difference, wrap
from carview.errors import InputError
from carview.walkaround.keys import Key

# A walker's pace stays within this factor of their usual one.
_PACE_FACTOR = 2
# Under the 45° between the paper's keys, so that two swapped keys do not pass for a step back.
_LONGEST_STEP_BACK = 40
_FASTEST_DEGREES_PER_SECOND = 60
_MOST_DEGREES_IN_A_VIDEO = 450


def even_steps(keys: list[Key], duration: float) -> list[float | None]:
    """Degrees from each key to the next, clockwise, or None where the keys do not show which way round."""
    return [_only_step(keys[0], keys[1], duration)] if len(keys) == 2 else _steps(keys)


def ends_at_the_front(keys: list[Key], last_step: float | None) -> bool:
    """The paper's walks end where they began, so its annotators mark no ninth key."""
    return _starts_at_front(keys[0]) and wrap(keys[-1].angle) == 315 and (last_step or 0) > 0


def unclear_way(start: Key, end: Key, video: str, more: str = "") -> InputError:
    return end.row.error(
        f"it is unclear which way round {video} goes from {start.angle:g}° (line {start.row.line}) "
        f"to {end.angle:g}°. {more or 'Check both angles, or add a key between them.'}"
    )


def _starts_at_front(key: Key) -> bool:
    return key.time <= 1 and wrap(key.angle) == 0


def _only_step(first: Key, last: Key, duration: float) -> float | None:
    """Two keys show no direction. Take the short way, but only if nobody could have gone the long one."""
    if _starts_at_front(first) and last.time > duration / 2 and 315 <= last.angle <= 360:
        return last.angle
    step = signed_difference(last.angle, first.angle)
    long_pace = (360 - abs(step)) / (last.time - first.time)
    could_be_long = long_pace <= min(_FASTEST_DEGREES_PER_SECOND, _MOST_DEGREES_IN_A_VIDEO / duration)
    return None if step == -180 or could_be_long else step


def _steps(keys: list[Key]) -> list[float | None]:
    """Steps under half a lap show the walk's direction and pace for the others."""
    short = [signed_difference(end.angle, start.angle) for start, end in pairwise(keys)]
    seconds = [end.time - start.time for start, end in pairwise(keys)]
    clear = sorted((duration, step) for duration, step in zip(seconds, short, strict=True) if step not in (0, -180))
    if not clear:
        return [None] * len(short)
    # In a tie the quickest step decides, as the least likely to have gone the long way.
    direction = int(np.sign(sum(np.sign(step) for _, step in clear) or clear[0][1]))
    pace = median(abs(step) / duration for duration, step in clear if step * direction > 0)

    steps: list[float | None] = []
    for step, duration in zip(short, seconds, strict=True):
        onwards, expected = wrap(step * direction) or 360, pace * duration
        may_be_onwards = onwards <= 180 or expected / _PACE_FACTOR <= onwards <= expected * _PACE_FACTOR
        may_be_stop_or_step_back = 360 - onwards <= min(_LONGEST_STEP_BACK, expected * _PACE_FACTOR)
        is_clear = may_be_onwards != may_be_stop_or_step_back
        steps.append((onwards * direction if may_be_onwards else step) if is_clear else None)
    return steps
