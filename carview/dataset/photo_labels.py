"""A photo set's `labels.csv`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from carview.angles import wrap
from carview.detection.boxes import CORNERS, Box
from carview.errors import InputError
from carview.media.photo import is_photo
from carview.storage.inputs import InputFile, NameIndex
from carview.storage.tables import Row, read_table

LABELS = "labels.csv"
# Anything smaller is a box in shares of the picture, or one with points between its thousands.
_SMALLEST_BOX_SIDE = 8


@dataclass(frozen=True)
class PhotoLabel:
    image: str
    angle: float
    vehicle: str | None
    box: Box | None
    row: Row = field(compare=False)


def read_labels(files: Mapping[str, InputFile], folder: str) -> tuple[list[PhotoLabel], list[str]]:
    """The usable labels in order of image, and what is wrong with each of the other rows."""
    table = next((file for name, file in files.items() if name.casefold() == LABELS), None)
    if table is None:
        raise InputError(f"{folder}: it has no {LABELS}. Add one with the headers image, angle.")
    index = NameIndex(filter(is_photo, files))
    labels: dict[str, PhotoLabel] = {}
    disputed: set[str] = set()
    problems: list[str] = []
    for row in read_table(table.read(), f"{folder}/{LABELS}", ["image", "angle"], ["vehicle", *CORNERS]):
        try:
            label = _label(row, index, with_hint=len(problems) < 5)
            if (earlier := labels.setdefault(label.image, label)) != label:
                disputed.add(label.image)
                raise row.error(f"{label.image} has another label on line {earlier.row.line}. Remove one of the rows.")
        except InputError as error:
            problems.append(str(error))
    return [labels[image] for image in sorted(labels.keys() - disputed)], problems


def _label(row: Row, index: NameIndex, *, with_hint: bool) -> PhotoLabel:
    """A hint compares the name with every file, which is too slow for a table in which every row is wrong."""
    typed = row.text("image")
    matches = index.matches(typed)
    if not matches:
        raise row.error(
            f"there is no photo {typed}. Correct or remove the row.{index.hint(typed) if with_hint else ''}"
        )
    if len(matches) > 1:
        raise row.error(f"{typed} may be {matches[0]} or {matches[1]}. Give the whole path.")
    box = Box(*map(row.pixels, CORNERS)) if any(map(row.has, CORNERS)) else None
    if box and min(box.width, box.height) < _SMALLEST_BOX_SIDE:
        raise row.error(
            "the box is empty or tiny. Give x1, y1 as its top left and x2, y2 as its bottom right, in pixels."
        )
    vehicle = row.text("vehicle") if row.has("vehicle") else None
    return PhotoLabel(matches[0], wrap(row.degrees("angle")), vehicle, box, row)
