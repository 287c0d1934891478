"""Rebuilds the demo's detector: renders labelled pictures, trains on them through the detector assets, and saves it.

    python -m pipelines.demo_detector SCRATCH

Run it again with the same folder to carry on after a stop.
"""

import shutil
from pathlib import Path

import typer

from carview.detection.detectors import Detectors
from carview.detection.steps import trained_weights
from carview.errors import CarviewError
from carview.progress import showing_progress
from carview.settings import FILE_NAME
from carview.synthetic.demo import DETECTOR, SIZE
from carview.synthetic.detector_pictures import write_detector_pictures
from carview.training.device import Compute
from carview.workspace import Workspace
from pipelines.run import Runner

# Apart from those of the demo and the benchmarks, whose cars the detector must not have seen.
_SEEDS = {"train": range(10_000, 10_400), "val": range(11_000, 11_016), "test": range(12_000, 12_030)}
_VIEWS = 8
_ARCHITECTURE = DETECTOR.with_suffix(".yaml")
_SETTINGS = f"""\
[detector_training]
start = "{_ARCHITECTURE.name}"
epochs = 7
batch_size = 8
learning_rate = 0.003
"""


def rebuild(scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(_ARCHITECTURE, scratch / _ARCHITECTURE.name)
    (scratch / FILE_NAME).write_text(_SETTINGS)
    workspace = Workspace.open(scratch)
    pictures = workspace.inputs / "detectors" / "demo"
    with showing_progress():
        if not (pictures / "classes.txt").exists():
            write_detector_pictures(pictures, _SEEDS, _VIEWS, SIZE)
        if errors := Runner(Detectors(workspace, Compute(workspace.settings.device))).run().errors:
            raise CarviewError(errors[0])
    DETECTOR.write_bytes(trained_weights(workspace, "demo"))
    print(f"Saved {DETECTOR}. `CARVIEW_HOME={scratch} carview status` shows its scores.")


if __name__ == "__main__":
    typer.run(rebuild)
