"""States of rendered flights against their truth.

python -m benchmarks.drone.states ngsim FOLDER            # real trajectories, from jittered true boxes
python -m benchmarks.drone.states sumo FOLDER [WEIGHTS]   # from pixels, with a detector trained on other seeds
"""

import os
import sys
from collections import Counter
from pathlib import Path

import polars as pl

from benchmarks.drone.ngsim_traffic import film_ngsim
from benchmarks.drone.render_detector import train_render_detector
from benchmarks.drone.scoring import idf1
from benchmarks.drone.state_scores import compared, event_counts, f1_scores
from benchmarks.drone.state_workspace import DEVELOPMENT, DROPPED, HELD_OUT, JITTER, truth_of
from benchmarks.drone.sumo_traffic import film_sumo
from benchmarks.running import carview
from carview.drone import LANE_CHANGE, STOP
from carview.synthetic.flight.film import mot_detections


def report(videos: list[Path], *, from_pixels: bool) -> None:
    parts, events = [], {LANE_CHANGE: Counter[str](), STOP: Counter[str]()}
    for video in videos:
        truth, out, boxes = truth_of(video), video.with_suffix(".out"), video.with_suffix(".boxes.txt")
        if not from_pixels:
            boxes.write_text(mot_detections(truth, seed=0, dropped=DROPPED, jitter=JITTER))
        carview(
            video.parent / "home", "states", video, "--out", out, *([] if from_pixels else ["--detections", str(boxes)])
        )
        tracks = pl.read_csv(out / "tracks.csv", infer_schema_length=None).cast({"frame": pl.Int32})
        parts.append(rows := compared(truth, tracks))
        counts = {state: event_counts(rows, state) for state in events}
        for state in events:
            events[state].update(counts[state])
        print(f"{video.stem}: IDF1 {idf1(truth, tracks):.3f}, {counts}", flush=True)
    for state, each in {**events, "both": events[LANE_CHANGE] + events[STOP]}.items():
        print(
            f"{state}: {each['recalled']} of {each['true']} found; {each['right']} of {each['found']} finds are right"
        )
    rows = pl.concat(parts)
    scopes = {
        "Without the events that the view cuts short": rows.filter("is_completed"),
        "With them": rows,
        "Only where a state is given": rows.drop_nulls("found"),
    }
    for title, own in scopes.items():
        scores = ", ".join(f"{name} {score:.3f}" for name, score in f1_scores(own).items())
        print(f"{title} ({own.height / rows.height:.1%} of the rows): F1 {scores}")


def main(source: str, folder: Path, weights: Path | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if source == "ngsim":
        return report(film_ngsim(folder), from_pixels=False)
    weights = weights or train_render_detector([film_sumo(seed, folder) for seed in DEVELOPMENT], folder / "detector")
    os.environ["CARVIEW_DETECTORS__AERIAL"] = str(weights.resolve())
    report([film_sumo(seed, folder) for seed in HELD_OUT], from_pixels=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
