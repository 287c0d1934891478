"""The orientation dataset: one table of every labelled picture in the catalog."""

from typing import Any

import polars as pl

from carview.dataset.published_split import PUBLISHED_SPLIT, published_split
from carview.dataset.source_list import catalog_entries
from carview.dataset.vehicles import group_vehicles
from carview.parallel import threaded_map
from carview.privacy.flags import OUTDATED_MASKS
from carview.privacy.screening import SCREENING, screening_summary
from carview.storage.store import Output, Store, Version
from carview.walkaround.labels import LABELS
from carview.walkaround.steps import Walkaround

_PROVENANCE = "anchor", "method", "uncertainty"


def build_dataset(store: Store, catalog: Version) -> Version:
    def build() -> Output:
        entries = catalog_entries(catalog)
        pictures = pl.concat(threaded_map(lambda entry: _pictures(store, entry), entries))
        # A picture that two sources label differently is held if either holds it.
        flag = pl.col("flag").max().over("picture")
        pictures = pictures.with_columns(flag, given_vehicle="vehicle", vehicle=group_vehicles(pictures))
        summary = {**screening_summary(pictures), "vehicles": pictures["vehicle"].n_unique(), **catalog.summary}
        sets = [store.version("photos", entry["steps"]["photos"]) for entry in entries if "photos" in entry["steps"]]
        published = [table for photos in sets if (table := published_split(photos)) is not None]
        files = {PUBLISHED_SPLIT: pl.concat(published)} if published else {}
        return Output({"orientation_dataset": pictures, **files}, summary)

    return store.make_current(store.step("orientation_dataset", 3, {"catalog": catalog}, {}, build))


def _pictures(store: Store, entry: dict[str, Any]) -> pl.DataFrame:
    if entry["kind"] == Walkaround.kind:
        pictures = store.version("anonymized_frames", entry["steps"]["anonymized_frames"]).table()
        pictures = pictures.with_columns(
            collection=pl.lit(Walkaround.kind),
            image=pl.lit(None, pl.String),
            vehicle=pl.lit(entry["vehicle"]),
        )
    else:
        pictures = store.version("anonymized_photos", entry["steps"]["anonymized_photos"]).table()
        pictures = pictures.with_columns(
            collection=pl.lit(f"{entry['kind']}/{entry['name']}"),
            frame=pl.lit(None, pl.Int32),
            time=pl.lit(None, pl.Float64),
            degree=pl.lit(None, pl.Int16),
            **{name: pl.lit(None, LABELS[name]) for name in _PROVENANCE},
        )
    if not entry["has_current_masks"]:
        pictures = pictures.with_columns(pl.col("flag").fill_null(OUTDATED_MASKS))
    origin = "collection", pl.lit(entry["name"]).alias("source"), "image", "frame", "time"
    label = "vehicle", "angle", "degree", *_PROVENANCE
    return pictures.select(*origin, "picture", "width", "height", "likeness", *label, *SCREENING)
