"""`carview states` on 1080p with about 100 vehicles in view, beside ultralytics' tracker on the same boxes.

python -m benchmarks.drone.speed FOLDER
"""

import subprocess
import sys
import time
from pathlib import Path

import polars as pl

from benchmarks.drone.state_workspace import DROPPED, JITTER
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.film import film_flight, mot_detections
from carview.synthetic.flight.simulation import simulate

SECONDS, RATE = (20, 200), 30
# A process's peak memory can only be read from inside it, or once for all children together.
_PEAK = "import atexit, resource; atexit.register(lambda: print(resource.getrusage(0).ru_maxrss / 2**20))\n"
_CARVIEW = "from pipelines.cli import main; main()"
# BoT-SORT with its own camera compensation, as geo-trax and `track()` use it. It gives no metres, lanes or states.
_BASELINE = """
import sys, cv2, numpy as np, carview.detection.yolo
from ultralytics.engine.results import Boxes
from ultralytics.trackers import BOTSORT
from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace
tracker = BOTSORT(IterableSimpleNamespace(**YAML.load(ROOT / "cfg/trackers/botsort.yaml")))
rows, video, number = np.loadtxt(sys.argv[2], delimiter=","), cv2.VideoCapture(sys.argv[1]), 0
while (picture := video.read()[1]) is not None:
    own = rows[rows[:, 0] == (number := number + 1)]
    boxes = np.c_[own[:, 2:4], own[:, 2:4] + own[:, 4:6], own[:, 6], np.zeros(len(own))]
    tracker.update(Boxes(boxes, picture.shape[:2]), picture)
"""


def film(folder: Path, seconds: int) -> tuple[Path, Path]:
    video, boxes = folder / f"busy-{seconds}.mp4", folder / f"busy-{seconds}.detections.txt"
    if not boxes.exists():
        folder.mkdir(parents=True, exist_ok=True)
        traffic = simulate(201, seconds, lanes=4, vehicles_per_km=55)
        camera = Drone(across=220, speed=None)
        truth = film_flight(traffic, video, seed=201, size=(1920, 1080), rate=RATE, camera=camera)
        boxes.write_text(mot_detections(truth, seed=201, dropped=DROPPED, jitter=JITTER))
    return video, boxes


def timed(title: str, frames: int, script: str, *arguments: str | Path) -> None:
    start = time.monotonic()
    peak = float(subprocess.check_output([sys.executable, "-c", _PEAK + script, *arguments]).split()[-1])
    seconds = time.monotonic() - start
    print(f"{title}, {frames:,} frames: {seconds:.1f} s, {frames / seconds:.0f} frames/s, {peak:.2f} GB", flush=True)


def main(folder: Path) -> None:
    for seconds in SECONDS:
        (video, boxes), frames = film(folder, seconds), seconds * RATE
        timed("carview states", frames, _CARVIEW, "states", video, "--detections", boxes, "--out", folder / "out")
        print(f"  {pl.read_csv(folder / 'out' / 'tracks.csv').height / frames:.0f} vehicles in a frame")
        if seconds == SECONDS[0]:
            timed("BoT-SORT alone", frames, _BASELINE, video, boxes)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
