"""The rows of a typed table, sorted out by the video that each one names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from carview.errors import InputError
from carview.storage.inputs import InputFile, NameIndex
from carview.storage.tables import Row, read_table


class VideoRows:
    """The table `name` among `files`, if it is there. The first of `required` is the column that names a video."""

    def __init__(
        self,
        files: Mapping[str, InputFile],
        name: str,
        videos: NameIndex,
        required: Sequence[str],
        optional: Sequence[str] = (),
    ) -> None:
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._errors: dict[str, InputError] = {}
        self._videos, column = videos, required[0]
        self.unused: dict[str, Row] = {}
        """The first row of each name that fits no video."""
        file = {found.casefold(): file for found, file in files.items()}.get(name)
        self.exists = file is not None
        try:
            rows = read_table(file.read(), name, required, optional) if file else []
        except InputError as error:
            self._errors = dict.fromkeys(videos.names, error)
            return
        matched = [(row, typed := row.cells.get(column, ""), videos.matches(typed)) for row in rows]
        # Cameras reuse names, so a bare IMG_1.MOV is some removed video once may/IMG_1.MOV has rows of its own.
        named_by_path = {video for _, typed, found in matched if _has_folder(typed) for video in found}
        for row, typed, candidates in matched:
            found = [video for video in candidates if _has_folder(typed) or video not in named_by_path]
            if not found:
                self.unused.setdefault(typed, row)
            for video in found:
                self._rows[video].append(row)
                if len(found) > 1:
                    self._errors[video] = row.error(f"{typed} may be {' or '.join(found)}. Give the whole path.")

    def of(self, video: str) -> list[Row]:
        if video in self._errors:
            raise self._errors[video]
        return self._rows[video]

    @property
    def notices(self) -> list[str]:
        """Rows that no video uses. They stop nothing, since rows outlive the videos that people remove."""
        return [
            str(row.error(f"no video is named {typed!r}, so its rows are unused.{self._videos.hint(typed)}"))
            for typed, row in self.unused.items()
        ]


def rows_naming(rows: list[Row], column: str, video: Path) -> list[Row]:
    """For a video outside any workspace. All the rows, if none names a video."""
    if not any(row.has(column) for row in rows):
        return rows
    parts = video.absolute().parts
    index = NameIndex(PurePosixPath(*parts[-count:]).as_posix() for count in range(1, len(parts) + 1))
    named = [row for row in rows if index.matches(row.text(column))]
    return [row for row in named if _has_folder(row.text(column))] or named


def _has_folder(typed: str) -> bool:
    return len(PureWindowsPath(typed).parts) > 1
