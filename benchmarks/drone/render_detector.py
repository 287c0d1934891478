"""A small, fast aerial detector for rendered flights, trained through `carview run`.

python -m benchmarks.drone.render_detector HOME FLIGHT... [--start WEIGHTS] [--unseen FLIGHT...]
"""

import argparse
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.drone.detector_scores import Sample, aerial_detector, describe, train_aerial, video_frames
from carview.detection.detectors import Detector
from carview.drone import CLASSES
from carview.drone.detections import corners_of, overlaps

# It prints the path of a real YOLOv8n. In the same time, a narrow network from scratch draws looser boxes.
_PLATE_WEIGHTS = Path(__file__).parents[3] / "shared" / "bin" / "plate-weights"
_RECIPE = {"epochs": 6, "image_size": 256, "batch_size": 8}
_FRAMES_APART = {"train": 20, "val": 60}
_FLIGHTS_TO_ONE_THAT_VALIDATES = 8


def train_render_detector(flights: list[Path], home: Path, start: Path | None = None) -> Path:
    """The weights. Each video has `<stem>.truth.parquet` beside it, and the last few validate."""
    folder = home / "inputs" / "detectors" / "aerial"
    trained = len(flights) - max(1, len(flights) // _FLIGHTS_TO_ONE_THAT_VALIDATES)
    for split, own in {"train": flights[:trained], "val": flights[trained:]}.items():
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        for flight in own:
            for frame, picture, truth in _labelled_frames(flight, _FRAMES_APART[split]):
                picture.save(folder / "images" / split / f"{flight.stem}-{frame}.jpg", quality=95)
                (folder / "labels" / split / f"{flight.stem}-{frame}.txt").write_text(_yolo_rows(truth, picture.size))
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    start = start or Path(subprocess.check_output(["bash", _PLATE_WEIGHTS], text=True).strip())
    return train_aerial(home, {"start": str(start.resolve()), **_RECIPE})


def _labelled_frames(flight: Path, apart: int) -> Iterator[tuple[int, Image.Image, pl.DataFrame]]:
    truth = pl.read_parquet(flight.with_suffix(".truth.parquet"))
    return ((frame, picture, truth.filter(frame=frame)) for frame, picture in video_frames(flight, apart))


def _yolo_rows(truth: pl.DataFrame, size: tuple[int, int]) -> str:
    boxes = (corners_of(truth) / [*size, *size]).clip(0, 1)
    return "".join(
        f"{CLASSES.index(name)} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
        for name, (x1, y1, x2, y2) in zip(truth["class"], boxes, strict=True)
        if min(x2 - x1, y2 - y1) * min(size) >= 1
    )


def _report(detector: Detector, flights: list[Path]) -> None:
    """On whole vehicles, in every 30th frame."""
    samples, errors, right_classes, seconds = [], [], [], []
    for flight in flights:
        for _, picture, truth in _labelled_frames(flight, 30):
            start = time.process_time()
            found = detector.detect(picture, is_render=True)
            seconds.append(time.process_time() - start)
            whole, cut = truth.filter("is_whole"), truth.filter(~pl.col("is_whole"))
            samples.append(sample := Sample(found, corners_of(whole), corners_of(cut)))
            for row, column in np.argwhere(overlaps(sample.truth, sample.boxes) >= 0.5).tolist():
                errors.append((sample.boxes[column] - sample.truth[row]).reshape(2, 2).mean(axis=0))
                right_classes.append(found[column].label == whole["class"][row])
    print(f"Any vehicle: {describe(samples)}; {np.mean(right_classes):.1%} with the right class")
    print(f"Centres are off by {np.sqrt(np.mean(np.square(errors))):.2f} px RMS on each axis")
    print(f"A frame takes a median {1000 * np.median(seconds):.0f} ms of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("flights", type=Path, nargs="+")
    parser.add_argument("--start", type=Path, help="YOLO weights to fine-tune")
    parser.add_argument("--unseen", type=Path, nargs="+", default=[])
    arguments = parser.parse_args()
    print(weights := train_render_detector(arguments.flights, arguments.home.resolve(), arguments.start))
    if arguments.unseen:
        _report(aerial_detector(weights), arguments.unseen)


if __name__ == "__main__":
    main()
