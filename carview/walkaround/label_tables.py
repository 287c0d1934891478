"""`key_angles.csv` and `vehicles.csv`, read once for all videos."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from carview.errors import InputError
from carview.media.video import is_video
from carview.storage.inputs import InputFile, NameIndex, local_file
from carview.storage.tables import Row, read_table

KEY_ANGLES = "key_angles.csv"
VEHICLES = "vehicles.csv"


@dataclass(frozen=True)
class TypedKey:
    """A key angle as its row gives it: at a frame, at a time, or both."""

    row: Row
    frame: int | None
    time: float | None
    angle: float


@dataclass
class _RowsByVideo:
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[str, InputError] = field(default_factory=dict)
    unused: dict[str, Row] = field(default_factory=dict)
    """The first row of each name that fits no video."""

    def of(self, video: str) -> list[Row]:
        if video in self.errors:
            raise self.errors[video]
        return self.rows[video]


class LabelTables:
    def __init__(self, files: Mapping[str, InputFile]) -> None:
        self.videos = list(filter(is_video, files))
        self.notices: list[str] = []
        """Rows that no video uses. They stop nothing, since rows outlive the videos that people remove."""
        self._files = {name.casefold(): file for name, file in files.items()}
        self._index = NameIndex(self.videos)
        self._keys = self._read(KEY_ANGLES, ["video", "angle"], ["frame", "time"])
        self._vehicles = self._read(VEHICLES, ["video", "vehicle"], [])

    def mishap(self, video: str) -> str | None:
        """A sign that a video without keys has lost them by accident, with the remedy."""
        if KEY_ANGLES not in self._files:
            return f"walkarounds/{KEY_ANGLES} is gone. Put it back. To do without keys, leave its headers in it."
        for typed, row in self._keys.unused.items():
            if f" {video}?" in self._index.hint(typed):
                return f"{row.place} now names {typed!r}, which is no video. Correct that row, or remove it."
        return None

    def keys(self, video: str) -> list[TypedKey]:
        return [_typed_key(row) for row in self._keys.of(video)]

    def vehicle(self, video: str) -> str:
        rows = [row for row in self._vehicles.of(video) if row.has("vehicle")]
        for row in rows:
            if row.text("vehicle") != rows[0].text("vehicle"):
                raise row.error(f"{video} already has another vehicle on line {rows[0].line}. Remove one of the rows.")
        return rows[0].text("vehicle") if rows else str(PurePosixPath(video).with_suffix(""))

    def _read(self, name: str, required: Sequence[str], optional: Sequence[str]) -> _RowsByVideo:
        table = _RowsByVideo()
        try:
            rows = read_table(self._files[name].read(), name, required, optional) if name in self._files else []
        except InputError as error:
            table.errors = dict.fromkeys(self.videos, error)
            return table
        matched = [(row, self._index.matches(row.cells.get("video", ""))) for row in rows]
        # Phones reuse names, so a bare IMG_1.MOV is some removed video once may/IMG_1.MOV has rows of its own.
        named_by_path = {video for row, videos in matched if _has_folder(row) for video in videos}
        for row, candidates in matched:
            typed = row.cells.get("video", "")
            videos = [video for video in candidates if _has_folder(row) or video not in named_by_path]
            if not videos:
                table.unused.setdefault(typed, row)
            for video in videos:
                table.rows[video].append(row)
                if len(videos) > 1:
                    table.errors[video] = row.error(f"{typed} may be {' or '.join(videos)}. Give the whole path.")
        self.notices += [
            str(row.error(f"no video is named {typed!r}, so its rows are unused.{self._index.hint(typed)}"))
            for typed, row in table.unused.items()
        ]
        return table


def keys_in_file(table: Path, video: Path) -> list[TypedKey]:
    """The keys of one video, from a table that has no column `video` or names it there."""
    rows = read_table(local_file(table).read(), table.name, ["angle"], ["video", "frame", "time"])
    if any(row.has("video") for row in rows):
        parts = video.absolute().parts
        index = NameIndex(PurePosixPath(*parts[-count:]).as_posix() for count in range(1, len(parts) + 1))
        named = [row for row in rows if index.matches(row.text("video"))]
        rows = [row for row in named if _has_folder(row)] or named
    if not rows:
        raise InputError(f"{table}: it has no row for {video.name}. Add one, or leave out --keys.")
    return [_typed_key(row) for row in rows]


def _typed_key(row: Row) -> TypedKey:
    angle = row.degrees("angle")
    if not row.has("frame") and not row.has("time"):
        raise row.error("it has neither a frame nor a time. Fill in a column headed frame or time.")
    frame = row.whole_number("frame") if row.has("frame") else None
    return TypedKey(row, frame, row.seconds("time") if row.has("time") else None, angle)


def _has_folder(row: Row) -> bool:
    return len(PureWindowsPath(row.cells.get("video", "")).parts) > 1
