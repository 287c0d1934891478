"""Carrying every detection forwards and backwards through a video, in one pass and in bounded memory."""

import math
from array import array
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from carview.detection.boxes import BOX_COLUMNS, CORNERS, Box, Detection
from carview.privacy.follower import Follower
from carview.privacy.search import merged

# `score` is the best of the whole track. `slack` is in pixels, and null where a detector saw the thing in this frame.
TRACKS = pl.Schema(
    {"frame": pl.Int32, "track": pl.Int32, "label": pl.String, "score": pl.Float64, **BOX_COLUMNS, "slack": pl.Float64}
)

_KEPT_FRAMES = 200
_MOST_REMEMBERED = 20
_SAME_TRACK, _SAME_PLACE, _SPOT_ON = 0.2, 0.5, 0.7
_LITTLE_WEAR = 0.3
# Most of a head's box is background, which moves otherwise.
_HEAD_ALONE = -0.3, -0.2, -0.3, -0.35
# About 50° of a walk round a car. By then a plate that was last seen at a slant has gone behind the bumper, which
# the follower would cling to for much longer.
_UNLIKE_ITSELF, _TURNED_AWAY = 0.5, 1.1
# A track is masked for this long on either side of a sighting for each point of evidence, and from one point up for
# as long as it can be followed. Most lone weak detections are not plates, and would blot the whole video.
_SECONDS_PER_POINT = 5
_LEAST_SECONDS = 0.15
# People are looked for only twice a second.
_LEAST_SECONDS_FOR_PEOPLE = 0.55
# Under a still camera nothing else ends a lead, and they would pile up.
_STALE_SECONDS, _MOST_STALE = 30, 16
# A detector seldom misses a plate that is higher than this, so a sighting of a larger thing counts for less.
_EASILY_SEEN = 20


@dataclass
class _Track:
    number: int
    label: str
    score: float = 0
    evidence: float = 0

    @property
    def reach(self) -> float:
        """Seconds from a sighting."""
        least = _LEAST_SECONDS_FOR_PEOPLE if self.label in ("face", "head") else _LEAST_SECONDS
        return math.inf if self.evidence >= 1 else least + _SECONDS_PER_POINT * self.evidence


class Moment(NamedTuple):
    frame: int
    time: float
    parallax: float
    """Summed since the first frame: a clock that runs only while the camera travels."""
    grey: np.ndarray
    found: list[Detection]
    """In the pixels of `grey`."""


class _Lead(NamedTuple):
    track: _Track
    follower: Follower
    start: Moment
    score: float


class Tracker:
    def __init__(self, sure_score: float, *, is_trusted: bool = False) -> None:
        """With `is_trusted`, one sighting is proof enough, whatever its size."""
        self._sure_score, self._is_trusted = sure_score, is_trusted
        self._tracks: list[_Track] = []
        self._leads: list[_Lead] = []
        self._past: list[Moment] = []
        # Plain numbers: 64 bytes for each mask in each frame.
        self._rows = array("d")

    def add(self, now: Moment) -> None:
        frame, time, _, grey, found = now
        for lead in self._leads:
            lead.follower.step(grey, time - self._past[-1].time)
        excess = max(0, sum(time - lead.start.time > _STALE_SECONDS for lead in self._leads) - _MOST_STALE)
        self._leads = [lead for lead in self._leads[excess:] if self._goes_on(lead, now)]
        started = [self._start(detection, now) for detection in found]
        for lead in self._leads:
            self._note(frame, lead.track, lead.follower.box, lead.follower.slack, time - lead.start.time)
        self._leads += started
        self._past.append(now)
        if len(self._past) > _KEPT_FRAMES:
            # Thinned and not cut off, so that a mask still gets back through a long pause.
            older = self._past[: _KEPT_FRAMES // 2]
            self._past[: len(older)] = [
                kept._replace(found=merged(kept.found + dropped.found)[:_MOST_REMEMBERED])
                for kept, dropped in zip(older[::2], older[1::2], strict=True)
            ]

    def table(self, scale: float) -> pl.DataFrame:
        """`TRACKS`, with boxes multiplied by `scale`."""
        columns = ["frame", "track", *CORNERS, "slack", "age"]
        rows = pl.DataFrame(np.array(self._rows).reshape(-1, len(columns)), columns, orient="row", nan_to_null=True)
        known = {"track": pl.Float64, "label": pl.String, "score": pl.Float64, "reach": pl.Float64}
        tracks = [(each.number, each.label, each.score, each.reach) for each in self._tracks]
        rows = rows.join(pl.DataFrame(tracks, known, orient="row"), on="track", maintain_order="left")
        seen = pl.col("frame").filter(pl.col("slack").is_null())
        is_between = pl.col("frame").is_between(seen.min().over("track"), seen.max().over("track"))
        rows = rows.filter((pl.col("age") <= pl.col("reach")) | is_between)
        rows = rows.with_columns((pl.col(*CORNERS, "slack") * scale).round(1))
        return rows.select(TRACKS.names()).cast(TRACKS).sort("frame", maintain_order=True)

    def _start(self, detection: Detection, now: Moment) -> _Lead:
        """It joins the track that has led to it, takes over from the leads that it confirms, and is followed back."""
        label, score, box = detection
        patch = box.grown(*_HEAD_ALONE) if label == "head" else box.widened(*[min(box.width, box.height) / 4] * 2)
        near = [(box.overlap(lead.follower.box), lead) for lead in self._leads if lead.track.label == label]
        overlap, nearest = max(near, key=lambda pair: pair[0], default=(0, None))
        if nearest and overlap >= _SAME_TRACK:
            track, velocity = nearest.track, nearest.follower.velocity
        else:
            self._tracks.append(track := _Track(len(self._tracks), label))
            velocity = np.zeros(2)
        track.score = max(track.score, score)
        track.evidence += 1 if self._is_trusted else score * min(1, _EASILY_SEEN / box.height)
        # A box may hold only part of the plate, so the latest lead that it meets goes on too, as do stronger ones.
        met = [lead for shared, lead in near if shared >= _SAME_PLACE and score >= min(self._sure_score, lead.score)]
        self._leads = [lead for lead in self._leads if not any(lead is other for other in met[:-1])]
        self._note(now.frame, track, box, np.nan, 0)
        if not any(lead.follower.wear <= _LITTLE_WEAR and lead.follower.box.overlap(box) > _SPOT_ON for lead in met):
            self._follow_back(_Lead(track, Follower(now.grey, box, patch, -velocity), now, score))
        return _Lead(track, Follower(now.grey, box, patch, velocity), now, score)

    def _follow_back(self, lead: _Lead) -> None:
        follower, later = lead.follower, lead.start
        for past in reversed(self._past):
            box_later = follower.box
            follower.step(past.grey, later.time - past.time)
            if not self._goes_on(lead, past):
                return
            age = lead.start.time - past.time
            for frame in range(past.frame + 1, later.frame):
                self._note(frame, lead.track, follower.box.hull(box_later), follower.slack + box_later.height / 2, age)
            earlier = (box for label, _, box in past.found if label == lead.track.label)
            if any(box.overlap(follower.box) >= _SAME_PLACE for box in earlier):
                return
            self._note(past.frame, lead.track, follower.box, follower.slack, age)
            later = past

    def _goes_on(self, lead: _Lead, now: Moment) -> bool:
        if lead.follower.wear > _UNLIKE_ITSELF and abs(now.parallax - lead.start.parallax) > _TURNED_AWAY:
            return False
        # Further than it is masked, since later sightings may add to its evidence.
        is_near = abs(now.time - lead.start.time) <= max(lead.track.reach, _SECONDS_PER_POINT)
        is_sure_and_back = now.frame < lead.start.frame and lead.score >= self._sure_score
        return not lead.follower.is_lost and (is_near or is_sure_and_back)

    def _note(self, frame: int, track: _Track, box: Box, slack: float, age: float) -> None:
        self._rows.extend((frame, track.number, *box, slack, age))
