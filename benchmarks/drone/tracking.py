"""IDF1 on the real flights, from their true boxes without ids, a tenth dropped and all jittered.

python -m benchmarks.drone.tracking FLIGHTS OUT
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.drone.scoring import idf1
from benchmarks.running import carview
from carview.synthetic.flight.film import mot_detections

DROPPED, JITTER = 0.1, 0.05
SEEDS = range(10, 15)


def read_truth(path: Path) -> pl.DataFrame:
    frame, vehicle, left, top, width, height = np.loadtxt(path, delimiter=",", usecols=range(6)).T
    boxes = {"x1": left, "y1": top, "x2": left + width, "y2": top + height}
    return pl.DataFrame({"frame": frame.astype(int) - 1, "vehicle": vehicle.astype(int), **boxes})


def main(flights: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for video in sorted(flights.glob("*.mp4")):
        truth = read_truth(video.with_suffix(".gt.txt"))
        for seed in SEEDS:
            (boxes := out / f"{video.stem}.txt").write_text(
                mot_detections(truth, seed=seed, dropped=DROPPED, jitter=JITTER)
            )
            carview(out / "home", "states", video, "--detections", boxes, "--out", out / video.stem)
            tracks = pl.read_csv(out / video.stem / "tracks.csv", infer_schema_length=None)
            print(f"{video.stem}, seed {seed}: IDF1 {idf1(truth, tracks):.4f}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
