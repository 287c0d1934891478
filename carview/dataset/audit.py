"""What a privacy officer needs to judge an export: how it was masked, how much, and a sample to look through."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from carview.dataset.catalog import masking_method
from carview.dataset.photo_folder import AUDIT
from carview.dataset.source_list import catalog_entries
from carview.media.pages import render_page
from carview.privacy.flags import REASONS
from carview.storage.store import Store, Version

_SAMPLE = 60


def audit_export(store: Store, dataset: Version, pictures: pl.DataFrame, exported: pl.DataFrame) -> dict[str, Any]:
    """`pictures` are all of the dataset's, and `exported` those that left, each with its `image_path`."""
    entries = catalog_entries(store.input_of(dataset, "catalog"))
    masks = exported.select(pl.col("masks").explode()).drop_nulls().unnest("masks")
    # Drawn by the dataset's version, so that nobody picks the sample and the same export gives the same one.
    sample = exported["image_path"].sample(min(_SAMPLE, exported.height), seed=int(dataset.fingerprint[:8], 16))
    return {
        "dataset": dataset.fingerprint,
        **masking_method(entries),
        "pictures": {
            "exported": exported.height,
            "masked": int((exported["masks"].list.len() > 0).sum()),
            "reviewed": int(exported["is_reviewed"].sum()),
            "held": pictures.height - exported.height,
            "dropped": sum(entry["summary"]["dropped"] for entry in entries),
        },
        "held": _counts(pictures["flag"]),
        "masks": {"by_label": _counts(masks["label"]), "by_origin": _counts(masks["origin"])},
        "sample": sorted(sample),
    }


def audit_files(audit: dict[str, Any]) -> dict[str, bytes]:
    page = render_page(Path(__file__).with_name("audit.html"), **audit, reasons=REASONS)
    return {AUDIT: json.dumps(audit, indent=1).encode(), "audit.html": page}


def _counts(values: pl.Series) -> dict[str, Any]:
    return dict(sorted(values.drop_nulls().value_counts().iter_rows()))
