"""ultralytics' ByteTrack, on the ground in metres."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from ultralytics.trackers.byte_tracker import BYTETracker
from ultralytics.trackers.utils.kalman_filter import KalmanFilterXYAH

# The spread of speeds, in metres a second, that a vehicle may have when it is first seen.
_FIRST_SPEED = 17.0
# Longer gaps are closed afterwards, when both sides of them are known.
_COASTING_SECONDS = 0.4
# ByteTrack's own limit for a new track's second box.
_MOST_COST = 0.7


@dataclass(frozen=True)
class _Squares:
    xywh: np.ndarray
    conf: np.ndarray

    @property
    def cls(self) -> np.ndarray:
        return self.conf

    def __len__(self) -> int:
        return len(self.conf)

    def __getitem__(self, chosen: np.ndarray) -> "_Squares":
        return _Squares(self.xywh[chosen], self.conf[chosen])


class _Filter(KalmanFilterXYAH):
    first_step = 0.0

    def initiate(self, measurement: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, covariance = super().initiate(measurement)
        covariance[4, 4] = covariance[5, 5] = self.first_step**2
        return mean, covariance


class GroundTracker(BYTETracker):
    """It numbers its own tracks, so flights share nothing."""

    def __init__(self, step_seconds: float, sure_score: float) -> None:
        thresholds = {"track_high_thresh": sure_score, "new_track_thresh": sure_score, "track_low_thresh": 0.0}
        coasting = max(2, round(_COASTING_SECONDS / step_seconds))
        super().__init__(SimpleNamespace(**thresholds, track_buffer=coasting, match_thresh=_MOST_COST))
        self.kalman_filter = _Filter()
        self.kalman_filter.first_step = _FIRST_SPEED * step_seconds

    def identify(self, places: np.ndarray, sizes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The next step's track for each box, or 0."""
        self.update(_Squares(np.column_stack([places, sizes, sizes]), scores))
        tracks = np.zeros(len(scores), np.int32)
        for track in self.tracked_stracks:
            tracks[int(track.idx)] = track.track_id
        return tracks

    def get_dists(self, tracks: list[Any], detections: list[Any]) -> np.ndarray:
        """By distance, since a fast car's boxes do not overlap from one look to the next."""
        if not (tracks and detections):
            return np.zeros((len(tracks), len(detections)))
        expected = np.array([track.mean for track in tracks])
        # ByteTrack does not predict for a track with one box, so its unknown speed is added here.
        spread = np.sqrt([track.covariance[0, 0] + track.covariance[4, 4] for track in tracks])
        left, top, _, size = np.array([detection.tlwh for detection in detections]).T
        distance = np.hypot(expected[:, :1] - left - size / 2, expected[:, 1:2] - top - size / 2)
        reach = 0.45 * np.maximum(expected[:, 3:4], size) + 2.5 * spread[:, None]
        # Squared, which pairs a whole platoon rightly even while its speed is unknown.
        return np.asarray(_MOST_COST * (distance / reach) ** 2 + 0.3 * np.log(expected[:, 3:4].clip(0.1) / size) ** 2)

    def _format_output(self) -> np.ndarray:
        """`identify` reads the tracks themselves, which also gives it each one's first box."""
        return np.empty(0)
