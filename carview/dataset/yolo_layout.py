"""Which files of a folder in YOLO format are pictures, which are their labels, and which names the classes."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from carview.media.photo import is_photo

CLASSES = "classes.txt"


@dataclass
class Layout:
    labels: dict[str, str | None] = field(default_factory=dict)
    """Each picture's label file. A picture without one shows background."""
    class_lists: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def subfolders(picture: str) -> list[str]:
    """The picture's folders apart from images/, so that images/train/ and train/images/ come to the same."""
    return (_key(picture, "images") or "").split("/")[:-1]


def read_layout(names: Collection[str], folder: str) -> Layout:
    layout = Layout()
    pictures: dict[str, str] = {}
    labels: dict[str, str] = {}
    for name in names:
        # labelImg keeps a copy of the list among the labels.
        if PurePosixPath(name).name.lower() == CLASSES:
            layout.class_lists.append(name)
            continue
        found, key = (pictures, _key(name, "images")) if is_photo(name) else (labels, _key(name, "labels"))
        if key is None or not (is_photo(name) or name.lower().endswith(".txt")):
            continue
        if (first := found.setdefault(key, name)) != name:
            layout.problems.append(
                f"{folder}/{name}: it has the same stem as {first}, so labels cannot be paired. Rename one."
            )
    layout.labels = {name: labels.get(key) for key, name in pictures.items()}

    unlabelled = [name for name, label in layout.labels.items() if label is None]
    if not layout.class_lists:
        layout.problems.append(f"{folder}/{CLASSES} is missing. Write one name on each line, starting with class 0.")
    if not pictures:
        layout.problems.append(f"{folder}/images: it holds no pictures. Put them there, and their labels in labels/.")
        return layout
    texts = {name.casefold() for name in names} - set(map(str.casefold, layout.class_lists))
    layout.problems += [
        f"{folder}/{name}: its label file lies beside it. Put pictures in images/, and their labels in labels/."
        for name in names
        if is_photo(name)
        and not layout.labels.get(name)
        and str(PurePosixPath(name.casefold()).with_suffix(".txt")) in texts
    ]
    if len(unlabelled) > len(pictures) / 2:
        layout.problems.append(
            f"{folder}: {len(unlabelled):,} of {len(pictures):,} pictures have no label file, such as {unlabelled[0]}. "
            "Give each a .txt file with the same subfolder and stem in labels/: an empty one if it shows nothing."
        )
    layout.problems += [
        f"{folder}/{name}: no picture in images/ has this subfolder and stem. Add the picture, or remove the file."
        for key, name in labels.items()
        if key not in pictures
    ]
    return layout


def _key(name: str, part: str) -> str | None:
    """What a picture and its label share, or nothing if the file is not below a folder named `part`."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).casefold())
    folders = list(path.parent.parts)
    if part not in folders:
        return None
    folders.remove(part)
    return "/".join([*folders, path.stem])
