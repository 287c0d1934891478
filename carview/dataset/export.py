"""The current dataset in the layout of the Car Full View release."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl
from PIL import Image
from upath import UPath

from carview.dataset.audit import audit_export, audit_files
from carview.dataset.release import FORMULA_START
from carview.dataset.split import split_pictures
from carview.detection.boxes import CORNERS
from carview.errors import CarviewError
from carview.media.photo import encode_jpeg
from carview.privacy.flags import OUTDATED_MASKS, REASONS
from carview.privacy.gate import releasable, release, with_later_reviews
from carview.progress import track
from carview.storage.places import write_whole
from carview.storage.store import Store

_TABLES = {"train": "train.csv", "validation": "val.csv", "test": "test.csv"}


@dataclass(frozen=True)
class Export:
    dataset_version: str
    exported: int
    held: int
    notices: list[str]


def refuse_used_folder(out: UPath) -> None:
    """Files of an earlier export would stay beside the new ones, even pictures that are now held."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise CarviewError(f"{out} is not an empty folder. Export to a new one.")


def export_cfv(store: Store, out: UPath) -> Export:
    """Write `images/`, a CSV for each split, and the audit. Pictures are masked, and held ones are left out."""
    split = store.require_current("vehicle_split")
    refuse_used_folder(out)
    pictures = with_later_reviews(store, split_pictures(split))
    allowed = releasable(pictures).with_columns(angle=pl.coalesce("degree", "angle"))
    allowed = allowed.sort("vehicle", "angle", "picture")

    def write(row: dict[str, Any], picture: Image.Image) -> str:
        vehicle = re.sub(r"[^A-Za-z0-9_-]+", "-", row["vehicle"]).strip("-")[:60]
        path = f"images/{vehicle}_{round(row['angle']) % 360:03d}_{row['picture'][:12]}.jpg"
        write_whole(out / path, encode_jpeg(picture))
        return path

    paths = list(track(release(store, allowed, write), "Exporting", allowed.height))
    if len(paths) < allowed.height:
        raise CarviewError(f"A review was saved during the export. Delete {out}, run `carview run`, and export again.")
    allowed = allowed.with_columns(pl.Series("image_path", paths, pl.String))
    rows = allowed.select(
        "split",
        "image_path",
        # A spreadsheet would run an id that starts like a formula.
        pl.col("vehicle").str.replace(f"^({FORMULA_START})", "'$1").alias("identity"),
        pl.col("angle").round(6).cast(pl.String).str.strip_suffix(".0"),
        pl.col(CORNERS).round().cast(pl.Int32),
    )
    for name, file in _TABLES.items():
        write_whole(out / file, rows.filter(split=name).drop("split").write_csv().encode())
    dataset = store.input_of(split, "dataset")
    audit = audit_export(store, dataset, pictures, allowed)
    for name, data in audit_files(audit).items():
        write_whole(out / name, data)
    notices = list(audit["notices"])
    if outdated := audit["held"].get(OUTDATED_MASKS):
        notices.append(f"{outdated:,} images are held as {REASONS[OUTDATED_MASKS]}. `carview run` masks them anew.")
    return Export(dataset.fingerprint, allowed.height, pictures.height - allowed.height, notices)
