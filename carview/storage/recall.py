"""Results that are asked for one at a time, and computed only the first time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from carview.storage.row_cache import ROWS_PER_FILE, RowCache
from carview.storage.store import Store

Rows = list[dict[str, Any]]


@contextmanager
def recalling(store: Store, name: str, kind: pl.List) -> Iterator[Callable[[str, Callable[[], Rows]], Rows]]:
    """Gives `recall(key, compute)`. `name` is the cache's, and `kind` the type of what `compute` returns."""
    cache = RowCache(store, name, pl.Schema([("key", pl.String()), ("rows", kind)]))
    known: dict[str, Rows] = dict(cache.read_all().iter_rows())
    unsaved: Rows = []

    def save() -> None:
        if unsaved:
            cache.add(unsaved)
            unsaved.clear()

    def recall(key: str, compute: Callable[[], Rows]) -> Rows:
        if key not in known:
            known[key] = compute()
            unsaved.append({"key": key, "rows": known[key]})
            if len(unsaved) >= ROWS_PER_FILE:
                save()
        return known[key]

    try:
        yield recall
    finally:
        save()
