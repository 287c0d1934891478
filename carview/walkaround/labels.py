"""An angle for every frame, from the camera's path between and beyond its anchors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from carview.angles import signed_difference, wrap
from carview.walkaround.anchors import Anchors
from carview.walkaround.path.table import UNTRACED, CameraPath

PATH, INTERPOLATION = "path", "interpolation"
# `uncertainty` is ± degrees at 90%, taking keys as exact. All four are null for a frame without a label.
LABELS = pl.Schema({"angle": pl.Float64, "uncertainty": pl.Float64, "anchor": pl.String, "method": pl.String})
# An uneven pace puts a frame this share of the way to the nearest known one off.
_UNEVENNESS = 0.8
_FEWEST_EVEN_KEYS, _EVEN_KEYS_DEGREES, _RIPPLE_DEGREES = 4, 1, 2.5
_SHORTEST_SHOT_FRAMES = 5
_SHORTEST_MENTIONED_SECONDS = 0.5


@dataclass(frozen=True)
class Labels:
    table: pl.DataFrame
    summary: dict[str, Any]


def label_frames(frames: pl.DataFrame, path: CameraPath, anchors: Anchors) -> Labels:
    """`frames` with the columns of `LABELS`."""
    canvas, rows = _Canvas(path), anchors.table.to_dicts()
    # Not outwards from a key that the path contradicts, which would pass its error on to every frame beyond it.
    if not rows[0]["misfit"]:
        canvas.follow(rows[0], np.arange(rows[0]["frame"] + 1))
    if not rows[-2:][0]["misfit"]:
        canvas.follow(rows[-1], np.arange(rows[-1]["frame"], frames.height))
    for start, stop in pairwise(rows):
        canvas.connect(start, stop)
    canvas.straighten(anchors.table)
    canvas.angle[canvas.is_cutaway(anchors.table["frame"].to_numpy())] = np.nan
    columns = {
        # Rounding keeps a frame on a half degree from falling to either side by the last bit.
        "angle": wrap(canvas.angle.round(6)),
        "uncertainty": np.hypot(canvas.uncertainty, max(anchors.table["uncertainty"])).clip(max=180).round(1),
        "anchor": anchors.summary["anchor"],
        "method": np.where(canvas.is_on_path, PATH, INTERPOLATION),
    }
    labels = pl.DataFrame(columns, LABELS, nan_to_null=True).select(
        pl.when(pl.col("angle").is_not_null()).then(pl.all())
    )
    table = frames.hstack(labels)
    summary = {
        **anchors.summary,
        "labelled": table["angle"].count(),
        "interpolated": table.filter(method=INTERPOLATION).height,
        "unlabelled": table["angle"].null_count(),
        "median_uncertainty": table["uncertainty"].median(),
        "is_contradicted": bool(anchors.summary["notices"]),
        "notices": [*anchors.summary["notices"], *_notices(table, path)],
    }
    return Labels(table, summary)


class _Canvas:
    def __init__(self, path: CameraPath) -> None:
        self._time, self._shot, self._piece, self._travelled, self._drift, self._is_tracked = (
            path.table[name].to_numpy() for name in ("time", "shot", "piece", "travelled", "drift", "is_tracked")
        )
        self._steps = path.steps(0, path.table.height)
        self.angle, self.uncertainty = np.full((2, path.table.height), np.nan)
        self.is_on_path = np.zeros(path.table.height, bool)

    def follow(self, anchor: dict[str, Any], frames: np.ndarray) -> np.ndarray:
        """Label those of `frames` that are on the anchor's piece, and give them. Its own frame is always one."""
        own = anchor["frame"]
        on_piece: np.ndarray = frames[(self._piece[frames] == self._piece[own]) | (frames == own)]
        self.angle[on_piece] = anchor["angle"] + np.nan_to_num(self._travelled[on_piece] - self._travelled[own])
        self.uncertainty[on_piece] = np.nan_to_num(np.abs(self._drift[on_piece] - self._drift[own])) ** 0.5
        self.is_on_path[on_piece] = self._is_tracked[on_piece]
        return on_piece

    def connect(self, start: dict[str, Any], stop: dict[str, Any]) -> None:
        frames = np.arange(start["frame"], stop["frame"] + 1)
        goal = {**stop, "angle": stop["angle"] if start["step"] is None else start["angle"] + start["step"]}
        if not start["misfit"] and self._piece[frames[0]] == self._piece[frames[-1]]:
            self._bend(self.follow(start, frames), goal["angle"])
            return
        head, tail = (frames[:1], frames[-1:]) if start["misfit"] else (frames, frames)
        gap = np.arange(self.follow(start, head)[-1], self.follow(goal, tail)[0] + 1)
        if start["step"] is not None:
            is_usable = not start["misfit"] and self._shot[gap[0]] == self._shot[gap[-1]]
            self._bridge(gap, self._steps[gap[:-1]] if is_usable else np.full(len(gap) - 1, np.nan))
            self.uncertainty[gap[1:-1]] += abs(start["misfit"] or 0)

    def straighten(self, anchors: pl.DataFrame) -> None:
        """Where both the keys and the path show a motor's even pace, the path's own ripples are error."""
        steps, times = anchors["step"].to_numpy()[:-1], anchors["time"].to_numpy()
        if len(times) < _FEWEST_EVEN_KEYS or np.isnan(steps).any():
            return
        travelled = anchors["angle"][0] + np.cumsum([0, *steps])
        frames = np.arange(anchors["frame"][0], anchors["frame"][-1] + 1)
        even = np.interp(self._time[frames], times, travelled)
        keys_off = np.abs(travelled - np.interp(times, times[[0, -1]], travelled[[0, -1]])).max()
        if (
            keys_off <= _EVEN_KEYS_DEGREES
            and np.abs(signed_difference(self.angle[frames], even)).max() <= _RIPPLE_DEGREES
        ):
            self.angle[frames] = even

    def is_cutaway(self, anchored: np.ndarray) -> np.ndarray:
        """True in a shot that has neither an anchor nor a part of the path that one is on, such as an interior."""
        seen = self._shot[np.isin(self._piece, self._piece[anchored]) & self._is_tracked]
        # In a series of photos, which has no path, every frame may look like a shot of its own.
        is_shot = np.bincount(self._shot)[self._shot] >= (1 if len(seen) else _SHORTEST_SHOT_FRAMES)
        return np.isin(self._shot, np.setdiff1d(self._shot[is_shot], [*seen, *self._shot[anchored]]))

    def _bend(self, frames: np.ndarray, goal: float) -> None:
        """Spread what the path misses its next anchor by over the way there."""
        covered = self._drift[frames] - self._drift[frames[0]] + 1e-9 * (frames - frames[0])
        share, misfit = covered / covered[-1], goal - self.angle[frames[-1]]
        self.angle[frames] += misfit * share
        self.uncertainty[frames] = np.sqrt((covered[-1] + misfit**2) * share * (1 - share))

    def _bridge(self, frames: np.ndarray, steps: np.ndarray) -> None:
        """Between two labelled frames: by the `steps` that are known, and at an even pace over the others."""
        ends, inner = frames[[0, -1]], frames[1:-1]
        unknown_seconds = (np.diff(self._time[frames]) * np.isnan(steps)).cumsum()
        share, rest = unknown_seconds[:-1] / unknown_seconds[-1], np.diff(self.angle[ends]) - np.nansum(steps)
        self.angle[inner] = self.angle[ends[0]] + np.nancumsum(steps)[:-1] + rest * share
        self.is_on_path[inner] = self._is_tracked[inner] & ~(np.isnan(steps[:-1]) & np.isnan(steps[1:]))
        drift = np.nansum(np.diff(self._drift[frames])[~np.isnan(steps)]) / 4 + self.uncertainty[ends].max() ** 2
        self.uncertainty[inner] = np.sqrt((_UNEVENNESS * rest * share * (1 - share)) ** 2 + drift)


def _notices(table: pl.DataFrame, path: CameraPath) -> list[str]:
    if (fault := path.summary["fault"]) == UNTRACED:
        return []
    if not path.summary["pieces"]:
        return [f"Its angles are interpolated between the keys at an even pace, as {fault}."]
    runs = (
        table.group_by(pl.col("method").rle_id().alias("run"), "method", maintain_order=True)
        .agg(first=pl.col("frame").first(), last=pl.col("frame").last(), seconds=pl.max("time") - pl.min("time"))
        .filter(pl.col("seconds") >= _SHORTEST_MENTIONED_SECONDS)
    )
    fates = {
        INTERPOLATION: "are interpolated at an even pace, since the path is broken there or does not fit the keys",
        None: "have no angle, since they are on no anchored part of the path. If they show the orbit, put a key there",
    }
    notices = []
    for method, fate in fates.items():
        if ranges := runs.filter(pl.col("method").eq_missing(method)).select("first", "last").rows():
            notices.append(f"Frames {', '.join(f'{first}–{last}' for first, last in ranges)} {fate}.")
    return notices
