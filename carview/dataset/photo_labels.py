"""A photo set's `labels.csv`."""

from collections.abc import Callable, Iterable, Mapping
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


def labels_table(files: Mapping[str, InputFile]) -> InputFile | None:
    return next((file for name, file in files.items() if name.casefold() == LABELS), None)


def read_labels(table: InputFile, files: Mapping[str, InputFile], folder: str) -> tuple[list[PhotoLabel], list[str]]:
    """The usable labels in order of image, and what is wrong with each of the other rows."""
    index = NameIndex(filter(is_photo, files))
    rows = read_table(table.read(), f"{folder}/{LABELS}", ["image", "angle"], ["vehicle", *CORNERS])
    problems: list[str] = []
    # A hint compares the name with every file, which is too slow for a table in which every row is wrong.
    return usable_labels(rows, lambda row: _label(row, index, with_hint=len(problems) < 5), problems), problems


def usable_labels(rows: Iterable[Row], label_of: Callable[[Row], PhotoLabel], problems: list[str]) -> list[PhotoLabel]:
    """One label for each image, in order. Faulty rows, and rows that contradict each other, go to `problems`."""
    labels: dict[str, PhotoLabel] = {}
    disputed: set[str] = set()
    for row in rows:
        try:
            label = label_of(row)
            if (earlier := labels.setdefault(label.image, label)) != label:
                disputed.add(label.image)
                raise dispute(label, earlier)
        except InputError as error:
            problems.append(str(error))
    return [labels[image] for image in sorted(labels.keys() - disputed)]


def dispute(label: PhotoLabel, other: PhotoLabel) -> InputError:
    place = f"on line {other.row.line}" if other.row.table == label.row.table else f"in {other.row.place}"
    return label.row.error(f"{label.image} has another label {place}. Remove one of the rows.")


def only_photo(row: Row, matches: list[str], hint: str = "") -> str:
    """The one of `matches` that the row's image means."""
    typed = row.text("image")
    if not matches:
        raise row.error(f"there is no photo {typed}. Correct or remove the row.{hint}")
    if len(matches) > 1:
        raise row.error(f"{typed} may be {matches[0]} or {matches[1]}. Give the whole path.")
    return matches[0]


def is_tiny(box: Box) -> bool:
    return min(box.width, box.height) < _SMALLEST_BOX_SIDE


def _label(row: Row, index: NameIndex, *, with_hint: bool) -> PhotoLabel:
    matches = index.matches(typed := row.text("image"))
    image = only_photo(row, matches, index.hint(typed) if with_hint and not matches else "")
    box = Box(*map(row.pixels, CORNERS)) if any(map(row.has, CORNERS)) else None
    if box and is_tiny(box):
        raise row.error(
            "the box is empty or tiny. Give x1, y1 as its top left and x2, y2 as its bottom right, in pixels."
        )
    vehicle = row.text("vehicle") if row.has("vehicle") else None
    return PhotoLabel(image, wrap(row.degrees("angle")), vehicle, box, row)
