"""A catalog: the last good version of each of some sources, as one step."""

import json
from collections.abc import Sequence
from typing import Any

from carview.dataset.source import Source
from carview.parallel import threaded_map
from carview.storage.places import fingerprint
from carview.storage.store import Output, Store, Version


def finished_entries(sources: Sequence[Source]) -> list[dict[str, Any]]:
    states = zip(sources, threaded_map(lambda source: source.state(), sources), strict=True)
    return [{"kind": each.kind, "name": each.name, **state["finished"]} for each, state in states if state["finished"]]


def store_catalog(store: Store, step: str, entries: list[dict[str, Any]], summary: dict[str, Any]) -> Version:
    def build() -> Output:
        return Output({"catalog.json": json.dumps(entries, indent=1).encode()}, summary)

    return store.make_current(store.step(step, 1, {"sources": fingerprint(entries)}, {}, build))


def catalog_entries(catalog: Version) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = json.loads(catalog.read("catalog.json"))
    return entries
