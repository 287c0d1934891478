"""One pass through a video that finds what must be masked in each of its frames."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from carview.detection.boxes import Box, Detection
from carview.media.video import Frame, of_one_size
from carview.privacy.change import Change, ChangeFinder
from carview.privacy.search import Search, merged
from carview.privacy.tracker import Moment, Tracker
from carview.privacy.zones import bumpers

_TRACKING_SIDE = 960
# The most frames and seconds from one look to the next. Times fall just short, so that rounding costs no frame.
_THOROUGH_EVERY = 15, 0.49
_GLANCE_EVERY = 5, 0.12
# After a cut or a jolt, tracking has nothing to go by.
_NEW_VIEW = 0.04


def survey(
    frames: Iterable[Frame],
    name: str,
    search: Search,
    find_scene: Callable[[int, Frame], list[Detection]],
    known_vehicles: Callable[[int], list[Box]] = lambda number: [],
) -> pl.DataFrame:
    """`TRACKS` for every frame. `find_scene` is asked, by frame number, for the first, the last and some between."""
    tracker, thorough, glanced = Tracker(search.settings.clear_confidence), (0, 0.0), (0, 0.0)
    in_detail = False

    def is_due(last: tuple[int, float], every: tuple[int, float]) -> bool:
        return now.frame - last[0] >= every[0] or now.time - last[1] >= every[1]

    for step, following in pairwise(chain(_steps(frames, name), [None])):
        assert step is not None
        frame, now, change, scale = step
        found, search = [], replace(search, vehicles=known_vehicles(now.frame))
        is_new_view = change.share >= _NEW_VIEW or following is None
        if is_new_view or is_due(thorough, _THOROUGH_EVERY):
            # The look at the whole picture in detail costs as much as all the others, so it comes every other time.
            in_detail = is_new_view or not in_detail
            found = search.thorough(frame.picture, scene := find_scene(now.frame, frame), in_detail=in_detail)
            found += bumpers(scene, frame.picture.size) if search.settings.mask_bumpers else []
            thorough = glanced = now.frame, now.time
        else:
            if is_due(glanced, _GLANCE_EVERY):
                found, glanced = search.glance(frame.picture), (now.frame, now.time)
            if change.spots:
                found += search.peek(frame.picture, [spot.scaled(scale) for spot in change.spots])
        tracker.add(now._replace(found=_shrunk(merged(found), scale)))
    return tracker.table(scale)


def carry(frames: Iterable[Frame], name: str, drawn: list[tuple[int, Detection]]) -> pl.DataFrame:
    """`TRACKS` for boxes that a person has drawn, each with its timestamp."""
    tracker = Tracker(sure_score=1, is_trusted=True)
    for frame, now, _, scale in _steps(frames, name):
        found = [each for timestamp, each in drawn if timestamp == frame.timestamp]
        tracker.add(now._replace(found=_shrunk(found, scale)))
    return tracker.table(scale)


def _steps(frames: Iterable[Frame], name: str) -> Iterator[tuple[Frame, Moment, Change, float]]:
    """Each frame as the tracker takes it, with what is new in it and how many times larger it is than its grey copy."""
    changes, time, parallax = ChangeFinder(), -math.inf, 0.0
    for number, frame in enumerate(of_one_size(frames, name)):
        side = min(_TRACKING_SIDE, frame.longer_side)
        change = changes.compare(grey := frame.grey(side))
        # AVI's timestamps can run backwards.
        time, parallax = max(time, frame.seconds), parallax + change.parallax
        yield frame, Moment(number, time, parallax, grey, []), change, frame.longer_side / side


def _shrunk(found: list[Detection], scale: float) -> list[Detection]:
    return [each._replace(box=each.box.scaled(1 / scale)) for each in found]
