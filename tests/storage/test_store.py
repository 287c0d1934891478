import json
from dataclasses import replace

import polars as pl
import pytest

from carview.errors import CarviewError
from carview.storage.row_cache import RowCache
from carview.storage.store import NotBuiltError, Output


def numbers(store, value, *, revision=1, inputs=None, settings=None, builds=None):
    def build():
        if builds is not None:
            builds.append(value)
        return Output({"numbers": pl.DataFrame({"value": [value]})})

    return store.step("numbers", revision, inputs or {"file": "abc"}, settings or {}, build)


def test_a_step_is_built_again_only_for_other_inputs_settings_or_revision(store):
    builds = []
    numbers(store, 1, builds=builds)
    assert numbers(store, 2, builds=builds).table()["value"].to_list() == [1]
    numbers(store, 3, inputs={"file": "abd"}, builds=builds)
    numbers(store, 4, settings={"seed": 1}, builds=builds)
    numbers(store, 5, revision=2, builds=builds)
    assert builds == [1, 3, 4, 5]


def test_rework_ends_at_a_step_that_gives_the_same_output(store):
    first, second = numbers(store, 1), numbers(store, 1, revision=2)
    assert first.fingerprint != second.fingerprint
    assert numbers(store, 2, inputs={"up": first}).fingerprint == numbers(store, 2, inputs={"up": second}).fingerprint


def test_outputs_without_a_manifest_are_not_trusted(store):
    (numbers(store, 1).folder / "manifest.json").unlink()
    assert numbers(store, 2).table()["value"].to_list() == [2]


def test_an_altered_output_is_refused(store):
    version = numbers(store, 1)
    (version.folder / "numbers.parquet").write_bytes(b"other")
    with pytest.raises(CarviewError, match="has changed since it was written"):
        version.table()


def test_a_newer_format_is_refused(store):
    manifest = numbers(store, 1).folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(CarviewError, match="newer carview"):
        numbers(store, 1)


def test_a_planning_store_builds_nothing(store):
    with pytest.raises(NotBuiltError, match="numbers"):
        numbers(replace(store, planning=True), 1)
    assert not store.root.exists()


def test_a_row_cache_computes_each_key_once(store):
    cache, asked = RowCache(store, "squares", pl.Schema({"number": pl.Int64, "square": pl.Int64})), []

    def compute(missing):
        asked.append(missing)
        return ({"number": number, "square": number**2} for number in missing)

    cache.fetch([2, 3], compute)
    assert cache.fetch([4, 2, 4], compute)["square"].to_list() == [16, 4, 16]
    assert asked == [[2, 3], [4]]
