"""A detector's dataset as local files, which is all that ultralytics reads."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polars as pl
from filelock import FileLock
from PIL import Image

from carview.detection.aerial_scale import training_sides
from carview.media.photo import decode_photo, encode_jpeg
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.places import fingerprint
from carview.storage.store import Store

# ultralytics passes over a narrower picture without a word.
_LEAST_SIDE = 10


@contextmanager
def scratch_folder(home: Path, detector: str) -> Iterator[Path]:
    """It holds unmasked pictures, so it is private, and has a fixed name by which a killed run's files are found."""
    folder = home / "scratch" / fingerprint(detector)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder.parent / ".gitignore").write_text("*\n")
    with FileLock(folder.with_suffix(".lock")):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def lay_out(store: Store, pictures: pl.DataFrame, folder: Path, side: int | None) -> None:
    """Write images/<split>/ and labels/<split>/: upright, and scaled once so that no epoch decodes a large photo.

    With no `side`, the pictures are aerial, and each is scaled by the length of its vehicles.
    """
    sides = [side] * pictures.height if side else training_sides(pictures)

    def write(row: dict[str, Any]) -> None:
        picture = decode_photo(store.read_picture(row["picture"]), row["image"])
        size = [max(_LEAST_SIDE, round(length * sides[row["index"]] / max(picture.size))) for length in picture.size]
        # With the filter that the picture would be scaled by in use.
        method = cv2.INTER_LINEAR if side else cv2.INTER_AREA
        scaled = Image.fromarray(cv2.resize(np.asarray(picture), size, interpolation=method))
        stem = f"{row['split']}/{row['index']:07}"
        (folder / "images" / f"{stem}.jpg").write_bytes(encode_jpeg(scaled, 95))
        lines = [" ".join(map(str, box.values())) for box in row["boxes"]]
        (folder / "labels" / f"{stem}.txt").write_text("\n".join(lines))

    for split in pictures["split"].unique():
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True)
    written = threaded_map(write, pictures.with_row_index().iter_rows(named=True))
    list(track(written, "Scaling pictures", pictures.height))
