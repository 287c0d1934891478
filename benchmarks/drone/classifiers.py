"""The state models beside VSNet and a DRN, on rendered SUMO flights that none has seen.

    python -m benchmarks.drone.classifiers FOLDER [--only NAME ...] [--vsnet SIDE EPOCHS] [--drn SIDE EPOCHS]

All train on the same crops, whose labels come from carview's own trajectories, and keep their best epoch on
validation. They are scored against the simulator's truth. Finished trainings are kept in FOLDER's workspace.
"""

import argparse
import time
from pathlib import Path

import polars as pl

from benchmarks.drone.state_workspace import build_workspace, true_states
from carview.drone.models.design import Design, clip_design, paper_design
from carview.drone.models.lineup import STEP, still_design
from carview.drone.models.metrics import describe, score
from carview.drone.models.steps import evaluate, train
from carview.storage.weights import Weights
from carview.training.device import Compute
from carview.workspace import Workspace

NAMES = ("default", "still", "vsnet", "drn")
LAST_EPOCHS = 8


def measure(workspace: Workspace, name: str, design: Design, pretrained: Weights | None) -> float:
    """Prints the model's figures, and gives its error against the truth."""
    store, compute, start = workspace.store, Compute(workspace.settings.device), time.process_time()
    model = train(workspace, compute, store.require_current("state_split"), design, STEP, pretrained)
    seconds, summary, evaluation = time.process_time() - start, model.summary, evaluate(store, compute, model)
    predictions = evaluation.table()
    scores = score(predictions.with_columns(state=true_states(workspace, predictions)).drop_nulls("state"))
    last = " ".join(f"{error:.1%}" for error in model.table("history")["validation_error"].tail(LAST_EPOCHS))
    print(
        f"{name}: {design.network}{f' at {design.image_size} px' if design.image_size else ''},",
        f"{summary['parameters']:,} parameters, {design.epochs} epochs, {seconds:.0f} core-seconds in this run",
    )
    print(f"  validation error {summary['validation_error']:.1%} in epoch {summary['best_epoch']}; the last: {last}")
    print(f"  against the truth, on {scores['pictures']:,} crops: {describe(scores)}, {scores['confusion']}")
    print(f"  against our labels: {describe(evaluation.summary['scores']['test'])}", flush=True)
    return float(1 - scores["accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--vsnet", nargs=2, type=int, default=(96, 20), metavar=("SIDE", "EPOCHS"))
    parser.add_argument("--drn", nargs=2, type=int, default=(80, 6), metavar=("SIDE", "EPOCHS"))
    arguments = parser.parse_args()
    workspace = build_workspace(arguments.folder)
    settings, crops = workspace.settings.state_model, workspace.store.require_current("state_split").table()
    test = crops.filter(split="test")
    print(crops.group_by("split", "state").len().sort("split", "state").pivot("state", index="split"))
    agrees = test.select(pl.col("state") == true_states(workspace, test)).mean().item()
    print(f"Our labels of the test crops agree with the truth in {agrees:.1%}.", flush=True)

    (vsnet_side, vsnet_epochs), (drn_side, drn_epochs) = arguments.vsnet, arguments.drn
    # Each as in the paper's Table 3, where the DRNs have no augmentation.
    designs = {
        "default": clip_design(settings.epochs, settings.seed),
        "vsnet": paper_design("vsnet", vsnet_epochs, settings.seed, image_size=vsnet_side, colour=True, smoothing=0.7),
        "drn": paper_design("drn_d_22", drn_epochs, settings.seed, image_size=drn_side, colour=False, smoothing=None),
    }
    errors = {
        name: measure(workspace, name, *(still_design(workspace) if name == "still" else (designs[name], None)))
        for name in arguments.only
    }
    for baseline in ("vsnet", "drn"):
        if "still" in errors and errors.get(baseline):
            print(f"The still model has {errors['still'] / errors[baseline]:.2f} of {baseline}'s error.")


if __name__ == "__main__":
    main()
