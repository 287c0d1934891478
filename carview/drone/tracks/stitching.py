"""Joining the pieces of one vehicle's track, and finding the moments at which all tracks break."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from carview.drone.camera.geometry import as_complex
from carview.drone.tracks.sightings import Sightings

LONGEST_GAP = 3.0
_STANDING = 0.7
_END_SECONDS = 0.7
_LEAST_BOXES, _LEAST_SECONDS = 4, 0.25
_LEAST_BROKEN, _LEAST_BROKEN_SHARE = 3, 0.4


class Link(NamedTuple):
    cost: float
    earlier: int
    later: int


class _Ends(NamedTuple):
    """The first or the last moment of each piece. Places are complex, and a speed is NaN if the piece is too short."""

    times: np.ndarray
    places: np.ndarray
    velocities: np.ndarray
    sizes: np.ndarray
    is_exact: np.ndarray


def close_gaps(sightings: Sightings) -> Sightings:
    """Joins each piece that begins at the place that an earlier one was heading for."""
    if not (pieces := sightings.rows_by_track()):
        return sightings
    starts, ends = _ends(sightings, pieces), _ends(sightings, [rows[::-1] for rows in pieces])
    return stitch(sightings, pieces, [link for piece in range(len(pieces)) for link in _links(piece, ends, starts)])


def stitch(sightings: Sightings, pieces: list[np.ndarray], links: list[Link]) -> Sightings:
    """Joins the cheapest links. Tracks are numbered anew from 1, and those too short to be a vehicle are 0."""
    following: dict[int, int] = {}
    followers: set[int] = set()
    for _, earlier, later in sorted(links):
        if earlier not in following and later not in followers:
            following[earlier] = later
            followers.add(later)
    tracks, count = np.zeros(len(sightings), np.int32), 0
    for first in (piece for piece in range(len(pieces)) if piece not in followers):
        chain = [first]
        while chain[-1] in following:
            chain.append(following[chain[-1]])
        rows = np.concatenate([pieces[piece] for piece in chain])
        if len(rows) >= _LEAST_BOXES and np.ptp(sightings.times[rows]) >= _LEAST_SECONDS:
            tracks[rows] = (count := count + 1)
    return replace(sightings, tracks=tracks)


def _ends(sightings: Sightings, pieces: list[np.ndarray]) -> _Ends:
    """Of the first row of each."""
    velocities = np.full(len(pieces), np.nan, complex)
    for position, rows in enumerate(pieces):
        # A box that the edge cuts moves at half its vehicle's speed, so it tells only where no whole one is near.
        exact = rows[sightings.is_exact[rows] & (np.abs(sightings.times[rows] - sightings.times[rows[0]]) < 2)]
        rows = exact if len(exact) >= _LEAST_BOXES else rows
        rows = rows[np.abs(sightings.times[rows] - sightings.times[rows[0]]) <= _END_SECONDS]
        if len(rows) >= _LEAST_BOXES:
            times = sightings.times[rows] - sightings.times[rows].mean()
            velocities[position] = times @ as_complex(sightings.places[rows]) / (times @ times)
    end = sightings[np.array([rows[0] for rows in pieces])]
    return _Ends(end.times, as_complex(end.places), velocities, end.sizes, end.is_exact)


def _links(piece: int, ends: _Ends, starts: _Ends) -> list[Link]:
    time, place, velocity, size, is_exact = (values[piece] for values in ends)
    later = np.arange(*starts.times.searchsorted([time, time + LONGEST_GAP], "right"))
    gaps, own = starts.times[later] - time, starts.velocities[later]
    before, after = np.where(np.isnan(velocity), own, velocity), np.where(np.isnan(own), velocity, own)
    stands = np.maximum(np.abs(before), np.abs(after)) < _STANDING
    # The mean of both speeds is exact under an even acceleration.
    mean = np.where(stands, 0, (before + after) / 2)
    miss = (starts.places[later] - place - mean * gaps) * np.exp(-1j * np.angle(mean))
    are_exact = is_exact & starts.is_exact[later]
    slack, drift = np.maximum(size, starts.sizes[later]) * np.where(are_exact, 0.45, 0.7), np.where(stands, 0, gaps)
    cost = np.hypot(miss.real / (slack + 1.5 * drift), miss.imag / (slack + 0.3 * drift))
    fits = (cost < 1) & (np.abs(before - after) < 4 + 3 * gaps)
    fits &= ~are_exact | (np.abs(np.log(starts.sizes[later] / size)) < 0.5)
    # Nearer in time comes first, so that no piece between two others is skipped.
    return [Link(each, piece, int(other)) for each, other in zip((cost / 4 + gaps)[fits], later[fits], strict=True)]


def find_jumps(sightings: Sightings) -> list[int]:
    """Frames at which most of the moving vehicles are replaced: a cut that left the ground where it was."""
    pieces = [rows for rows in sightings.rows_by_track() if np.ptp(sightings.places[rows], axis=0).max() > 3]
    if not pieces:
        return []
    firsts, lasts = (sightings[np.array([rows[end] for rows in pieces])] for end in (0, -1))
    begun, ended = np.sort(firsts.times[firsts.is_exact]), np.sort(lasts.times[lasts.is_exact])
    moments, window = np.unique(begun), 0.25
    new = begun.searchsorted(moments + window) - begun.searchsorted(moments)
    gone = ended.searchsorted(moments) - ended.searchsorted(moments - window)
    moving = np.sort(firsts.times).searchsorted(moments) - np.sort(lasts.times).searchsorted(moments - window)
    is_jump = np.minimum(new, gone) >= np.maximum(_LEAST_BROKEN, _LEAST_BROKEN_SHARE * moving)
    jumps = moments[is_jump][np.diff(moments[is_jump], prepend=-np.inf) > 2 * window]
    return [int(frame) for frame in sightings.frames[sightings.times.searchsorted(jumps)]]
