"""Angles for one video, outside any run. Nothing is stored."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from carview.angles import wrap
from carview.media.video import index_frames
from carview.orientation import MODEL_NAME
from carview.storage.inputs import local_file
from carview.training.registry import Registry
from carview.walkaround.anchors import CHAMPION, FIRST_FRAME, KEY, anchor_keys, no_orbit
from carview.walkaround.capture import CaptureReport, report_capture
from carview.walkaround.front import anchors_of, ask_champion
from carview.walkaround.keys import place_keys
from carview.walkaround.label_tables import keys_in_file
from carview.walkaround.labels import Labels, label_frames
from carview.walkaround.path.trace import find_path
from carview.workspace import Workspace


@dataclass(frozen=True)
class VideoAngles:
    labels: Labels
    capture: CaptureReport

    @property
    def table(self) -> pl.DataFrame:
        """`frame`, `time`, `angle`, `uncertainty`, `anchor` and `method`, for every frame."""
        return self.labels.table.drop("timestamp", "sharpness").with_columns(angle=wrap(pl.col("angle").round(3)))

    @property
    def notices(self) -> list[str]:
        return [line for line in (self.labels.summary["waiting"], *self.labels.summary["notices"]) if line]

    def describe(self) -> str:
        labels, capture = self.labels.summary, self.capture.summary
        origin = {
            KEY: f"{labels['keys']} key{'s' * (labels['keys'] > 1)}",
            CHAMPION: f"the front that version {labels.get('model_version')} found",
            FIRST_FRAME: "the first frame",
        }
        return (
            f"{labels['labelled']:,} of {self.labels.table.height:,} frames, over {capture['span']:.0f}° "
            f"{capture['direction']}, are labelled from {origin[labels['anchor']]}, "
            f"to ± {labels['median_uncertainty']:.1f}°."
        )


def label_video(workspace: Workspace, video: Path, keys: Path | None = None) -> VideoAngles:
    """The workspace gives the setting `interpolation` and, for a video without `keys`, the champion."""
    file, name = local_file(video), video.name
    typed = keys_in_file(keys, video) if keys else []
    with file.open() as stream:
        frames = index_frames(stream, name)
    placed = place_keys(typed, frames["time"].to_numpy(), name)
    with file.open() as stream:
        path = find_path(stream, name, frames, workspace.settings.interpolation)
    if placed:
        anchors = anchor_keys(placed, path, name)
    elif path.summary["fault"]:
        raise no_orbit(path, name)
    else:
        champion = (registry := Registry(workspace)).champion(MODEL_NAME)
        with file.open() as stream:
            proposal = ask_champion(registry, champion, stream, name, frames, path) if champion else None
        anchors = anchors_of(proposal, frames, path, name)
    labels = label_frames(frames, path, anchors)
    return VideoAngles(labels, report_capture(labels.table, None))
