"""From the finished sources to one dataset, split by vehicle."""

from collections.abc import Iterator

import dagster as dg
import polars as pl
from pydantic import Field

from assets.photos import anonymized_photos
from assets.reporting import explained, materialized, picture, table
from assets.walkarounds import anonymized_frames
from carview.dataset.assembly import build_dataset
from carview.dataset.catalog import build_catalog
from carview.dataset.source_list import catalog_entries
from carview.dataset.split import SPLITS, build_split, find_leaks, too_few_vehicles
from carview.dataset.vanished import is_unused
from carview.detection.detectors import Detectors
from carview.media.charts import angle_histogram
from carview.privacy.contact_sheet import contact_sheet
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace


class CatalogConfig(dg.Config):
    allow_removal: bool = Field(default=False, description="Accept that all the inputs of one kind are gone.")


@dg.asset(group_name="dataset", deps=[anonymized_frames, anonymized_photos], kinds={"json"}, output_required=False)
def catalog(
    config: CatalogConfig, workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors]
) -> Iterator[dg.MaterializeResult]:
    """The last good version of every video and photo set. Skipped in a workspace that has none."""
    with explained():
        if is_unused(workspace, Walkaround):
            return
        version = build_catalog(workspace, detectors, allow_removal=config.allow_removal)
    sources = [
        {"source": f"{entry['kind']}/{entry['name']}", **{key: entry["summary"][key] for key in ("pictures", "held")}}
        for entry in catalog_entries(version)
    ]
    yield materialized(version, sources=table(sources))


@dg.asset(group_name="dataset", deps=[catalog], kinds={"polars", "parquet"})
@explained()
def orientation_dataset(workspace: dg.ResourceParam[Workspace]) -> dg.MaterializeResult:
    """Every labelled picture, with its angle, vehicle, box, masks and flag."""
    version = build_dataset(workspace.store, workspace.store.require_current("catalog"))
    pictures = version.table()
    is_held = pl.col("flag").is_not_null()
    angles = {"released": pictures.filter(~is_held)["angle"], "held": pictures.filter(is_held)["angle"]}
    sheet = contact_sheet(workspace.store, pictures)
    return materialized(version, contact_sheet=picture(sheet), angles=picture(angle_histogram(angles)))


@dg.asset(group_name="dataset", deps=[orientation_dataset], kinds={"polars"})
@explained()
def vehicle_split(workspace: dg.ResourceParam[Workspace]) -> dg.MaterializeResult:
    """Each vehicle's place in train, validation or test. Once given, a place is kept."""
    store = workspace.store
    version = build_split(store, store.require_current("orientation_dataset"), workspace.settings.dataset)
    pictures = version.table()
    sizes = pictures.group_by("collection", "split").agg(vehicles=pl.col("vehicle").n_unique(), pictures=pl.len())
    return materialized(
        version,
        **{f"{split}_vehicles": count for split, count in version.summary["vehicles"].items()},
        sizes=table(sizes.sort("collection", "split").to_dicts()),
        angles=picture(angle_histogram({split: pictures.filter(split=split)["angle"] for split in SPLITS})),
        notices=" ".join(version.summary["notices"]) or None,
    )


@dg.asset_check(asset=vehicle_split, blocking=True)
def no_leakage(workspace: dg.ResourceParam[Workspace]) -> dg.AssetCheckResult:
    """No vehicle, input file or picture is in two splits."""
    leaks = find_leaks(workspace.store.require_current("vehicle_split").table())
    return dg.AssetCheckResult(passed=not leaks, metadata={"leaks": table([{"leak": leak} for leak in leaks[:50]])})


@dg.asset_check(asset=vehicle_split)
def enough_vehicles(workspace: dg.ResourceParam[Workspace]) -> dg.AssetCheckResult:
    """Train, validation and test each have a vehicle, which training needs."""
    shortage = too_few_vehicles(workspace.store.require_current("vehicle_split"))
    return dg.AssetCheckResult(passed=not shortage, severity=dg.AssetCheckSeverity.WARN, description=shortage)
