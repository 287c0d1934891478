"""How well real plates and faces are covered, and whether any tag survives `carview anonymize`.

    python -m benchmarks.masking_photos SCRATCH PLATES_FOLDER FORMATS_FOLDER

The detectors come from the CARVIEW_DETECTORS__ variables.
"""

import argparse
import math
from importlib.metadata import distribution
from pathlib import Path

import av
import numpy as np
import polars as pl
from PIL import ExifTags, Image

from benchmarks.leaks import MOST_SHOWN, covered_by, default_call, filled
from carview.anonymize.files import Anonymizer
from carview.detection.detectors import Detectors
from carview.errors import InputError
from carview.media.photo import decode_photo, is_photo
from carview.privacy.check import photo_masks
from carview.privacy.masks import Mask
from carview.privacy.search import Search
from carview.training.device import Compute
from carview.workspace import Workspace

# Model-labelled, from forehead to chin.
_FACES = {
    "zidane.jpg": [(530, 240, 660, 440), (915, 90, 1060, 285)],
    "bus.jpg": [(110, 415, 158, 475), (268, 420, 310, 475)],
}
_SLANTED_DEGREES = 10
# What MP4 itself requires, and the encoder's name.
_OWN_TAGS = {"major_brand", "minor_version", "compatible_brands", "encoder", "language", "handler_name", "vendor_id"}


def masks_of(search: Search, picture: Image.Image) -> list[Mask]:
    return photo_masks(search, picture, search.scene(picture), None)


def plates(search: Search, folder: Path) -> None:
    rows = []
    for image, *numbers in pl.read_csv(folder / "plates.csv").iter_rows():
        picture, corners = decode_photo((folder / image).read_bytes(), image), np.reshape(numbers, (4, 2))
        plate, ours = filled(corners, (0, 0, *picture.size)), masks_of(search, picture)
        slant = abs(math.degrees(math.atan2(*(corners[1] - corners[0] + corners[2] - corners[3])[::-1])))
        methods = {"ours": ours, "padded box": [mask._replace(rise=0) for mask in ours]}
        for method, masks in (methods | {"default call": default_call(search.detectors.plate, picture)}).items():
            covered = covered_by(masks, picture.size)
            on_plate = [mask for mask in masks if mask.label == "plate" and mask.box.holds(*corners.mean(0))]
            outside = (covered_by(on_plate, picture.size) & ~plate).sum()
            everywhere = (covered & ~plate).sum()
            rows.append((image, method, slant, covered[plate].mean(), covered.mean(), outside, everywhere))
    table = pl.DataFrame(rows, ["image", "method", "slant", "cover", "area", "outside", "everywhere"], orient="row")
    for (method,), own in table.group_by("method", maintain_order=True):
        missed, slanted = own.filter(pl.col("cover") < 1 - MOST_SHOWN), own.filter(pl.col("slant") > _SLANTED_DEGREES)
        print(
            f"{method}: {own.height - missed.height} of {own.height} covered, {own['area'].mean():.2%} masked. "  # type: ignore[str-bytes-safe]
            f"{slanted.height} slanted: {slanted['outside'].sum():,} px outside the plate in its own masks and "
            f"{slanted['everywhere'].sum():,} in all, mean cover {slanted['cover'].mean():.4f}, "  # type: ignore[str-bytes-safe]
            f"least {slanted['cover'].min():.4f}. Missed: {missed.select('image', pl.col('cover').round(2)).rows()[:4]}"  # type: ignore[str-bytes-safe]
        )


def faces(search: Search) -> None:
    for name, boxes in _FACES.items():
        path = distribution("ultralytics-opencv-headless").locate_file(f"ultralytics/assets/{name}")
        picture = decode_photo(Path(str(path)).read_bytes(), name)
        covered = covered_by(masks_of(search, picture), picture.size)
        shares = [f"{covered[top:bottom, left:right].mean():.0%}" for left, top, right, bottom in boxes]
        print(f"{name}: faces covered {', '.join(shares)}; {covered.mean():.0%} of the picture is masked")


def tags_of(path: Path) -> set[str]:
    if is_photo(path.name):
        with Image.open(path) as photo:
            located = {"GPS"} if photo.getexif().get_ifd(ExifTags.IFD.GPSInfo) else set()
            return {str(key) for key in photo.info if not str(key).startswith("jfif")} | located
    with av.open(path, metadata_errors="ignore") as container:
        keys = {key for each in (container, *container.streams) for key in each.metadata} - _OWN_TAGS
        return keys | {f"{stream.type} track" for stream in list(container.streams)[1:]}


def tags(detectors: Detectors, folder: Path, out: Path) -> None:
    located = copies = surviving = 0
    for result in Anonymizer(detectors, out).anonymize([folder]):
        if isinstance(result, InputError):
            print(f"  {result}")
            continue
        located += any("GPS" in tag or "location" in tag for tag in tags_of(Path(result.source)))
        copies += 1
        surviving += len(tags_of(Path(result.output)))
    print(f"formats: {copies} copies, {located} of files with a location; {surviving} tags or other tracks survive")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scratch", "plates", "formats"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    detectors = Detectors(Workspace.open(arguments.scratch / "home"), Compute())
    plates(Search(detectors), arguments.plates)
    faces(Search(detectors))
    tags(detectors, arguments.formats, arguments.scratch / "formats")


if __name__ == "__main__":
    main()
