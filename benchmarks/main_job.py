"""Times `carview run` from nothing, again with no change, and after one changed key; then scores both framings.

    python -m benchmarks.main_job INPUTS SCRATCH

The models are the ones that the CARVIEW_ variables name. SCRATCH must be new.
"""

import argparse
import csv
import io
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
from PIL import Image, ImageOps

from carview.angles import signed_difference
from carview.detection.boxes import CORNERS
from carview.errors import InputError
from carview.media.photo import decode_photo
from carview.orientation.metrics import describe
from carview.orientation.versions import load_champion
from carview.status import champion_status
from carview.training.registry import Registry
from carview.workspace import Workspace


def timed_run(title: str, home: Path) -> None:
    steps = home / "data" / "steps"
    before, start = set(steps.glob("*/*")), time.monotonic()
    command = [sys.executable, "-c", "from pipelines.cli import main; main()", "run"]
    subprocess.run(command, env=os.environ | {"CARVIEW_HOME": str(home)}, check=True, stdout=subprocess.DEVNULL)
    seconds, built = time.monotonic() - start, set(steps.glob("*/*")) - before
    versions = len(Registry(Workspace.open(home)).client.search_model_versions())
    print(f"{title}: {seconds:.1f} s, {len(built)} steps built, {versions} versions registered", flush=True)


def change_one_key(table: Path) -> None:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    rows[1]["angle"] = str(float(rows[1]["angle"]) + 1)
    pl.DataFrame(rows).write_csv(table)


def score_framings(workspace: Workspace) -> None:
    """The test vehicles' pictures as they are, cropped to the car, and cropped and then padded to portrait."""
    store, champion = workspace.store, load_champion(Registry(workspace))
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
        angles = [answer.angle for answer in champion.predict(photos) if not isinstance(answer, InputError)]
        errors = pictures.select(signed_difference(pl.lit(pl.Series(angles)), pl.col("angle")).abs()).to_series()
        print(f"test vehicles, {framing}: CMAE {errors.mean()!s:.4}°, median {errors.median()!s:.4}°")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("scratch", type=Path)
    arguments = parser.parse_args()
    home = arguments.scratch.resolve()
    home.mkdir(parents=True)
    shutil.copytree(arguments.inputs, home / "inputs", copy_function=shutil.copyfile)

    timed_run("first run", home)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GB")
    workspace = Workspace.open(home)
    for name, scores in (champion_status(Registry(workspace)) or {})["scores"].items():
        print(f"{name}: {describe(scores)}, 90% interval covers {scores['interval_coverage']:.1%}")
    score_framings(workspace)
    timed_run("second run", home)
    change_one_key(home / "inputs" / "walkarounds" / "key_angles.csv")
    timed_run("one key changed", home)


if __name__ == "__main__":
    main()
