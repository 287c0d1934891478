"""The last good version of every flight and the ready-made crops, as one table."""

from collections import defaultdict
from typing import Any

import polars as pl

from carview.dataset.likeness import near_duplicates
from carview.dataset.source_list import catalog_entries, finished_entries, store_catalog
from carview.dataset.vanished import refuse_vanished_inputs
from carview.detection.detectors import Detectors
from carview.drone import STATES
from carview.drone.dataset.crop_folders import CropFolders
from carview.drone.steps import Flight
from carview.errors import CarviewError
from carview.storage.store import Output, Store, Version
from carview.workspace import Workspace

CROPS = pl.Schema(
    {
        **dict.fromkeys(("source", "content", "image", "picture", "clip", "state", "origin", "vehicle"), pl.String()),
        **{"frame": pl.Int32(), "time": pl.Float64(), "track": pl.Int32()},
        **{"shown": pl.List(pl.String), "boxes": pl.List(pl.List(pl.Float32)), "given_split": pl.String()},
    }
)


def build_flight_catalog(workspace: Workspace, detectors: Detectors, *, allow_removal: bool = False) -> Version:
    if not allow_removal:
        refuse_vanished_inputs(workspace)
    if not (entries := finished_entries([*Flight.all(workspace, detectors), *CropFolders.all(workspace, detectors)])):
        raise CarviewError("No flight has finished, so there is no dataset of states. `carview status` says why.")
    flights = sum(entry["kind"] == Flight.kind for entry in entries)
    return store_catalog(workspace.store, "flight_catalog", entries, {"flights": flights})


def build_state_dataset(store: Store, catalog: Version) -> Version:
    def build() -> Output:
        parts, copies, notices = [pl.DataFrame(schema=CROPS)], defaultdict(list), []
        for entry in catalog_entries(catalog):
            crops = store.version(*list(entry["steps"].items())[-1]).table()
            if entry["kind"] == CropFolders.kind:
                parts.append(_ready_made(crops))
            else:
                copies[entry["content"]].append((entry["name"], _from_flight(crops, entry)))
        for same in copies.values():
            # The one that a person has corrected most.
            name, crops = max(same, key=lambda copy: copy[1]["is_corrected"].sum())
            parts.append(crops)
            notices += [
                f"{other} is a copy of {name}, so it is left out, with its detections and rows in states.csv."
                for other, _ in same
                if other != name
            ]
        table = pl.concat(parts, how="diagonal").select(CROPS.names())
        counts = {state: table.filter(state=state).height for state in STATES}
        return Output({"state_dataset": table}, {"pictures": table.height, **counts, "notices": notices})

    return store.make_current(store.step("state_dataset", 1, {"catalog": catalog}, {}, build))


def _from_flight(crops: pl.DataFrame, entry: dict[str, Any]) -> pl.DataFrame:
    # Other detections number the tracks anew.
    prefix = pl.lit(f"{entry['steps']['tracks'][:12]}/")
    return crops.with_columns(
        source=pl.lit(entry["name"]),
        content=pl.lit(entry["content"]),
        origin=pl.when("is_corrected").then(pl.lit("override")).otherwise(pl.lit("trajectory")),
        vehicle=prefix + pl.col("track").cast(pl.String),
        shown=pl.col("shown").list.eval(prefix + pl.element().cast(pl.String)),
    )


def _ready_made(crops: pl.DataFrame) -> pl.DataFrame:
    """Nothing says which vehicles these show, so each group of near-duplicates counts as one."""
    from scipy.cluster.hierarchy import DisjointSet

    pictures = crops["picture"].to_list()
    groups = DisjointSet(pictures)
    for one, other in near_duplicates(crops["likeness"], crops["likeness"]):
        groups.merge(pictures[one], pictures[other])
    vehicles = {picture: min(group)[:16] for group in groups.subsets() for picture in group}
    table = crops.with_columns(
        source=pl.lit("ready-made"),
        content="picture",
        origin=pl.lit("folder"),
        vehicle=pl.col("picture").replace_strict(vehicles, return_dtype=pl.String),
    )
    return table.with_columns(shown=pl.concat_list("vehicle"))
