"""The files of an input folder or bucket. They are only ever read."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from upath import UPath

from carview.errors import CarviewError, InputError, nearest_hint
from carview.parallel import threaded_map
from carview.storage.places import fingerprint
from carview.storage.store import Store


@dataclass(frozen=True)
class InputFile:
    name: str
    """The path below the folder that was listed, with forward slashes."""
    path: UPath
    stamp: str
    """Changes whenever the content may have."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.fs.open(self.path.path, "rb") as stream:
                yield stream
            stamp = _describe(self.name, self.path, self.path.fs.info(self.path.path)).stamp
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"{self.name}: cannot be read ({cause}). Put it back, or make it readable.") from error
        # What was read would otherwise be stored under the hash of other content.
        if stamp != self.stamp:
            raise InputError(f"{self.name}: changed while it was being read. Run again when the copy has finished.")

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()


def list_files(folder: UPath) -> dict[str, InputFile]:
    """Every file below `folder` by name, without hidden ones such as macOS's `._*`."""
    files = {}
    for name, info in sorted(_walk(folder)):
        if not name.endswith("/") and not any(_is_hidden(part) for part in name.split("/")):
            # Old archives leave names that are not UTF-8, which no database or table can hold.
            readable = name.encode(errors="surrogateescape").decode(errors="replace")
            files[readable] = _describe(readable, folder / name, info)
    return files


def local_file(path: Path) -> InputFile:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    return _describe(path.name, UPath(path), {})


def _walk(folder: UPath) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(folder, Path):
        prefix = folder.path.rstrip("/") + "/"
        for path, info in folder.fs.find(prefix, detail=True).items():
            yield path.removeprefix(prefix), info
    elif folder.is_dir():
        # fsspec takes a linked folder for a file and an unreadable one for empty: both would lose inputs silently.
        for entry in folder.iterdir():
            if _is_hidden(entry.name):
                continue
            if not entry.suffix and not entry.exists():
                raise CarviewError(f"{entry}: this link leads nowhere. Mount its folder, or remove the link.")
            if not entry.is_dir():
                yield entry.name, {}
            elif not folder.resolve().is_relative_to(entry.resolve()):
                yield from ((f"{entry.name}/{name}", info) for name, info in _walk(entry))


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


def _describe(name: str, path: UPath, info: dict[str, Any]) -> InputFile:
    if isinstance(path, Path):
        status = path.stat() if path.exists() else path.lstat()
        return InputFile(name, path, f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}")
    return InputFile(name, path, f"{info['size']}-{info['ETag']}")


def refuse_lfs_pointer(data: bytes, name: str) -> None:
    """A clone made without Git LFS holds a few lines of text in place of each large file."""
    if data.startswith(b"version https://git-lfs."):
        raise InputError(f"{name}: this is a Git LFS pointer, not the file. Install Git LFS and run `git lfs pull`.")


def hash_files(
    store: Store, owner: str, files: Sequence[InputFile], problems: list[str] | None = None
) -> dict[str, str]:
    """The SHA-256 of each file by name. A file is read again only when its stamp has changed.

    An unreadable file raises, unless there is a list of `problems` to add it to.
    """
    memo = f"caches/hashes/{fingerprint(owner)}"
    known = (store.read_record(memo) or {"files": {}})["files"]

    def entry(file: InputFile) -> list[str] | InputError:
        try:
            with file.open() as stream:
                return [file.stamp, hashlib.file_digest(stream, "sha256").hexdigest()]  # type: ignore[call-overload]
        except InputError as error:
            return error

    entries = {file.name: known[file.name] for file in files if known.get(file.name, [None])[0] == file.stamp}
    changed = [file for file in files if file.name not in entries]
    for file, result in zip(changed, threaded_map(entry, changed), strict=True):
        if not isinstance(result, InputError):
            entries[file.name] = result
        elif problems is None:
            raise result
        else:
            problems.append(str(result))
    # Planning keeps the hashes too, or the run that follows would read each file again. It just creates no store.
    if entries != known and (not store.planning or store.root.exists()):
        store.write_record(memo, {"files": entries})
    return {file.name: entries[file.name][1] for file in files if file.name in entries}


class NameIndex:
    """Finds the file that a table means, whatever the case, the slashes, or whether it gives the extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)

    @cached_property
    def _spellings(self) -> list[dict[str, list[str]]]:
        kinds: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(4)]
        for name in sorted(self.names):
            path = PurePosixPath(_plain(name))
            closest_first = path, path.with_suffix(""), path.name, path.stem
            for spellings, spelling in zip(kinds, closest_first, strict=True):
                spellings[str(spelling)].append(name)
        return kinds

    def matches(self, typed: str) -> list[str]:
        """The names that fit the closest kind of spelling that any fits. More than one is an ambiguity."""
        if typed in self.names:
            return [typed]
        plain = _plain(typed)
        return next((spellings[plain] for spellings in self._spellings if plain in spellings), [])

    def hint(self, typed: str) -> str:
        return nearest_hint(typed, self.names)


def _plain(name: str) -> str:
    return str(PurePosixPath(unicodedata.normalize("NFKC", name).replace("\\", "/").casefold()))
