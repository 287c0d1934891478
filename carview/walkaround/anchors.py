"""What ties a camera path to the car's front, and how the labels are to get from each such anchor to the next."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from carview.angles import signed_difference, wrap
from carview.errors import InputError
from carview.walkaround.doubts import doubts, tolerance
from carview.walkaround.interpolation import ends_at_the_front, even_steps, unclear_way
from carview.walkaround.keys import Key
from carview.walkaround.path.table import CameraPath

KEY, CHAMPION, FIRST_FRAME = "key", "champion", "first_frame"
# `step` is in degrees to the next anchor, clockwise, and null if the way is unknown.
# `misfit` is how far the path misses that step, where it is too far for the path to be used.
ANCHORS = pl.Schema(
    {"frame": pl.Int32, **dict.fromkeys(("time", "angle", "uncertainty", "step", "misfit"), pl.Float64)}
)
_Row = tuple[int, float, float, float]
# Up to this, a path that misses a key still shows which way round the camera went to it, and how often.
_CLEAREST_MISFIT = 60
_LONGEST_REACH_SECONDS = 1


@dataclass(frozen=True)
class Anchors:
    table: pl.DataFrame
    summary: dict[str, Any]
    """`anchor` says who gave them. `waiting` is why the video stays out of the dataset, if it does."""

    @classmethod
    def proposed(cls, path: CameraPath, frame: int, angle: float, uncertainty: float, **summary: Any) -> Self:
        row = frame, path.table["time"][frame], angle, uncertainty, None, None
        return cls(pl.DataFrame([row], ANCHORS, orient="row"), {"keys": 0, "waiting": None, "notices": [], **summary})


class _Way(NamedTuple):
    step: float | None
    misfit: float | None = None


def anchor_keys(keys: list[Key], path: CameraPath, video: str) -> Anchors:
    """A key's frame always gets the key's angle. Between two keys the path leads, unless it contradicts them."""
    places, end = path.table[[key.frame for key in keys]].to_dicts(), path.table.row(-1, named=True)
    ways = [_way(*pair, step, path) for pair, step in zip(pairwise(keys), even_steps(keys, end["time"]), strict=True)]
    notices = doubts(keys, path, [way.misfit for way in ways])
    for (start, stop), way, ends in zip(pairwise(keys), ways, pairwise(places), strict=True):
        if way.step is None and (way.misfit or any(place["piece"] is None for place in ends)):
            raise unclear_way(start, stop, video, " ".join(notices) if way.misfit else "")

    rows = [(key.frame, key.time, wrap(key.angle), 0.0) for key in keys]
    if places[-1]["piece"] is None:
        if len(keys) == 1:
            rows, ways = _reaching_the_orbit(keys[0], path, video)
        elif (
            places[-1]["shot"] == end["shot"]
            and keys[-1].frame < end["frame"]
            and ends_at_the_front(keys, ways[-1].step)
        ):
            rows, ways = [*rows, (end["frame"], end["time"], 0.0, 0.0)], [*ways, _Way(45)]
    table = [(*row, *way) for row, way in zip(rows, [*ways, _Way(None)], strict=True)]
    summary = {"anchor": KEY, "keys": len(keys), "waiting": None, "notices": notices}
    return Anchors(pl.DataFrame(table, ANCHORS, orient="row"), summary)


def _way(start: Key, stop: Key, even_step: float | None, path: CameraPath) -> _Way:
    between = path.table[start.frame : stop.frame + 1]
    first, last = between.row(0, named=True), between.row(-1, named=True)
    if first["piece"] is not None and first["piece"] == last["piece"]:
        expected, leeway = last["travelled"] - first["travelled"], 0.0
    elif first["shot"] != last["shot"]:
        # After a cut, the camera may be anywhere.
        return _Way(even_step)
    else:
        steps = path.steps(start.frame, stop.frame)
        on_path, share = np.nansum(steps), np.average(~np.isnan(steps), weights=np.diff(between["time"]))
        if share < 0.5:
            # Too little to tell the way by, but it must not go past the other key, or away from it.
            misfit = 0 if even_step is None else sorted([0, even_step, on_path])[1] - on_path
            return _Way(even_step, misfit if abs(misfit) > tolerance(on_path) else None)
        # Where the path is broken, the walker may have stopped or hurried.
        expected, leeway = on_path / share, 2 * abs(on_path / share - on_path)
    misfit = signed_difference(stop.angle - start.angle, expected)
    if abs(misfit) <= tolerance(expected) + leeway:
        return _Way(expected + misfit)
    if abs(misfit) <= _CLEAREST_MISFIT:
        return _Way(expected + misfit, misfit)
    # The keys alone decide, unless they would go a whole lap more or less than the camera did, either way round.
    is_clear = even_step is not None and abs(abs(even_step) - abs(expected)) <= 180
    return _Way(even_step if is_clear else None, misfit)


def _reaching_the_orbit(key: Key, path: CameraPath, video: str) -> tuple[list[_Row], list[_Way]]:
    """For an only key just off the path, as on the first frame of a fade-in: it and the nearest frame of the orbit."""
    if fault := path.summary["fault"]:
        raise key.row.error(f"this is the only key angle of {video}, and {fault}. Add at least one more.")
    near = path.orbit.sort((pl.col("time") - key.time).abs()).head(4)
    reached = near.row(0, named=True)
    if (
        abs(seconds := reached["time"] - key.time) > _LONGEST_REACH_SECONDS
        or reached["shot"] != path.table["shot"][key.frame]
    ):
        first, last = path.orbit["frame"][[0, -1]]
        raise key.row.error(
            f"this is the only key angle of {video}, and the camera's path is not known at frame {key.frame}. "
            f"Put a key on the orbit, which runs from frame {first} to {last}."
        )
    step = float(np.polyfit(near["time"], near["travelled"], 1)[0] * seconds)
    rows = [
        (key.frame, key.time, wrap(key.angle), 0.0),
        (reached["frame"], reached["time"], wrap(key.angle + step), abs(step)),
    ]
    return sorted(rows), [_Way(step * np.sign(seconds))]


def no_orbit(path: CameraPath, video: str) -> InputError:
    """For a video without keys."""
    return InputError(
        f"{video}: it has no key angles, and {path.summary['fault']}. If it does go round a car, give it at least "
        "two rows in key_angles.csv, under the headers video, frame, angle."
    )
