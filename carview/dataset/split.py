"""The split by vehicle. Assignments are stored and only added to, so no model is scored on what another trained on."""

from collections import Counter, defaultdict

import polars as pl

from carview.dataset.published_split import departures, open_splits, parts_by_vehicle
from carview.dataset.vehicles import id_key
from carview.errors import CarviewError
from carview.settings import DatasetSettings
from carview.storage.places import fingerprint
from carview.storage.row_cache import RowCache
from carview.storage.store import NotBuiltError, Output, Store, Version
from carview.walkaround.anchors import CHAMPION

# In the order in which the first three vehicles fill them.
SPLITS = ("train", "test", "validation")
# A key is a vehicle id or the hash of an input file, so an assignment follows a video through a rename.
_ASSIGNMENTS = pl.Schema({"key": pl.String, "split": pl.String})
_IS_PROPOSED = pl.col("anchor").eq_missing(CHAMPION)


def build_split(store: Store, dataset: Version, settings: DatasetSettings) -> Version:
    pictures = dataset.table()
    ledger = RowCache(store, "split-assignments", _ASSIGNMENTS)
    stored = set(ledger.read_all().iter_rows())
    keys = _keys_by_vehicle(pictures)
    parts = parts_by_vehicle(dataset, pictures)
    splits, merged = _assign(pictures, keys, stored, parts, settings)
    if added := sorted({(key, splits[vehicle]) for vehicle in keys for key in keys[vehicle]} - stored):
        if store.planning:
            raise NotBuiltError("vehicle_split")
        ledger.add([{"key": key, "split": split} for key, split in added])

    def build() -> Output:
        table = pictures.with_columns(split=pl.col("vehicle").replace_strict(splits))
        is_unfit = _IS_PROPOSED & (pl.col("split") != "train")
        unfit, table = table.filter(is_unfit).select("source", "split").unique().sort("source"), table.filter(~is_unfit)
        summary = {
            "vehicles": {split: table.filter(split=split)["vehicle"].n_unique() for split in SPLITS},
            "pictures": {split: table.filter(split=split).height for split in SPLITS},
            "notices": [
                f"Vehicle {vehicle} joins pictures that were in different splits, so all of them are now in train."
                for vehicle in merged
            ]
            + [
                f"{video} is left out: its vehicle is in {split}, and labels that a model proposed score no model. "
                "Give it one key angle."
                for video, split in unfit.iter_rows()
            ]
            + departures(parts, splits),
        }
        return Output({"vehicle_split": table}, summary)

    inputs: dict[str, Version | str] = {"dataset": dataset, "assignments": fingerprint(splits)}
    # By version as well as by content, since status, exports and lineage find the dataset's version through its split.
    return store.make_current(store.step("vehicle_split", 2, inputs, {"dataset": dataset.fingerprint}, build))


def _keys_by_vehicle(pictures: pl.DataFrame) -> dict[str, list[str]]:
    ids = pictures.select("vehicle", key=id_key(pl.col("given_vehicle")))
    keys = pl.concat([ids, pictures.select("vehicle", key="content")]).drop_nulls().unique()
    return dict(keys.group_by("vehicle").agg("key").sort("vehicle").iter_rows())


def _assign(
    pictures: pl.DataFrame,
    keys: dict[str, list[str]],
    stored: set[tuple[str, str]],
    parts: dict[str, list[str]],
    settings: DatasetSettings,
) -> tuple[dict[str, str], list[str]]:
    """Each vehicle's split, and the vehicles that turned out to be in more than one."""
    history = defaultdict(set)
    for key, split in stored:
        history[key].add(split)
    splits, merged = {}, []
    for vehicle in keys:
        earlier = {split for key in keys[vehicle] for split in history[key]}
        if len(earlier) > 1:
            merged.append(vehicle)
        if earlier:
            splits[vehicle] = "train" if len(earlier) > 1 else earlier.pop()

    shares = {"test": settings.test_share, "validation": settings.validation_share}
    shares["train"] = 1 - sum(shares.values())
    collections = dict(pictures.group_by("vehicle").agg(pl.col("collection").min()).iter_rows())
    counts = Counter((collections[vehicle], split) for vehicle, split in splits.items())
    filled = set(splits.values())
    new = {vehicle: open_splits(parts[vehicle]) if vehicle in parts else SPLITS for vehicle in keys.keys() - splits}
    # Labels that a model proposed score no model, so a vehicle that has no others can only train.
    new |= dict.fromkeys(new.keys() - set(pictures.filter(~_IS_PROPOSED)["vehicle"]), ("train",))
    # Those with the least choice first, then in hashed order, since names often follow the make or the day of filming.
    for vehicle in sorted(new, key=lambda vehicle: (len(new[vehicle]), fingerprint(vehicle))):
        collection, choices = collections[vehicle], new[vehicle]
        open_share = 1 - sum(shares[split] for split in SPLITS if split not in choices)
        size = (sum(counts[collection, split] for split in choices) + 1) / open_share
        shortfall = {split: shares[split] * size - counts[collection, split] for split in choices}
        split = next((split for split in choices if split not in filled), max(choices, key=shortfall.__getitem__))
        splits[vehicle] = split
        counts[collection, split] += 1
        filled.add(split)
    return splits, merged


def find_leaks(pictures: pl.DataFrame) -> list[str]:
    """Vehicle ids, input files and pictures that are in more than one split."""
    leaks = []
    for column in ("vehicle", "given_vehicle", "content", "picture"):
        spread = pictures.drop_nulls(column).group_by(column).agg(pl.col("split").n_unique())
        leaks += spread.filter(pl.col("split") > 1)[column].to_list()
    return sorted(set(leaks))


def split_pictures(split: Version) -> pl.DataFrame:
    """The split's table. A failed asset check stops only its own run, so every reader checks again here."""
    pictures = split.table()
    if leaks := find_leaks(pictures):
        raise CarviewError(f"{leaks[0]} is in two splits of {split.folder}. Delete that folder and run `carview run`.")
    return pictures


def too_few_vehicles(split: Version) -> str | None:
    """Why no model can be trained on this split yet, if so."""
    vehicles = split.summary["vehicles"]
    if not (empty := [name for name in SPLITS if not vehicles[name]]):
        return None
    return (
        f"Training needs at least {len(SPLITS)} vehicles, one each for train, validation and test. "
        f"The dataset has {sum(vehicles.values())}, with none for {' or '.join(empty)}: add {len(empty)} more."
    )
