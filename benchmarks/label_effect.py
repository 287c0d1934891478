"""What the labels do to the model: it is trained on the same rendered walks, labelled each way from eight keys.

python -m benchmarks.label_effect SCRATCH [EVALUATION_SET ...]
"""

import argparse
import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.running import timed_run
from benchmarks.walks import SEEDS, rendered
from carview.orientation.steps import Orientation
from carview.synthetic.demo import DETECTOR
from carview.synthetic.scene import Scene
from carview.training.device import Compute
from carview.workspace import Workspace

_UNSEEN_SEEDS = range(730, 750)
_TRAININGS = 3


def fill_inputs(inputs: Path, scratch: Path, evaluation_sets: list[Path]) -> None:
    (videos := inputs / "walkarounds").mkdir(parents=True)
    walks = [rendered(scratch, seed) for seed in SEEDS]
    for walk in walks:
        shutil.copyfile(walk.video, videos / walk.video.name)
    keys = (walk.keys().with_columns(video=pl.lit(walk.video.name)) for walk in walks)
    pl.concat(keys).write_csv(videos / "key_angles.csv")

    # The test vehicles have each way's own labels, so both are scored on other cars with true ones.
    (photos := inputs / "evaluation" / "renders").mkdir(parents=True)
    rows = []
    for seed, scene in zip(_UNSEEN_SEEDS, map(Scene, _UNSEEN_SEEDS), strict=True):
        for number, camera in enumerate(scene.walk.cameras(26, (640, 360))[1:-1]):
            Image.fromarray(scene.shoot(camera).picture).save(photos / f"{seed}-{number}.jpg", quality=92)
            rows.append({"image": f"{seed}-{number}.jpg", "angle": camera.angle, "vehicle": f"unseen-{seed}"})
    pl.DataFrame(rows).write_csv(photos / "labels.csv")
    for folder in evaluation_sets:
        shutil.copytree(folder, inputs / "evaluation" / folder.name, copy_function=shutil.copyfile)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("evaluation_sets", type=Path, nargs="*")
    arguments = parser.parse_args()
    home = arguments.scratch.resolve() / "label-effect"
    if not home.exists():
        fill_inputs(home / "inputs", arguments.scratch, arguments.evaluation_sets)
    os.environ |= dict.fromkeys(("CARVIEW_DETECTORS__PLATE", "CARVIEW_DETECTORS__VEHICLE"), str(DETECTOR))
    # Practice renders have true labels, which would hide the difference.
    os.environ["CARVIEW_ORIENTATION__RENDERS"] = "0"
    for interpolation in ("linear", "camera_path"):
        os.environ["CARVIEW_INTERPOLATION"] = interpolation
        timed_run(interpolation, home)
        workspace, scores = Workspace.open(home), []
        for seed in range(_TRAININGS):
            settings = workspace.settings.orientation.model_copy(update={"seed": seed})
            orientation = Orientation(workspace, Compute(), settings)
            model = orientation.train(workspace.store.require_current("vehicle_split"))
            scores.append(orientation.evaluate_across_datasets(model).summary["scores"])
        for name in scores[0]:
            errors = [each[name]["cmae"] for each in scores]
            print(f"  {name}: CMAE {np.mean(errors):.2f}° (by seed: {np.round(errors, 2).tolist()})", flush=True)


if __name__ == "__main__":
    main()
