"""What ties a camera path to the car's front, and how the labels are to get from each such anchor to the next."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import polars as pl

from carview.angles import signed_difference, wrap
from carview.errors import InputError
from carview.walkaround.interpolation import ends_at_the_front, even_steps, unclear_way
from carview.walkaround.keys import Key
from carview.walkaround.path.table import CameraPath

KEY, CHAMPION, FIRST_FRAME = "key", "champion", "first_frame"
# `step` is in degrees to the next anchor, clockwise, and null if the way is unknown.
# `misfit` is how far the path misses that step, where it is too far for the path to be used.
ANCHORS = pl.Schema(
    {"frame": pl.Int32, **dict.fromkeys(("time", "angle", "uncertainty", "step", "misfit"), pl.Float64)}
)
# People pick a key to about 5°, and the path drifts by a share of the way.
_TOLERANCE_DEGREES, _TOLERANCE_SHARE = 12, 0.05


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
    places = path.table[[key.frame for key in keys]].to_dicts()
    if len(keys) == 1 and places[0]["piece"] is None:
        raise _lone_key(keys[0], path, video)
    end = path.table.row(-1, named=True)
    even = even_steps(keys, end["time"])
    ways = [_way(*pair, step, path) for pair, step in zip(pairwise(keys), even, strict=True)]
    doubts = _doubts(keys, places, ways)
    for (start, stop), way, ends in zip(pairwise(keys), ways, pairwise(places), strict=True):
        if way.step is None and (way.misfit or any(place["piece"] is None for place in ends)):
            raise unclear_way(start, stop, video, " ".join(doubts) if way.misfit else "")

    rows = [(key.frame, key.time, wrap(key.angle), 0.0) for key in keys]
    is_open_ended = places[-1]["piece"] is None and places[-1]["shot"] == end["shot"] and keys[-1].frame < end["frame"]
    if ways and is_open_ended and ends_at_the_front(keys, ways[-1].step):
        rows, ways = [*rows, (end["frame"], end["time"], 0.0, 0.0)], [*ways, _Way(45)]
    table = pl.DataFrame(
        [(*row, *way) for row, way in zip(rows, [*ways, _Way(None)], strict=True)], ANCHORS, orient="row"
    )
    return Anchors(table, {"anchor": KEY, "keys": len(keys), "waiting": None, "notices": doubts})


def _way(start: Key, stop: Key, even_step: float | None, path: CameraPath) -> _Way:
    between = path.table[start.frame : stop.frame + 1]
    first, last = between.row(0, named=True), between.row(-1, named=True)
    if first["piece"] is not None and first["piece"] == last["piece"]:
        on_path = last["travelled"] - first["travelled"]
        misfit = signed_difference(stop.angle - start.angle, on_path)
        return _Way(on_path + misfit) if _is_tolerable(misfit, on_path) else _Way(even_step, misfit)
    if even_step is None or first["shot"] != last["shot"]:
        return _Way(even_step)
    # The path is broken, but what there is of it must not go past the other key, or away from it.
    known = between.filter(pl.col("piece").is_in([first["piece"], last["piece"]])).group_by("piece")
    on_path = sum(known.agg(pl.col("travelled").last() - pl.col("travelled").first())["travelled"])
    misfit = sorted([0, even_step, on_path])[1] - on_path
    return _Way(even_step, None if _is_tolerable(misfit, even_step) else misfit)


def _is_tolerable(misfit: float, step: float) -> bool:
    return abs(misfit) <= _TOLERANCE_DEGREES + _TOLERANCE_SHARE * abs(step)


def _doubts(keys: list[Key], places: list[dict[str, Any]], ways: list[_Way]) -> list[str]:
    """One sentence or two for each key, or pair of keys, that the path contradicts."""
    contradicted = {position for position, way in enumerate(ways) if way.misfit}
    if not contradicted:
        return []
    if len(contradicted) > len(ways) / 2 and _fit_when_mirrored(keys, places):
        return ["The keys go round the other way than the camera does. Angles grow clockwise, seen from above."]
    doubts, explained = [], set[int]()
    for position, (key, place) in enumerate(zip(keys, places, strict=True)):
        # Where each other key on the same piece would put this one.
        opinions = [
            other.angle + place["travelled"] - there["travelled"]
            for other, there in zip(keys, places, strict=True)
            if other is not key and place["piece"] is not None and there["piece"] == place["piece"]
        ]
        usual = min(opinions, key=lambda one: sum(abs(signed_difference(one, o)) for o in opinions), default=0)
        support = sum(_is_tolerable(signed_difference(opinion, usual), 0) for opinion in opinions)
        sides = {position - 1, position} & contradicted
        if sides and support > max(1, len(opinions) / 2) and not _is_tolerable(signed_difference(key.angle, usual), 0):
            doubts.append(
                f"The key at frame {key.frame} says {key.angle:g}°, but the camera's path and the other keys put that "
                f"frame at {round(usual) % 360}°. Correct the key, or remove it."
            )
            explained |= sides
    for position in sorted(contradicted - explained):
        start, stop = keys[position : position + 2]
        doubts.append(
            f"The keys at frames {start.frame} ({start.angle:g}°) and {stop.frame} ({stop.angle:g}°) miss the camera's "
            f"path by {abs(ways[position].misfit or 0):.0f}°. Check both."
        )
    return doubts


def _fit_when_mirrored(keys: list[Key], places: list[dict[str, Any]]) -> bool:
    return len(keys) > 2 and all(
        here["piece"] is not None
        and here["piece"] == there["piece"]
        and _is_tolerable(
            signed_difference(start.angle - stop.angle, step := there["travelled"] - here["travelled"]), step
        )
        for (start, here), (stop, there) in pairwise(zip(keys, places, strict=True))
    )


def _lone_key(key: Key, path: CameraPath, video: str) -> InputError:
    if not path.summary["fault"]:
        first, last = path.orbit["frame"][[0, -1]]
        return key.row.error(
            f"this is the only key angle of {video}, and the camera's path is not known at frame {key.frame}. "
            f"Put a key on the orbit, which runs from frame {first} to {last}."
        )
    return key.row.error(f"this is the only key angle of {video}, and {path.summary['fault']}. Add at least one more.")


def no_orbit(path: CameraPath, video: str) -> InputError:
    """For a video without keys."""
    return InputError(
        f"{video}: it has no key angles, and {path.summary['fault']}. If it does go round a car, give it at least "
        "two rows in key_angles.csv, under the headers video, frame, angle."
    )
