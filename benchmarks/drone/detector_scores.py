"""What the aerial detector's benchmarks share: training it as a user does, and average precision."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.running import timed_run
from carview.detection.boxes import Detection
from carview.detection.detectors import Detector, Detectors
from carview.detection.steps import trained_weights
from carview.drone.detections import overlaps
from carview.media.video import every_frame
from carview.training.device import Compute
from carview.workspace import Workspace

_WEIGHTS = "aerial.pt"


@dataclass(frozen=True)
class Sample:
    found: list[Detection]
    truth: np.ndarray
    ignored: np.ndarray
    """Regions in which a box that matches no truth is neither right nor wrong."""

    @property
    def boxes(self) -> np.ndarray:
        return np.reshape([each.box for each in self.found], (-1, 4))

    def outcomes(self, least_overlap: float) -> Iterator[tuple[float, bool]]:
        """Each box's score and whether it is right. As in COCO, the surest box takes its vehicle first."""
        shares = overlaps(self.boxes, self.truth)
        is_ignored = overlaps(self.boxes, self.ignored, of_first=True).max(axis=1, initial=0) > 0.5
        for row in np.argsort([-each.score for each in self.found], kind="stable"):
            if is_right := bool(shares[row].max(initial=0) >= least_overlap):
                shares[:, shares[row].argmax()] = 0
            if is_right or not is_ignored[row]:
                yield self.found[row].score, is_right


def average_precision(samples: list[Sample], least_overlap: float) -> float:
    """COCO's: the best precision at or beyond each of 101 recalls."""
    outcomes = sorted((each for sample in samples for each in sample.outcomes(least_overlap)), key=lambda row: -row[0])
    right = np.cumsum([is_right for _, is_right in outcomes])
    recall, precision = right / sum(len(sample.truth) for sample in samples), right / np.arange(1, len(right) + 1)
    return float(np.mean([precision[recall >= level].max(initial=0) for level in np.linspace(0, 1, 101)]))


def describe(samples: list[Sample]) -> str:
    values = [average_precision(samples, least_overlap) for least_overlap in np.linspace(0.5, 0.95, 10)]
    counts = f"{sum(len(sample.truth) for sample in samples):,} boxes in {len(samples)} pictures"
    return f"mAP50 {values[0]:.1%}, mAP50-95 {np.mean(values):.1%} ({counts})"


def train_aerial(home: Path, recipe: Mapping[str, object]) -> Path:
    """The weights that `carview run` trains from the workspace's detectors/aerial/. A second call trains nothing."""
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in recipe.items())
    (home / "carview.toml").write_text(f"[detectors]\naerial = '{_WEIGHTS}'\n[detector_training]\n{lines}")
    timed_run("Training the aerial detector", home)
    (home / _WEIGHTS).write_bytes(trained_weights(Workspace.open(home), "aerial"))
    return home / _WEIGHTS


def aerial_detector(weights: Path) -> Detector:
    """Of the workspace in which `train_aerial` left the weights."""
    workspace = Workspace.open(weights.parent)
    return Detectors(workspace, Compute(workspace.settings.device)).aerial


def video_frames(video: Path, apart: int) -> Iterator[tuple[int, Image.Image]]:
    with video.open("rb") as file:
        for number, frame in enumerate(every_frame(file, video.name, f"Reading {video.name}")):
            if number % apart == 0:
                yield number, frame.picture
