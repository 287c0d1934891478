"""Folders and `s3://` URLs behind one path type."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from upath import UPath

from carview.storage.space import explaining_full_disk


def locate(place: str, relative_to: Path) -> UPath:
    if "://" in place:
        # s3fs would otherwise answer every later listing from its first one.
        return UPath(place, use_listings_cache=False)
    return UPath((relative_to / Path(place).expanduser()).resolve())


def write_whole(path: UPath | Path, data: bytes) -> None:
    """Write so that a reader sees all of `data` or none. An object store does that itself, with no rename."""
    if not isinstance(path, Path):
        path.fs.pipe_file(path.path, data)
        return
    with appearing_whole(path) as partial:
        partial.write_bytes(data)


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Gives a hidden file to write, which becomes `path` if the block ends well."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with explaining_full_disk(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_whole(path: UPath) -> bytes:
    data: bytes = path.fs.cat_file(path.path)
    return data


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(*parts: Any) -> str:
    """A name for JSON values, short enough to be an MLflow dataset digest."""
    return content_hash(json.dumps(parts, sort_keys=True).encode())[:32]
