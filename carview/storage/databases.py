"""Databases that a library creates table by table, and cannot open if that was cut short."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def created_whole(parts: Sequence[Path]) -> Iterator[None]:
    """For a block that creates these files or folders if none is there. What a stopped one left is thrown away."""
    folder = parts[0].parent
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / "unfinished"
    # Two first runs would both create the schema.
    with FileLock(folder / "create.lock"):
        if unfinished.exists():
            for part in filter(Path.exists, parts):
                shutil.rmtree(part) if part.is_dir() else part.unlink()
        if not any(map(Path.exists, parts)):
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)
