"""The files that paths on a command line stand for, and the places for their copies."""

from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from upath import UPath

from carview.errors import InputError
from carview.media.photo import is_photo
from carview.storage.inputs import list_files


def find_photos(paths: Iterable[Path]) -> tuple[list[Path], list[InputError]]:
    files, errors = find_files(paths, is_photo, "photos")
    return [path for path, _ in files], errors


def find_files(
    paths: Iterable[Path], is_wanted: Callable[[str], bool], noun: str
) -> tuple[list[tuple[Path, Path]], list[InputError]]:
    """Each file as it is given and each wanted one below a folder, with its name within that. An empty folder errs."""
    files, errors = [], []
    for path in paths:
        if not path.is_dir():
            files.append((path, Path(path.name)))
        elif found := [(path / name, Path(name)) for name in filter(is_wanted, list_files(UPath(path)))]:
            files += found
        else:
            errors.append(InputError(f"{path}: there are no {noun} in this folder. Check the path."))
    return files, errors


def held_folder(out: Path) -> Path:
    """Beside `out` and not in it, so that it is not passed on with it."""
    out = out.resolve()
    return out.parent / f"{out.name}-held"


def free_path(wanted: Path) -> Path:
    """No file is ever replaced: it may be a user's own, or that of another photo with the same name."""
    paths = (wanted.with_stem(f"{wanted.stem}{f'-{number}' * (number > 1)}") for number in count(1))
    return next(path for path in paths if not path.exists())
