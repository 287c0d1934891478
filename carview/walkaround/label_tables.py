"""`key_angles.csv` and `vehicles.csv`, read once for all videos."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from carview.errors import InputError
from carview.media.video import is_video
from carview.storage.inputs import InputFile, NameIndex, local_file
from carview.storage.tables import Row, read_table
from carview.storage.video_rows import VideoRows, rows_naming

KEY_ANGLES = "key_angles.csv"
VEHICLES = "vehicles.csv"


@dataclass(frozen=True)
class TypedKey:
    """A key angle as its row gives it: at a frame, at a time, or both."""

    row: Row
    frame: int | None
    time: float | None
    angle: float


class LabelTables:
    def __init__(self, files: Mapping[str, InputFile]) -> None:
        self.videos = list(filter(is_video, files))
        self._index = NameIndex(self.videos)
        self._keys = VideoRows(files, KEY_ANGLES, self._index, ["video", "angle"], ["frame", "time"])
        self._vehicles = VideoRows(files, VEHICLES, self._index, ["video", "vehicle"])
        self.notices = self._keys.notices + self._vehicles.notices

    def mishap(self, video: str) -> str | None:
        """A sign that a video without keys has lost them by accident, with the remedy."""
        if not self._keys.exists:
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


def keys_in_file(table: Path, video: Path) -> list[TypedKey]:
    """The keys of one video, from a table that has no column `video` or names it there."""
    rows = read_table(local_file(table).read(), table.name, ["angle"], ["video", "frame", "time"])
    if not (rows := rows_naming(rows, "video", video)):
        raise InputError(f"{table}: it has no row for {video.name}. Add one, or leave out --keys.")
    return [_typed_key(row) for row in rows]


def _typed_key(row: Row) -> TypedKey:
    angle = row.degrees("angle")
    if not row.has("frame") and not row.has("time"):
        raise row.error("it has neither a frame nor a time. Fill in a column headed frame or time.")
    frame = row.whole_number("frame") if row.has("frame") else None
    return TypedKey(row, frame, row.seconds("time") if row.has("time") else None, angle)
