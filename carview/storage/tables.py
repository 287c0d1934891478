"""The one reader of the tables that people type or save from a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from carview.errors import InputError
from carview.storage.inputs import refuse_lfs_pointer
from carview.storage.text import decode_text

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,' ]\d{3})+")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_QUALIFIER = re.compile(r"[ _-]?(id|index|name|no\.?|number|path|\((°|deg|degrees|px|s|seconds)\))$")
_SYNONYMS = {"car": "vehicle", "identity": "vehicle", "first frame": "first_frame", "last frame": "last_frame"}


@dataclass(frozen=True)
class Row:
    """One line of a table. A faulty cell raises when it is asked for, so it stops only what needs that row."""

    table: str
    line: int
    cells: dict[str, str]
    overflows: bool = False
    fault: str | None = None
    """The cause and the remedy, if the row could not be read."""
    unit: str = "line"
    """What `line` counts."""

    @property
    def place(self) -> str:
        return f"{self.table}, {self.unit} {self.line}"

    def error(self, cause_and_remedy: str) -> InputError:
        return InputError(f"{self.place}: {cause_and_remedy}")

    def has(self, column: str) -> bool:
        return bool(self.cells.get(column))

    def text(self, column: str) -> str:
        if self.overflows:
            raise self.error("there are more cells than headers. Put quotes round any value that holds a comma.")
        if self.fault:
            raise self.error(self.fault)
        if not self.has(column):
            raise self.error(f"{column} is empty. Fill it in, or remove the row.")
        return self.cells[column]

    def degrees(self, column: str) -> float:
        angle = self._number(column, unit=r"°|º|deg(rees?)?")
        if abs(angle) > 3600:
            raise self.error(f"{column} {self.text(column)} is over ten laps. Give degrees from 0 to 360.")
        return angle

    def seconds(self, column: str) -> float:
        if clock := _CLOCK.fullmatch(self.text(column)):
            hours, minutes, seconds = clock.groups("0")
            return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        return self._number(column, unit=r"s(ec)?")

    def pixels(self, column: str) -> float:
        text = self.text(column)
        if "," in text and _THOUSANDS.fullmatch(text):
            raise self.error(f"{column} {text} may be thousands or a decimal. Write it without a comma.")
        return self._number(column, unit="px")

    def whole_number(self, column: str) -> int:
        text = " ".join(self.text(column).split())
        if _THOUSANDS.fullmatch(text):
            if text.endswith((".000", ",000")):
                raise self.error(f"{column} {text} may be thousands or a decimal. Write it in digits alone.")
            return int(re.sub(r"\D", "", text))
        if not (number := self._number(column)).is_integer():
            raise self.error(f"{column} {text} is not a whole number. Correct it.")
        return int(number)

    def _number(self, column: str, unit: str = "") -> float:
        text = re.sub(rf"\s*({unit})$", "", self.text(column).replace("−", "-"))
        if not _NUMBER.fullmatch(text):
            raise self.error(f"{column} {self.text(column)!r} is not a number. Correct it.")
        return float(text.replace(",", "."))


def read_table(data: bytes, name: str, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows below the first line that holds all the `required` headers, in any order and case."""
    refuse_lfs_pointer(data, name)
    text, columns = decode_text(data, name), [*required, *optional]
    for delimiter in ",;\t|":
        lines = _split(text, name, delimiter)
        for position, (_, cells) in enumerate(lines):
            if set(required) <= set(header := _as_header(cells, columns)):
                return _rows(name, header, lines[position + 1 :], columns)
    raise InputError(f"{name}: no line holds the headers {', '.join(required)}. Add them, and save the file as CSV.")


def _as_header(cells: list[str], columns: list[str]) -> list[str]:
    """Lower-case names. One such as `Vehicle ID` stands for a column that no other header names exactly."""
    exact = [cell.casefold() for cell in cells]
    short = [_QUALIFIER.sub("", name) for name in exact]
    meant = [_SYNONYMS.get(name, name) for name in short]
    return [
        column if column in columns and column not in exact else name for name, column in zip(exact, meant, strict=True)
    ]


def _split(text: str, name: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}. Look for a quote that is never closed.") from error


def _rows(name: str, header: list[str], lines: list[tuple[int, list[str]]], columns: list[str]) -> list[Row]:
    for column in columns:
        if header.count(column) > 1:
            raise InputError(f"{name}: two columns are headed {column}. Remove or rename one.")
        # Ignoring a misspelt vehicle column would spread each car over the splits.
        if column not in header and (near := get_close_matches(column, set(header) - set(columns), 1, 0.8)):
            raise InputError(
                f"{name}: the header {near[0]} looks like {column}. Correct it, or rename it if it is not."
            )
    rows = []
    for line, cells in lines:
        # A repeated header is what is left of joining two files.
        if any(cells) and _as_header(cells, columns) != header:
            named = {column: cell for column, cell in zip(header, cells, strict=False) if column in columns}
            if any("\n" in cell or "\r" in cell for cell in named.values()):
                raise InputError(f"{name}, line {line}: a value runs over several lines. Close its quote.")
            rows.append(Row(name, line, named, overflows=any(cells[len(header) :])))
    return rows
