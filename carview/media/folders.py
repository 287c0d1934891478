"""The photos that paths on a command line stand for."""

from collections.abc import Iterable
from pathlib import Path

from upath import UPath

from carview.errors import InputError
from carview.media.photo import is_photo
from carview.storage.inputs import list_files


def find_photos(paths: Iterable[Path]) -> tuple[list[Path], list[InputError]]:
    """Each file as it is given and each folder as the photos anywhere below it, and an error for each empty folder."""
    photos, errors = [], []
    for path in paths:
        found = [path / name for name in filter(is_photo, list_files(UPath(path)))] if path.is_dir() else [path]
        if not found:
            errors.append(InputError(f"{path}: there are no photos in this folder. Check the path."))
        photos += found
    return photos, errors
