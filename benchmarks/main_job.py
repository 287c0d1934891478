"""Times `carview run` from nothing, again with no change, after one changed key and after one more video.

    python -m benchmarks.main_job INPUTS SCRATCH

The models are the ones that the CARVIEW_ variables name. SCRATCH must be new. SCRATCH/default is left as the first run
made it, for `benchmarks.orientation`.
"""

import argparse
import csv
import shutil
from pathlib import Path

import polars as pl

from benchmarks.running import peak_gigabytes, timed_run
from carview.synthetic.film import film_walkaround, key_angles


def change_one_key(table: Path) -> None:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    rows[1]["angle"] = str(float(rows[1]["angle"]) + 1)
    pl.DataFrame(rows).write_csv(table)


def add_one_video(table: Path) -> None:
    """A render that is long enough to give a picture for nearly every degree."""
    film = film_walkaround(101, size=(1280, 720), seconds=30, rate=15)
    table.with_name("one-more.mp4").write_bytes(film.video)
    keys = key_angles(film.frames).with_columns(video=pl.lit("one-more.mp4"))
    pl.concat([pl.read_csv(table, infer_schema=False), keys.cast(pl.String)], how="diagonal").write_csv(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("scratch", type=Path)
    arguments = parser.parse_args()
    home = arguments.scratch.resolve() / "default"
    home.mkdir(parents=True)
    shutil.copytree(arguments.inputs, home / "inputs", copy_function=shutil.copyfile)

    timed_run("first run", home)
    print(f"peak memory: {peak_gigabytes():.2f} GB")
    timed_run("second run", home)
    changed = Path(shutil.copytree(home, home.with_name("changed")))
    keys = changed / "inputs" / "walkarounds" / "key_angles.csv"
    change_one_key(keys)
    timed_run("one key changed", changed)
    add_one_video(keys)
    timed_run("one more video", changed)


if __name__ == "__main__":
    main()
