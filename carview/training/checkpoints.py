"""The state of an unfinished training after its last whole epoch."""

from contextlib import suppress
from dataclasses import dataclass

from upath import UPath

from carview.storage.places import fingerprint, read_whole, write_whole
from carview.storage.store import Store


@dataclass(frozen=True)
class Checkpoint:
    store: Store
    model: str
    key: str
    """A fingerprint of all that the training depends on."""

    def read(self) -> bytes | None:
        try:
            return read_whole(self._folder / self.key)
        except FileNotFoundError:
            return None

    def write(self, data: bytes) -> None:
        write_whole(self._folder / self.key, data)

    def remove(self) -> None:
        """With those of the model's trainings that were given up for other data or settings."""
        with suppress(FileNotFoundError):
            self._folder.fs.rm(self._folder.path, recursive=True)

    @property
    def _folder(self) -> UPath:
        return self.store.root / "caches" / "checkpoints" / fingerprint(self.model)
