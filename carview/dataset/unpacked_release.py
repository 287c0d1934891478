"""The step that moves an archive's pictures into the store, so that later runs need not open it."""

import json
from dataclasses import astuple, dataclass

from carview.dataset.release_archives import Packed, read_archive
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.inputs import InputFile, hash_files
from carview.storage.store import Output, Store
from carview.storage.tables import Row


@dataclass(frozen=True)
class UnpackedPhoto:
    name: str
    picture: str
    store: Store

    def read(self) -> bytes:
        return self.store.read_picture(self.picture)


def unpack(store: Store, file: InputFile, name: str) -> tuple[list[tuple[Row, str | None]], list[str]]:
    """Each row with the hash of its picture, and the faults of the file. `name` is the file's name in messages."""

    def keep(packed: Packed) -> tuple[Row, str | None]:
        row, data = packed
        return row, None if data is None else store.add_picture(data)

    def build() -> Output:
        faults: list[str] = []
        with file.open() as stream:
            kept = track(threaded_map(keep, read_archive(stream, name, faults)), f"Unpacking {file.name}", None)
            rows = [(astuple(row), picture) for row, picture in sorted(kept, key=lambda pair: pair[0].line)]
        return Output({"rows.json": json.dumps(rows).encode()}, {"rows": len(rows), "problems": faults})

    content = hash_files(store, name, [file])[file.name]
    version = store.step("unpacked_release", 1, {"archive": content}, {"name": name}, build)
    rows = [(Row(*fields), picture) for fields, picture in json.loads(version.read("rows.json"))]
    return rows, version.summary["problems"]
