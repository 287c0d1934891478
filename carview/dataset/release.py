"""The labels and the split of a Car Full View release, in whichever form a folder holds it."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from carview.angles import wrap
from carview.dataset.photo_labels import PhotoLabel, is_tiny, only_photo, usable_labels
from carview.dataset.release_archives import read_metadata
from carview.dataset.release_layout import find_parts, missing_shards
from carview.dataset.unpacked_release import UnpackedPhoto, unpack
from carview.detection.boxes import CORNERS, Box
from carview.errors import InputError
from carview.media.photo import is_photo
from carview.storage.inputs import InputFile, NameIndex
from carview.storage.store import Store
from carview.storage.tables import Row, read_table

FORMULA_START = r"[=+\-@\t\r]"
_GUARDED_FORMULA = re.compile(f"^'(?={FORMULA_START})")
# pandas writes 3.0 once a column has a gap.
_BARE_NUMBER = re.compile(r"0*([0-9]+)([.,]00?)?")
_NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "none", "null"}


@dataclass(frozen=True)
class Release:
    labels: list[PhotoLabel] = field(default_factory=list)
    parts: list[tuple[str, str]] = field(default_factory=list)
    """Each vehicle id with each part that lists it."""
    unpacked: dict[str, UnpackedPhoto] = field(default_factory=dict)
    """The labels' images that are not files of their own."""
    problems: list[str] = field(default_factory=list)


def read_release(store: Store, files: Mapping[str, InputFile], folder: str) -> Release:
    """Each part is read from the first of its forms that has a usable row, so a zip may stay beside its contents."""
    reader = _Reader(store, files, folder, NameIndex(files))
    labels: dict[str, PhotoLabel] = {}
    problems, parts = [], set()
    for part, forms in find_parts(files).items():
        found, faults = reader.first_usable(forms)
        labels |= {label.row.place: label for label in found}
        problems += faults
        parts |= {(label.vehicle, part) for label in found if label.vehicle}
    # Two parts may list one picture.
    agreed = usable_labels((label.row for label in labels.values()), lambda row: labels[row.place], problems)
    return Release(agreed, sorted(parts), reader.unpacked, problems)


def vehicle_id(identity: str, folder: str) -> str:
    """A number only counts the cars of its own release, so it takes the set's name. Other ids are shared."""
    if number := _BARE_NUMBER.fullmatch(identity):
        return f"{posixpath.basename(folder)}#{number[1]}"
    return _GUARDED_FORMULA.sub("", identity)


@dataclass(frozen=True)
class _Reader:
    store: Store
    files: Mapping[str, InputFile]
    folder: str
    index: NameIndex
    unpacked: dict[str, UnpackedPhoto] = field(default_factory=dict)

    def first_usable(self, forms: list[list[str]]) -> tuple[list[PhotoLabel], list[str]]:
        all_problems = []
        for names in forms:
            labels, problems = [], missing_shards(names, self.folder)
            for name in names:
                try:
                    labels += self._read(name, problems)
                except InputError as error:
                    problems.append(str(error))
            if labels:
                return labels, problems
            all_problems += problems
        return [], all_problems

    def _read(self, name: str, problems: list[str]) -> list[PhotoLabel]:
        file, shown = self.files[name], f"{self.folder}/{name}"
        if name.lower().endswith(".csv"):
            rows = read_table(file.read(), shown, ["image", "vehicle", "angle"], CORNERS)
        elif name.lower().endswith(".jsonl"):
            rows = read_metadata(file.read(), shown)
        else:
            return self._read_archive(name, problems)
        return usable_labels(rows, lambda row: self._label(row, self._photo(row, posixpath.dirname(name))), problems)

    def _read_archive(self, name: str, problems: list[str]) -> list[PhotoLabel]:
        file = self.files[name]
        rows, faults = unpack(self.store, file, f"{self.folder}/{name}")
        problems += faults
        for row, picture in rows:
            if picture:
                member = row.text("image")
                self.unpacked[f"{name}/{member}"] = UnpackedPhoto(f"{file.name}/{member}", picture, self.store)
        return usable_labels(
            (row for row, _ in rows), lambda row: self._label(row, f"{name}/{row.text('image')}"), problems
        )

    def _photo(self, row: Row, beside: str) -> str:
        """The authors' paths start below `images/`, and those of an export beside the table."""
        paths = [posixpath.join(beside, below, row.text("image")) for below in ("images", "")]
        exact = [path for path in paths if path in self.index.names]
        return only_photo(
            row, exact[:1] or [name for path in paths for name in self.index.matches(path) if is_photo(name)]
        )

    def _label(self, row: Row, image: str) -> PhotoLabel:
        if (identity := row.cells.get("vehicle", "")).lower() in _NO_VALUE:
            raise row.error(f"identity is {identity or 'empty'}. Fill it in, or remove the row.")
        return PhotoLabel(image, wrap(row.degrees("angle")), vehicle_id(identity, self.folder), _box(row), row)


def _box(row: Row) -> Box | None:
    """The boxes come from a detector. Where it found no car, the angle still holds and our own detector looks."""
    if all(row.cells.get(corner, "").lower() in _NO_VALUE for corner in CORNERS):
        return None
    box = Box(*map(row.pixels, CORNERS))
    return None if is_tiny(box) else box
