"""YOLO's text files: classes.txt, and a row for each box."""

import math
import re
from enum import StrEnum
from typing import NamedTuple

from carview.errors import InputError
from carview.storage.text import decode_text

# Rounding, and tools that count pixels from 1, put a box this far outside its picture.
EDGE_TOLERANCE = 0.02


class Label(NamedTuple):
    """The box's centre and size, as shares of the upright picture's width and height."""

    class_id: int
    x: float
    y: float
    width: float
    height: float


class Doubt(StrEnum):
    OVERHANG = (
        "boxes that reach well past the picture's edge, and were cut there. "
        "Check that rows give the centre and size, not corners"
    )
    POLYGON = "long rows, which were read as polygons. If they are boxes with keypoints, keep their first five columns"


def read_classes(data: bytes, name: str) -> list[str]:
    lines = _lines(data, name)
    if not lines:
        raise InputError(f"{name}: it names no class. Write one name on each line, starting with class 0.")
    numbered = [re.fullmatch(rf"{class_id}[\s:,]+(\S.*)", text) for class_id, text in enumerate(lines.values())]
    classes = [match[1] for match in numbered if match] if all(numbered) else list(lines.values())
    # Pasted from a data.yaml, or counted from 1: either would give every box the wrong name.
    is_misnumbered = len(lines) > 1 and all(re.match(rf"{n}[\s:,]+\S", text) for n, text in enumerate(classes, 1))
    if is_misnumbered or any(re.match(r"(names|nc)\s*:", text) for text in classes):
        raise InputError(f"{name}: it holds more than the names. Write one name on each line, starting with class 0.")
    for position, (line, text) in enumerate(zip(lines, classes, strict=True)):
        if text.casefold() in map(str.casefold, classes[:position]):
            raise InputError(f"{name}, line {line}: {text} is named twice. Give each class its own name.")
    return classes


def read_boxes(data: bytes, name: str, classes: int) -> tuple[list[Label], set[Doubt]]:
    """Each distinct box, cut to the picture, and what a person should check about them."""
    labels, doubts = [], set()
    for line, text in _lines(data, name).items():
        try:
            class_id, corners = _parse(text, classes)
            x1, y1, x2, y2 = (min(max(end, 0.0), 1.0) for end in corners)
            label = Label(class_id, *(round(value, 6) for value in ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1)))
            if label.width <= 0 or label.height <= 0:
                raise ValueError("the box has no area inside the picture. Correct its size, or remove the row")
        except ValueError as error:
            raise InputError(f"{name}, line {line}: {error}.") from None
        labels.append(label)
        if not all(map(_is_share, corners)):
            doubts.add(Doubt.OVERHANG)
        if len(text.split()) > len(Label._fields):
            doubts.add(Doubt.POLYGON)
    return sorted(set(labels)), doubts


def _lines(data: bytes, name: str) -> dict[int, str]:
    lines = enumerate(map(str.strip, decode_text(data, name).splitlines()), start=1)
    return {number: text for number, text in lines if text and not text.startswith("#")}


def _parse(text: str, classes: int) -> tuple[int, tuple[float, float, float, float]]:
    class_id, *values = map(_number, text.split())
    is_polygon = len(values) >= 6 and len(values) % 2 == 0
    if len(values) != 4 and not is_polygon:
        hint = " If the sixth is a model's confidence, check the box and drop that column." * (len(values) == 5)
        raise ValueError(
            f"the row has {len(values) + 1} columns.{hint} Write `class x_centre y_centre width height`, "
            "or a class and a polygon's points"
        )
    if class_id not in range(classes):
        raise ValueError(
            f"there is no class {class_id:g}: classes.txt names {classes}, numbered from 0. "
            "Correct the row, or add the class"
        )
    if outside := [value for value in values if not _is_share(value)]:
        raise ValueError(
            f"{outside[0]:g} is not between 0 and 1. If it counts pixels, divide by the picture's width or height"
        )
    if is_polygon:
        return int(class_id), (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    x, y, width, height = values
    return int(class_id), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _number(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{word[:40]!r} is not a number. Write numbers only, with decimal points and spaces between them")


def _is_share(value: float) -> bool:
    return -EDGE_TOLERANCE <= value <= 1 + EDGE_TOLERANCE
