"""The orientation model's accuracy, on the workspace that `benchmarks.main_job` left in SCRATCH.

    python -m benchmarks.orientation SCRATCH default NO_CAR_PHOTO...
    python -m benchmarks.orientation SCRATCH more PHOTO_SET
    python -m benchmarks.orientation SCRATCH paper [SETTING=VALUE ...]

`default` scores that workspace's champion, `more` the default with one more photo set to train on, and `paper` the
paper's recipe on the same split, with any of the settings in [orientation] changed.
"""

import argparse
import io
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageOps

from benchmarks.running import timed_run
from carview.angles import signed_difference
from carview.detection.boxes import CORNERS
from carview.errors import InputError
from carview.media.photo import decode_photo
from carview.orientation.metrics import describe, score
from carview.orientation.predictor import Prediction, Predictor
from carview.orientation.steps import Orientation
from carview.orientation.versions import load_champion
from carview.progress import showing_progress
from carview.settings import OrientationSettings
from carview.storage.store import Version
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace


def print_scores(orientation: Orientation, model: Version) -> None:
    test, others = orientation.test(model).table(), orientation.evaluate_across_datasets(model).table()
    sets = {"test": test, "test, scan-*": test.filter(pl.col("source").str.starts_with("scan-"))}
    for table, prefix in ((test, "test, "), (others, "")):
        sets |= {f"{prefix}{name}": rows for (name,), rows in table.partition_by("collection", as_dict=True).items()}
    print(f"validation: {model.summary['validation_cmae']:.2f}° at epoch {model.summary['best_epoch']}")
    for name, rows in sets.items():
        scores = score(rows)
        interval = f"median interval ±{rows['interval'].median()!s:.4}°, covers {scores['interval_coverage']:.1%}"
        print(f"{name}, {rows.height} pictures of {scores['vehicles']} vehicles: {describe(scores)}, {interval}")


def answers(predictor: Predictor, photos: Iterable[Path | bytes]) -> list[Prediction]:
    found = list(predictor.predict(photos))
    if errors := [answer for answer in found if isinstance(answer, InputError)]:
        raise errors[0]
    return [answer for answer in found if isinstance(answer, Prediction)]


def score_framings(workspace: Workspace, champion: Predictor) -> None:
    """The test vehicles' pictures as they are, cropped to the car, and cropped and then padded to portrait."""
    store = workspace.store
    pictures = store.require_current("vehicle_split").table().filter(split="test").drop_nulls("x1").gather_every(3)

    def framed(picture: str, box: tuple[float, float, float, float], framing: str) -> bytes:
        whole = decode_photo(store.read_picture(picture), picture)
        photo: Image.Image = whole if framing == "whole" else whole.crop(box)
        if framing == "portrait":
            photo = ImageOps.pad(photo, (photo.width, photo.width * 4 // 3), color="grey")
        photo.save(buffer := io.BytesIO(), "BMP")
        return buffer.getvalue()

    for framing in ("whole", "tight", "portrait"):
        photos = (framed(row[0], row[1:], framing) for row in pictures.select("picture", *CORNERS).iter_rows())
        angles = np.array([answer.angle for answer in answers(champion, photos)])
        errors = np.abs(signed_difference(angles, pictures["angle"].to_numpy()))
        print(f"every third test picture, {framing}: CMAE {errors.mean():.2f}°")


def default(home: Path, no_car_photos: list[str]) -> None:
    workspace = Workspace.open(home)
    print_scores(Orientation(workspace, Compute()), workspace.store.require_current("orientation_model"))
    champion = load_champion(Registry(workspace))
    score_framings(workspace, champion)
    intervals = [answer.interval for answer in answers(champion, map(Path, no_car_photos))]
    print(f"photos of no car: intervals of {sorted(intervals)}")


def more(home: Path, photo_sets: list[str]) -> None:
    shutil.rmtree(larger := home.with_name("more"), ignore_errors=True)
    shutil.copytree(home, larger)
    for folder in map(Path, photo_sets):
        shutil.copytree(folder, larger / "inputs" / "photos" / folder.name, copy_function=shutil.copyfile)
    timed_run("with more photos", larger)
    workspace = Workspace.open(larger)
    print_scores(Orientation(workspace, Compute()), workspace.store.require_current("orientation_model"))


def paper(home: Path, changes: list[str]) -> None:
    workspace = Workspace.open(home)
    settings = OrientationSettings.model_validate({"recipe": "paper", **dict(each.split("=") for each in changes)})
    orientation = Orientation(workspace, Compute(), settings)
    with showing_progress():
        model = orientation.train(workspace.store.require_current("vehicle_split"), step="experiment_model")
    best_so_far = model.table("history")["validation_error"].cum_min()
    print(f"best validation error after every fifth epoch: {best_so_far.gather_every(5, 4).round(2).to_list()}")
    print_scores(orientation, model)


def main() -> None:
    rows = {row.__name__: row for row in (default, more, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("row", choices=rows)
    parser.add_argument("values", nargs="*")
    arguments = parser.parse_args()
    rows[arguments.row](arguments.scratch.resolve() / "default", arguments.values)


if __name__ == "__main__":
    main()
