"""The aerial detector on real pictures: trained on two cities, and scored on the third and on a flight.

python -m benchmarks.drone.detector HOME DRONE_DATA START
"""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.drone.detector_scores import Sample, aerial_detector, describe, train_aerial, video_frames
from carview.detection.detectors import Detector
from carview.detection.registration import last_registered
from carview.detection.yolo import YoloNetwork
from carview.drone.detections import corners_of, within
from carview.drone.mot import read_mot
from carview.workspace import Workspace

# The site that carview itself sets aside. Validation takes a flight of each other site and not a whole one, since
# training would then see a single city and no bus.
_UNSEEN_SITE = "munich"
_VALIDATING = "minsk-dji-0762-", "madison-1-"
_RECIPE = {"epochs": 110, "image_size": 320, "batch_size": 8}
_FRAMES_APART = 10
_UHD = 3840, 2160


def fill_inputs(stills: Path, folder: Path) -> None:
    for file in (*stills.glob("images/*"), *stills.glob("labels/*")):
        split = (
            "test" if file.name.startswith(_UNSEEN_SITE) else "val" if file.name.startswith(_VALIDATING) else "train"
        )
        (folder / file.parent.name / split).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.parent.name / split / file.name)
    shutil.copyfile(stills / "classes.txt", folder / "classes.txt")


def unseen_cars(detector: Detector, stills: Path) -> Iterator[Sample]:
    car = (stills / "classes.txt").read_text().split().index("car")
    for file in sorted(stills.glob(f"images/{_UNSEEN_SITE}-*")):
        picture, rows = Image.open(file), np.loadtxt(stills / "labels" / f"{file.stem}.txt", ndmin=2)
        centres, sizes = np.hsplit(rows[rows[:, 0] == car, 1:] * np.tile(picture.size, 2), 2)
        found = [each for each in detector.detect(picture) if each.label == "car"]
        yield Sample(found, np.hstack([centres - sizes / 2, centres + sizes / 2]), np.empty((0, 4)))


def flight_vehicles(detector: Detector, video: Path) -> Iterator[Sample]:
    """Its truth has no classes, so every class counts."""
    files = video.with_suffix(".gt.txt"), video.with_suffix(".ignore.txt")
    tables = [read_mot(file.read_bytes(), file.name) for file in files]
    for frame, picture in video_frames(video, _FRAMES_APART):
        yield Sample(detector.detect(picture), *(corners_of(within(rows, slice(frame, frame + 1))) for rows in tables))


def report_speed(detector: Detector, weights: Path, picture: Image.Image) -> None:
    """Beside ultralytics' call with the same weights, at the size that shows it the same vehicles."""
    repeated = Image.fromarray(np.tile(np.asarray(picture), (4, 4, 1))).crop((0, 0, *_UHD))
    plain = YoloNetwork(weights, detector.compute.device)
    for frame, side in ((picture, 640), (repeated, _UHD[0] // 2)):
        calls = (lambda f=frame: detector.detect(f)), (lambda f=frame, s=side: plain.detect(f, s, detector.confidence))
        ours, theirs = map(_milliseconds, calls)
        print(f"{frame.width}×{frame.height}: {ours:.0f} ms of CPU time; ultralytics at {side} px {theirs:.0f} ms")


def _milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("data", type=Path, help="holds stills/ and flights/")
    parser.add_argument("start", type=Path, help="YOLO weights to fine-tune")
    arguments = parser.parse_args()
    home, stills, flight = (
        arguments.home.resolve(),
        arguments.data / "stills",
        arguments.data / "flights/crossroads.mp4",
    )
    fill_inputs(stills, home / "inputs" / "detectors" / "aerial")
    weights = train_aerial(home, {"start": str(arguments.start.resolve()), **_RECIPE})
    print(f"{weights}, from {arguments.start.name}")
    for split, scores in (last_registered(Workspace.open(home).store, "aerial") or {})["scores"].items():
        for name, own in scores["classes"].items():
            print(f"As in MLflow, {split}, {name}: mAP50 {own['mAP50']:.1%}, mAP50-95 {own['mAP50-95']:.1%}")
    detector = aerial_detector(weights)
    print(f"In use, cars in {_UNSEEN_SITE}: {describe(list(unseen_cars(detector, stills)))}")
    print(f"In use, vehicles in {flight.stem}: {describe(list(flight_vehicles(detector, flight)))}")
    report_speed(detector, weights, next(video_frames(flight, 1))[1])


if __name__ == "__main__":
    main()
