"""Reading the rows and pictures that the model hub packs into Parquet and zip files, a few at a time."""

import json
import posixpath
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from carview.dataset.release_layout import METADATA
from carview.detection.boxes import CORNERS
from carview.errors import InputError
from carview.storage.inputs import refuse_lfs_pointer
from carview.storage.tables import Row
from carview.storage.text import decode_text

# The hub's names, and ours for them.
_COLUMNS = {"file_name": "image", "identity": "vehicle", "angle": "angle"} | {corner: corner for corner in CORNERS}
_ROWS_PER_BATCH = 32
_BUFFER_BYTES = 2**20

Packed = tuple[Row, bytes | None]


def read_metadata(data: bytes, name: str) -> list[Row]:
    """The rows of a `metadata.jsonl`."""
    refuse_lfs_pointer(data, name)
    rows = []
    for line, text in enumerate(decode_text(data, name).split("\n"), 1):
        try:
            rows += [Row(name, line, _cells(json.loads(text)))] if text.strip() else []
        except (ValueError, AttributeError):
            rows.append(Row(name, line, {}, fault="this is not a JSON object. Correct or remove the line."))
    return rows


def read_archive(stream: IO[bytes], name: str, faults: list[str]) -> Iterator[Packed]:
    """Each row, with its picture unless it has a fault. What spoils more than one row goes to `faults`."""
    try:
        refuse_lfs_pointer(stream.read(100), name)
        yield from _zip_rows(stream, name) if name.lower().endswith(".zip") else _parquet_rows(stream, name, faults)
    except InputError as error:
        faults.append(str(error))
    except Exception as error:
        faults.append(f"{name}: {_damage(error)}")


def _parquet_rows(stream: IO[bytes], name: str, faults: list[str]) -> Iterator[Packed]:
    from pyarrow.parquet import ParquetFile

    # By default a whole row group is read at once, and a file may be one group.
    table = ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    if lacking := [column for column in ("image", "identity", "angle") if column not in table.schema_arrow.names]:
        raise InputError(f"{name}: it has no column {lacking[0]}. Use the release's own file, or remove this one.")
    end = 0
    for group in range(table.num_row_groups):
        line, end = end, end + table.metadata.row_group(group).num_rows
        try:
            for batch in table.iter_batches(_ROWS_PER_BATCH, [group], use_threads=False):
                for record in batch.to_pylist():
                    line += 1
                    yield _parquet_row(record, name, line)
        except Exception as error:
            faults.append(f"{name}, rows {line + 1} to {end}: {_damage(error)}")


def _parquet_row(record: dict[str, Any], name: str, line: int) -> Packed:
    # By number, since the hub's own path may be missing or be the same for every car.
    row = Row(name, line, {**_cells(record), "image": f"row-{line}"}, unit="row")
    data = record["image"].get("bytes") if isinstance(record["image"], dict) else record["image"]
    if not isinstance(data, bytes):
        return replace(row, fault="it holds no picture. Download the file again, or remove the row."), None
    return row, data


def _zip_rows(stream: IO[bytes], name: str) -> Iterator[Packed]:
    with ZipFile(stream) as archive:
        offsets = {member.filename: member.header_offset for member in archive.infolist()}
        metadata = min((path for path in offsets if posixpath.basename(path) == METADATA), key=len, default=None)
        if metadata is None:
            raise InputError(f"{name}: it holds no {METADATA}. Use the release's own file, or unpack this one.")

        def path_of(row: Row) -> str:
            return posixpath.normpath(posixpath.join(posixpath.dirname(metadata), row.cells.get("image", "")))

        rows = read_metadata(archive.read(metadata), f"{name}/{metadata}")
        # In the file's own order, since each jump would fetch another block from a bucket.
        for row in sorted(rows, key=lambda row: offsets.get(path_of(row), 0)):
            yield _zip_row(archive, row, path_of(row)) if row.has("image") else (row, None)


def _zip_row(archive: ZipFile, row: Row, path: str) -> Packed:
    try:
        return replace(row, cells={**row.cells, "image": path}), archive.read(path)
    except KeyError:
        return replace(row, fault=f"there is no photo {path}. Unpack the file, and correct or remove the row."), None
    except Exception as error:
        return replace(row, fault=_damage(error)), None


def _cells(record: Mapping[str, Any]) -> dict[str, str]:
    return {ours: str(record[theirs]) for theirs, ours in _COLUMNS.items() if record.get(theirs) is not None}


def _damage(error: Exception) -> str:
    """The cause and the remedy, if the file's bytes are at fault. Anything else may pass, so it is raised again."""
    # Arrow reports a damaged page as a bare OSError. A failing disk or network has a number or a subclass.
    is_bad_page = type(error) is OSError and error.errno is None
    if not (is_bad_page or isinstance(error, ValueError | BadZipFile | EOFError | zlib.error)):
        raise error
    return f"the file is truncated or damaged ({' '.join(str(error).split()).rstrip('.')}). Download it again."
