"""Which boxes belong to one vehicle, from one look to the next."""

from dataclasses import replace

import numpy as np

from carview.drone.camera.geometry import as_complex
from carview.drone.smoothing import runs
from carview.drone.tracks.sightings import Sightings

_SURE_SCORE = 0.35
# ByteTrack costs more than all else, and gains nothing from shorter steps than these.
_SHORTEST_STEP = 1 / 16
_NEAR = 0.5


def associate(sightings: Sightings) -> Sightings:
    """With `tracks` filled in. A box that joins no track has 0."""
    if len(looks := list(runs(sightings.frames))) < 2:
        return sightings
    times = sightings.times[[look.start for look in looks]]
    stride = int(np.ceil(_SHORTEST_STEP / np.median(np.diff(times))))
    # By the clock, so that a frame with no box does not shift the rhythm.
    ticks = (times / np.median(np.diff(times)) + 0.5) // stride
    is_tracked = np.diff(ticks, prepend=-1) > 0 if stride > 1 else np.ones(len(looks), bool)
    tracked = _byte_track(sightings, [look for look, chosen in zip(looks, is_tracked, strict=True) if chosen])
    _join_between(tracked, [look for look, chosen in zip(looks, is_tracked, strict=True) if not chosen])
    return tracked


def _byte_track(sightings: Sightings, looks: list[slice]) -> Sightings:
    from carview.detection.yolo.byte_track import GroundTracker

    gaps = np.diff(sightings.times[[look.start for look in looks]], prepend=0)
    step = float(np.median(gaps[1:])) if len(looks) > 1 else _SHORTEST_STEP
    # Files differ in what they call a high score.
    tracker = GroundTracker(step, min(_SURE_SCORE, float(np.quantile(sightings.scores, 0.9))))
    tracks, nothing = np.zeros(len(sightings), np.int32), np.empty(0)
    for look, gap in zip(looks, gaps, strict=True):
        # The tracker counts steps, not seconds. After this many, it has let go of every track.
        for _ in range(min(round(gap / step) - 1, tracker.max_frames_lost + 2)):
            tracker.identify(np.empty((0, 2)), nothing, nothing)
        tracks[look] = tracker.identify(sightings.places[look], sightings.sizes[look], sightings.scores[look])
    return replace(sightings, tracks=tracks)


def _join_between(sightings: Sightings, looks: list[slice]) -> None:
    """Gives each box of these looks to the track that passes through it."""
    from scipy.optimize import linear_sum_assignment

    if not looks or not (pieces := [rows for rows in sightings.rows_by_track() if len(rows) > 1]):
        return
    moments, expected = sightings.times[[look.start for look in looks]], []
    for rows in pieces:
        times, places = sightings.times[rows], as_complex(sightings.places[rows])
        # A little past each end, where the vehicle comes into view and leaves it.
        speed, reach = (places[-1] - places[0]) / (times[-1] - times[0]), 2 * _SHORTEST_STEP
        times = np.array([times[0] - reach, *times, times[-1] + reach])
        places = np.array([places[0] - speed * reach, *places, places[-1] + speed * reach])
        own = np.arange(*moments.searchsorted(times[[0, -1]]), dtype=np.int32)
        where = np.interp(moments[own], times, places).astype(np.complex64)
        expected.append((own, where, np.full(len(own), sightings.tracks[rows[0]])))
    numbers, places, tracks = map(np.concatenate, zip(*expected, strict=True))
    order = np.argsort(numbers, kind="stable")
    for run in runs(numbers[order]):
        look, passing = looks[numbers[order[run.start]]], order[run]
        misses = np.abs(as_complex(sightings.places[look])[:, None] - places[passing]) / sightings.sizes[look, None]
        boxes, chosen = linear_sum_assignment(np.minimum(misses, _NEAR))
        sightings.tracks[look][boxes] = tracks[passing][chosen] * (misses[boxes, chosen] < _NEAR)
