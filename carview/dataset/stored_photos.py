"""Copying photos into the store. Each is decoded once, whichever set it turns up in."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import polars as pl
from PIL import Image

from carview.dataset.likeness import perceptual_hash
from carview.errors import InputError
from carview.media.photo import decode_photo
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.inputs import refuse_lfs_pointer
from carview.storage.row_cache import RowCache
from carview.storage.store import Store

DECODED = pl.Schema({"picture": pl.String, "width": pl.Int64, "height": pl.Int64, "likeness": pl.Binary})


class PhotoFile(Protocol):
    @property
    def name(self) -> str: ...

    def read(self) -> bytes: ...


def decoded_row(stored: str, picture: Image.Image) -> dict[str, Any]:
    return dict(zip(DECODED, (stored, *picture.size, perceptual_hash(picture)), strict=True))


def store_photos(
    store: Store, files: Mapping[str, PhotoFile], part: str, description: str
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """A row for each of `files` that decodes, by its hash as they are, and the fault of each that does not."""
    faults = []

    def decode(file: PhotoFile) -> dict[str, Any] | None:
        try:
            refuse_lfs_pointer(data := file.read(), name := f"{part}/{file.name}")
            picture = decode_photo(data, name)
        except InputError as error:
            faults.append(str(error))
            return None
        return decoded_row(store.add_picture(data), picture)

    def decode_all(missing: list[str]) -> Iterator[dict[str, Any]]:
        photos = threaded_map(decode, (files[picture] for picture in missing))
        return filter(None, track(photos, description, len(missing)))

    decoded = RowCache(store, "caches/photos/1", DECODED).fetch(list(files), decode_all)
    return {row["picture"]: row for row in decoded.iter_rows(named=True)}, sorted(faults)
