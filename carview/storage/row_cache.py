"""Costly results kept row by row, so that a changed step repeats only what is new."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from upath import UPath

from carview.parallel import batched
from carview.storage.places import content_hash, read_whole, write_whole
from carview.storage.store import Store, parquet_bytes

# A killed run loses at most one file's worth of work.
ROWS_PER_FILE = 512


@dataclass(frozen=True)
class RowCache:
    """A folder of Parquet files that is only added to. The first column of `schema` is the key.

    `name` holds a fingerprint of all else that the rows depend on.
    """

    store: Store
    name: str
    schema: pl.Schema

    def fetch(self, keys: Sequence[Any], compute: Callable[[list[Any]], Iterable[dict[str, Any]]]) -> pl.DataFrame:
        """The rows of `keys` in that order. `compute` is given the missing keys, and may leave some without a row."""
        key = self.schema.names()[0]
        found = pl.concat([pl.DataFrame(schema=self.schema), *self.stream(keys, compute)])
        return pl.DataFrame({key: keys}, schema={key: self.schema[key]}).join(found, on=key, maintain_order="left")

    def stream(
        self, keys: Sequence[Any], compute: Callable[[list[Any]], Iterable[dict[str, Any]]]
    ) -> Iterator[pl.DataFrame]:
        """As `fetch`, but each key once, in no order and a part at a time, for rows too large to hold twice."""
        from pyarrow.parquet import ParquetFile

        key = self.schema.names()[0]
        missing = dict.fromkeys(keys)
        for path in self._files():
            # The keys alone first, since most files of a large cache hold nothing that is asked for.
            with path.fs.open(path.path, cache_type="none") as file:
                hits = [value in missing for value in ParquetFile(file).read([key])[key].to_pylist()]
            if any(hits):
                part = pl.read_parquet(read_whole(path)).filter(hits)
                for value in part[key]:
                    missing.pop(value, None)
                yield part
        if missing:
            yield from map(self.add, batched(compute(list(missing)), ROWS_PER_FILE))

    def read_all(self) -> pl.DataFrame:
        return pl.concat([pl.DataFrame(schema=self.schema), *map(pl.read_parquet, map(read_whole, self._files()))])

    def add(self, rows: list[dict[str, Any]]) -> pl.DataFrame:
        part = pl.DataFrame(rows, schema=self.schema)
        data = parquet_bytes(part)
        write_whole(self.store.root / self.name / f"{content_hash(data)[:32]}.parquet", data)
        return part

    def _files(self) -> Iterator[UPath]:
        folder = self.store.root / self.name
        for path in sorted(folder.fs.find(folder.path)):
            if path.endswith(".parquet"):
                yield folder / path.rpartition("/")[2]
