"""A workspace of rendered SUMO flights, built as far as its split, for the classifiers' benchmark."""

from pathlib import Path

import polars as pl

from benchmarks.drone.state_scores import compared
from benchmarks.drone.sumo_traffic import film_sumo
from benchmarks.running import carview
from carview.detection.detectors import Detectors
from carview.drone.steps import Flight
from carview.synthetic.flight.film import mot_detections
from carview.training.device import Compute
from carview.workspace import Workspace

DEVELOPMENT, HELD_OUT = range(1, 17), range(101, 107)
DROPPED, JITTER = 0.05, 0.03


def truth_of(video: Path) -> pl.DataFrame:
    return pl.read_parquet(video.with_suffix(".truth.parquet"))


def build_workspace(folder: Path) -> Workspace:
    """The boxes are the true ones, some dropped and all jittered. The labels are carview's own."""
    flights = folder / "inputs" / "flights"
    flights.mkdir(parents=True, exist_ok=True)
    for seed in (*DEVELOPMENT, *HELD_OUT):
        if not (boxes := (video := film_sumo(seed, flights)).with_suffix(".detections.txt")).exists():
            boxes.write_text(mot_detections(truth_of(video), seed=seed, dropped=DROPPED, jitter=JITTER))
    if not (settings := folder / "carview.toml").exists():
        held_out = [f"sumo-{seed}" for seed in HELD_OUT]
        settings.write_text(f"[dataset]\nvalidation_share = 0.15\n[flights]\ntest_flights = {held_out}\n")
    carview(folder, "run", "--until", "dataset")
    return Workspace.open(folder)


def true_states(workspace: Workspace, crops: pl.DataFrame) -> pl.Series:
    """The simulator's state for each crop's target."""
    parts = []
    for name in crops["source"].unique():
        states = Flight(workspace, Detectors(workspace, Compute()), name).vehicle_states.table()
        truth = truth_of(Path(str(workspace.inputs)) / "flights" / name).with_columns(is_whole=True)
        parts.append(compared(truth, states).select("frame", "track", "state", source=pl.lit(name)))
    keys = ["source", "frame", "track"]
    return crops.select(keys).join(pl.concat(parts), on=keys, how="left", maintain_order="left")["state"]
