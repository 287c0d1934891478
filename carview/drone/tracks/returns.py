"""Knowing a vehicle again: a flying drone overtakes those that left its view, and is overtaken by them.

Without this, one vehicle would be counted twice and could be in two splits.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from carview.drone.camera.geometry import as_complex, as_points, mapped
from carview.drone.camera.ground import Shot
from carview.drone.tracks.sightings import Sightings, box_length
from carview.drone.tracks.stitching import Link, stitch

_LONGEST_AWAY = 60.0
# Between two looks at one vehicle: levels of 255, and the logarithm of its length.
_COLOUR_SPREAD, _LENGTH_SPREAD = 16.0, 0.15
_LIKELY, _POSSIBLE, _CLEAR_LEAD = 1.1, 1.5, 0.05
_SAME_SPOT = 2.5
# In metres, by which the map may have slipped.
_DRIFT_PER_VIEW, _MOST_DRIFT = 1.0, 25.0
_DIRECTION_METRES = 8.0
_USUAL_SPEED = 15.0


class _Edge(NamedTuple):
    """Where each track begins or ends. Vectors are complex."""

    times: np.ndarray
    places: np.ndarray
    outwards: np.ndarray
    """From the middle of the view, or 0 for a vehicle that was in full view."""
    directions: np.ndarray
    """Of travel, or 0 for a vehicle that never moves."""
    travel: np.ndarray


def join_returns(sightings: Sightings, shot: Shot) -> tuple[Sightings, set[tuple[int, int]]]:
    """With the likely returns joined. Also gives each track and an earlier one that may still be the same vehicle."""
    if not (pieces := sightings.rows_by_track()):
        return sightings, set()
    links = _possible_returns(sightings, pieces, shot)
    joined = stitch(sightings, pieces, _unrivalled(links))
    tracks = joined.tracks[[rows[0] for rows in pieces]].tolist()
    return joined, {(tracks[later], tracks[earlier]) for _, earlier, later in links if tracks[later] != tracks[earlier]}


def _unrivalled(links: list[Link]) -> list[Link]:
    """The likely ones. Where two white cars would do, neither is taken."""
    costs: dict[tuple[str, int], list[float]] = defaultdict(list)
    for cost, earlier, later in links:
        costs["ends", earlier].append(cost)
        costs["starts", later].append(cost)
    return [
        link
        for link in links
        if link.cost < _LIKELY
        and sum(cost < link.cost + _CLEAR_LEAD for cost in costs["ends", link.earlier] + costs["starts", link.later])
        == 2
    ]


def _possible_returns(sightings: Sightings, pieces: list[np.ndarray], shot: Shot) -> list[Link]:
    from scipy.spatial import KDTree

    starts, ends = (_edge(sightings, [rows[::step] for rows in pieces], shot, step) for step in (1, -1))
    colours, lengths, speeds = map(np.array, zip(*(_looks(sightings[rows], shot) for rows in pieces), strict=True))
    links: list[Link] = []
    first_places = KDTree(as_points(starts.places))
    for piece, (time, place, outwards, direction, travel) in enumerate(zip(*ends, strict=True)):
        later = np.arange(*starts.times.searchsorted([time, time + _LONGEST_AWAY], "right"))
        if not direction:
            # A parked car is still there when the drone flies back, however late.
            beside = np.array(first_places.query_ball_point((place.real, place.imag), _MOST_DRIFT), int)
            later = np.union1d(later, beside[starts.times[beside] > time])
        gaps, way, onwards = starts.times[later] - time, starts.places[later] - place, starts.directions[later]
        mean = direction + onwards
        way_on = way * np.exp(-1j * np.angle(mean))
        reach = 1.3 * np.maximum(speeds[later], max(speeds[piece], _USUAL_SPEED)) * gaps
        drives_on = (np.abs(mean) > np.where(direction * onwards == 0, 0.5, 1.8)) & (way_on.real > -_SAME_SPOT)
        aside = np.abs(way_on.imag) / (_SAME_SPOT + 0.15 * np.abs(way_on.real))
        drives_on &= (gaps <= _LONGEST_AWAY) & (way_on.real < reach) & (aside < 1.5)
        # It comes back on the side where it left. Passing traffic enters on one side, and leaves on the other.
        drives_on &= (starts.outwards[later] * np.conj(outwards)).real > 0
        drift = _DRIFT_PER_VIEW * (starts.travel[later] - travel)
        still_stands = (np.abs(way) < _SAME_SPOT + drift) & (direction * onwards == 0)
        unlike = np.hypot(
            np.sqrt(((colours[later] - colours[piece]) ** 2).mean(axis=1)) / _COLOUR_SPREAD,
            np.log(lengths[later] / lengths[piece]) / _LENGTH_SPREAD,
        )
        # One that was never seen whole may be any vehicle.
        unlike = np.nan_to_num(unlike, nan=_LIKELY)
        fits = (drives_on | still_stands) & (unlike < _POSSIBLE)
        costs = np.hypot(unlike, 0.6 * aside) + gaps / _LONGEST_AWAY
        links += [Link(cost, piece, int(other)) for cost, other in zip(costs[fits], later[fits], strict=True)]
    return links


def _edge(sightings: Sightings, pieces: list[np.ndarray], shot: Shot, step: int) -> _Edge:
    """At the first row of each. `step` is -1 if they run backwards."""
    end, directions = sightings[np.array([rows[0] for rows in pieces])], []
    for rows in pieces:
        places = as_complex(sightings.places[rows])
        away = (places - places[0])[np.abs(places - places[0]) > _DIRECTION_METRES]
        directions.append(step * np.sign(away[0]) if len(away) else 0j)
    positions, places = end.frames - shot.frames.start, as_complex(end.places)
    middles = as_complex(mapped(shot.to_ground[positions], np.array(shot.tilt.size) / 2))
    return _Edge(end.times, places, (places - middles) * ~end.is_exact, np.array(directions), shot.travel[positions])


def _looks(seen: Sightings, shot: Shot) -> tuple[np.ndarray, float, float]:
    """The colours, which are NaN if it was never seen whole, the length and the mean speed."""
    whole = seen[seen.is_exact & seen.colours.any(axis=1)]
    speed = float(np.linalg.norm(seen.places[-1] - seen.places[0]) / np.ptp(seen.times))
    if not len(whole):
        return np.full(seen.colours.shape[1], np.nan), 1.0, speed
    return np.median(whole.colours, axis=0), box_length(whole, shot), speed
