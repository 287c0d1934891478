"""The split that a release was published with, which steers the vehicles that have no stored split yet."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from carview.storage.store import Version

# A table beside those of the `photos` and `orientation_dataset` steps, where they hold a release.
PUBLISHED_SPLIT = "published_split"
_TRAIN_OR_VALIDATION = "train or validation"


def published_table(parts: list[tuple[str, str]]) -> pl.DataFrame:
    """From pairs of a vehicle id and a part. A release with no validation part gives one up from its train part."""
    table = pl.DataFrame(parts, ["given_vehicle", "part"], orient="row")
    if "validation" in table["part"]:
        return table
    return table.with_columns(pl.col("part").replace("train", _TRAIN_OR_VALIDATION))


def published_split(version: Version) -> pl.DataFrame | None:
    return version.table(PUBLISHED_SPLIT) if f"{PUBLISHED_SPLIT}.parquet" in version.manifest["outputs"] else None


def parts_by_vehicle(dataset: Version, pictures: pl.DataFrame) -> dict[str, list[str]]:
    """Every part that lists each vehicle, under any of its ids."""
    if (published := published_split(dataset)) is None:
        return {}
    listed = pictures.select("vehicle", "given_vehicle").unique().join(published, on="given_vehicle")
    return dict(listed.group_by("vehicle").agg(pl.col("part").unique().sort()).sort("vehicle").iter_rows())


def open_splits(parts: Iterable[str]) -> tuple[str, ...]:
    """The splits that suit all of a vehicle's `parts`. One that is in two goes to train, like any merged vehicle."""
    return _agreed(parts) or ("train",)


def departures(parts: dict[str, list[str]], splits: dict[str, str]) -> list[str]:
    """Notices of the vehicles that are not where their release has them."""
    vehicles = defaultdict(list)
    for vehicle, listed in parts.items():
        if not (agreed := _agreed(listed)):
            cause = f"Published in both {' and '.join(_as_published(listed))}, but kept in {splits[vehicle]} alone"
            vehicles[cause].append(vehicle)
        elif splits[vehicle] not in agreed:
            cause = f"Published in {agreed[0]}, but kept in {splits[vehicle]}, where an earlier run put them"
            vehicles[cause].append(vehicle)
    return [
        f"{cause}: {', '.join(names)}. Scores are not on the published split."
        for cause, names in sorted(vehicles.items())
    ]


def _agreed(parts: Iterable[str]) -> tuple[str, ...]:
    choices = [{"train", "validation"} if part == _TRAIN_OR_VALIDATION else {part} for part in parts]
    return tuple(sorted(set.intersection(*choices)))


def _as_published(parts: Iterable[str]) -> list[str]:
    return sorted({"train" if part == _TRAIN_OR_VALIDATION else part for part in parts})
