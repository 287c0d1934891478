"""Times `carview demo`, checks its labels and masks against the truth, and scores its model on real photos.

    python -m benchmarks.demo SCRATCH [EVALUATION_SET ...]

SCRATCH must be new. Each evaluation set is a folder of photos with labels.csv.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

from benchmarks.running import peak_gigabytes
from carview.angles import signed_difference
from carview.detection.boxes import CORNERS
from carview.privacy.gate import releasable
from carview.privacy.masks import Mask
from carview.synthetic.film import PLATE_CORNERS
from carview.workspace import Workspace

LEGIBLE_HEIGHT = 8


def carview(command: str, home: Path) -> float:
    start, environment = time.monotonic(), {key: value for key, value in os.environ.items() if "CARVIEW_" not in key}
    arguments = [str(Path(sys.executable).with_name("carview")), command]
    subprocess.run(arguments, env=environment | {"CARVIEW_HOME": str(home)}, check=True)
    return time.monotonic() - start


def truth(home: Path, table: str) -> pl.DataFrame:
    return pl.concat(
        pl.read_csv(file, infer_schema_length=None).with_columns(
            vehicle=pl.lit(file.name.removesuffix(f"-{table}.csv"))
        )
        for file in sorted(home.glob(f"truth/*-{table}.csv"))
    )


def check_against_truth(home: Path) -> None:
    pictures = Workspace.open(home).store.require_current("vehicle_split").table()
    pictures = pictures.with_columns(pl.col("vehicle").str.extract(r"(car-\d+)"))
    labelled = pictures.join(truth(home, "frames"), on=["vehicle", "frame"], suffix="_true")
    errors = signed_difference(labelled["angle"], labelled["angle_true"]).abs()
    print(f"labels: {errors.mean()!s:.4}° from the truth on average, over {len(errors)} pictures")

    plates = truth(home, "objects").filter(pl.col("y2") - pl.col("y1") >= LEGIBLE_HEIGHT, label="plate")
    exported = plates.join(releasable(pictures).drop(CORNERS), on=["vehicle", "frame"])
    covered = []
    for row in exported.iter_rows(named=True):
        plate = Image.new("1", (row["width"], row["height"]))
        # Pillow names a pixel by its corner, and fills the last row and column too.
        ImageDraw.Draw(plate).polygon([row[name] - 0.5 for name in PLATE_CORNERS], fill=1)
        shown = np.array(plate.crop([row[name] for name in CORNERS])).sum()  # type: ignore[arg-type]
        for mask in row["masks"]:
            ImageDraw.Draw(plate).polygon(Mask.from_row(mask).outline, fill=0)
        covered.append(np.array(plate.crop([row[name] for name in CORNERS])).sum() <= 0.05 * shown)  # type: ignore[arg-type]
    for (is_main,), group in exported.with_columns(covered=pl.Series(covered)).group_by("is_main"):
        whose = "the main car's" if is_main else "other cars'"
        print(f"{whose} plates in exported pictures: {group['covered'].sum()} of {group.height} are 95% masked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("evaluation_sets", type=Path, nargs="*")
    arguments = parser.parse_args()
    home = arguments.scratch.resolve()
    home.mkdir(parents=True)

    seconds = carview("demo", home)
    print(f"demo: {seconds:.0f} s, {peak_gigabytes():.2f} GB", flush=True)
    print(f"demo again: {carview('demo', home):.1f} s")
    check_against_truth(home)
    for photos in arguments.evaluation_sets:
        shutil.copytree(photos, home / "inputs" / "evaluation" / photos.name, copy_function=shutil.copyfile)
    sys.stdout.flush()
    carview("run", home)


if __name__ == "__main__":
    main()
