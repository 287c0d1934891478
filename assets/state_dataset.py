"""From the finished flights and ready-made crops to one dataset, split by blocks of flight time."""

from collections.abc import Iterator

import dagster as dg

from assets.dataset import CatalogConfig
from assets.flights import state_crops
from assets.reporting import combined_version, explained, materialized, table
from carview.dataset.source_list import catalog_entries
from carview.dataset.vanished import is_unused
from carview.detection.detectors import Detectors
from carview.drone import STATES
from carview.drone.dataset.assembly import build_flight_catalog, build_state_dataset
from carview.drone.dataset.crop_folders import CropFolders
from carview.drone.dataset.owners import shared_vehicles
from carview.drone.dataset.split import build_state_split, too_few_crops
from carview.drone.steps import Flight
from carview.workspace import Workspace


@dg.asset(group_name="flights_dataset", kinds={"file"})
@explained()
def imported_crops(
    workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors]
) -> dg.MaterializeResult:
    """The pictures in those folders of flights/ that are named after a state."""
    versions = {crops.name: crops.finish() for crops in CropFolders.all(workspace, detectors)}
    counts = {state: sum(version.summary[state] for version in versions.values()) for state in STATES}
    return dg.MaterializeResult(data_version=dg.DataVersion(combined_version(versions)), metadata=counts)


@dg.asset(group_name="flights_dataset", deps=[state_crops, imported_crops], kinds={"json"}, output_required=False)
def flight_catalog(
    config: CatalogConfig, workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors]
) -> Iterator[dg.MaterializeResult]:
    """The last good version of every flight, and the ready-made crops. Skipped in a workspace that has none."""
    with explained():
        if is_unused(workspace, Flight):
            return
        version = build_flight_catalog(workspace, detectors, allow_removal=config.allow_removal)
    sources = [
        {"source": f"{entry['kind']}/{entry['name']}", **{state: entry["summary"][state] for state in STATES}}
        for entry in catalog_entries(version)
    ]
    yield materialized(version, sources=table(sources))


@dg.asset(group_name="flights_dataset", deps=[flight_catalog], kinds={"polars", "parquet"})
@explained()
def state_dataset(workspace: dg.ResourceParam[Workspace]) -> dg.MaterializeResult:
    """Every crop, with its state, where that came from, and the vehicles that it shows."""
    return materialized(build_state_dataset(workspace.store, workspace.store.require_current("flight_catalog")))


@dg.asset(group_name="flights_dataset", deps=[state_dataset], kinds={"polars"})
@explained()
def state_split(workspace: dg.ResourceParam[Workspace]) -> dg.MaterializeResult:
    """Each block of flight time's place in train, validation or test, with the states balanced in each."""
    version = build_state_split(workspace, workspace.store.require_current("state_dataset"))
    sizes = [{"split": split, **counts} for split, counts in version.summary["sizes"].items()]
    return materialized(version, sizes=table(sizes))


@dg.asset_check(asset=state_split, blocking=True)
def no_shared_vehicles(workspace: dg.ResourceParam[Workspace]) -> dg.AssetCheckResult:
    """No vehicle shows in two splits, even as a neighbour."""
    shared = shared_vehicles(workspace.store.require_current("state_split").table())
    return dg.AssetCheckResult(
        passed=not shared, metadata={"shared": table([{"vehicle": each} for each in shared[:50]])}
    )


@dg.asset_check(asset=state_split)
def enough_crops(workspace: dg.ResourceParam[Workspace]) -> dg.AssetCheckResult:
    """Train has every state, and validation and test have crops, which training needs."""
    shortage = too_few_crops(workspace.store.require_current("state_split"))
    return dg.AssetCheckResult(passed=not shortage, severity=dg.AssetCheckSeverity.WARN, description=shortage)
