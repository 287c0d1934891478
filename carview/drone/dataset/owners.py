"""Which split each vehicle belongs to, when it shows on both sides of a border."""

import polars as pl

from carview.storage.row_cache import RowCache
from carview.storage.store import Store

IS_GIVEN_FOR_SCORING = pl.col("given_split").is_in(["validation", "test"]).fill_null(False)
_OWNERS = pl.Schema({"vehicle": pl.String, "split": pl.String})


def without_shared_vehicles(store: Store, crops: pl.DataFrame, set_aside: set[str]) -> pl.DataFrame:
    """A crop claims the vehicles that it shows for its split, and is dropped if another split has one of them.

    Claims in flights are stored, so that a changed label moves no vehicle. A flight that is `set_aside` has no border.
    """
    ledger = RowCache(store, "state-split-assignments/vehicles", _OWNERS)
    stored: dict[str, str] = dict(ledger.read_all().iter_rows())
    owners, is_kept = dict(stored), crops["content"].is_in(list(set_aside)).to_numpy(writable=True)
    for row, split, shown in _in_turns(crops).select("row", "split", "shown").iter_rows():
        if not is_kept[row] and all(owners.get(vehicle, split) == split for vehicle in shown):
            owners.update(dict.fromkeys(shown, split))
            is_kept[row] = True
    if claimed := sorted(owners.keys() - stored.keys() - set(crops.filter(origin="folder")["vehicle"])):
        ledger.add([{"vehicle": vehicle, "split": owners[vehicle]} for vehicle in claimed])
    return crops.filter(is_kept)


def _in_turns(crops: pl.DataFrame) -> pl.DataFrame:
    """The splits and states take turns, each with its least contested crop, so that a small one is not wiped out."""
    sightings = crops.select("split", "shown").with_row_index("row").explode("shown")
    elsewhere = pl.len().over("shown") - pl.len().over("shown", "split")
    rivals = sightings.with_columns(rivals=elsewhere).group_by("row").agg(pl.col("rivals").sum()).sort("row")
    turn = pl.col("rivals").rank("ordinal").over("content", "split", "state")
    return crops.hstack(rivals).sort(~IS_GIVEN_FOR_SCORING, turn, pl.col("split") != "train", maintain_order=True)


def shared_vehicles(split: pl.DataFrame) -> list[str]:
    """Those that show in two splits, as a target or not."""
    sides = split.select("split", "shown").explode("shown").group_by("shown").agg(pl.col("split").n_unique())
    return sides.filter(pl.col("split") > 1)["shown"].sort().to_list()
