"""A detector's split: as its folders give it, or else by groups of pictures that keep the place they first got."""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath

import polars as pl

from carview.dataset.given_split import split_named, split_named_in
from carview.dataset.likeness import near_duplicates
from carview.dataset.yolo_layout import subfolders
from carview.errors import InputError
from carview.settings import DatasetSettings
from carview.storage.places import fingerprint
from carview.storage.row_cache import RowCache
from carview.storage.store import Store

_ASSIGNMENTS = pl.Schema({"picture": pl.String, "split": pl.String})


def split_detector_pictures(
    store: Store, pictures: pl.DataFrame, folder: str, settings: DatasetSettings, *, sites_by_name: bool
) -> tuple[pl.DataFrame, list[str]]:
    """The pictures with a `split` column, and notices. `sites_by_name` lets file names stand in for subfolders."""
    given, sites = zip(*map(_place, pictures["image"]), strict=True)
    table = pictures.with_columns(split=pl.Series(given, dtype=pl.String), site=pl.Series(sites, dtype=pl.String))
    if by_name := sites_by_name and not any(sites):
        table = table.with_columns(site=_named_sites(table))
    ledger = RowCache(store, f"detector-split-assignments/{fingerprint(folder)}", _ASSIGNMENTS)
    notices, added = [], set()
    if "validation" in given:
        table = table.with_columns(pl.col("split").fill_null("train"))
    else:
        # Whoever gave some of the split has decided about test too.
        shares = {"validation": settings.validation_share, **({} if any(given) else {"test": settings.test_share})}
        free = table.filter(pl.col("split").ne_missing("test"))
        stored = set(ledger.read_all().filter(pl.col("split").is_in(["train", *shares])).iter_rows())
        splits, moved = _assign(free, stored, {"train": 1 - sum(shares.values()), **shares})
        added = set(splits.items()) - stored
        assigned = pl.col("picture").replace_strict(splits, default=None, return_dtype=pl.String)
        table = table.with_columns(split=pl.when(pl.col("split") == "test").then("split").otherwise(assigned))
        if moved:
            notices.append(f"{folder}: {moved:,} pictures moved to train, having turned out to belong with others.")
        if sites_by_name and free["site"].null_count() < free.height:
            notices.append(_sites_notice(table, folder, by_name=by_name))
        elif free["site"].null_count() == free.height:
            notices.append(
                f"{folder}: the pictures were split one by one. If several come from one video or site, "
                f"the scores will be too good: give each its own subfolder, and delete {store.root / ledger.name}."
            )

    for split in ("train", "validation"):
        if not table.filter(split=split)["boxes"].list.len().sum():
            afresh = f" To split them all afresh, delete {store.root / ledger.name}." * (ledger.read_all().height > 0)
            raise InputError(
                f"{folder}: no picture with a box is left for {split}, since a site and near-duplicates stay "
                f"together. Add other pictures, or sort them into images/train/ and images/val/.{afresh}"
            )
    if added:
        ledger.add([{"picture": picture, "split": split} for picture, split in sorted(added)])
    trained, scored = (table.filter((pl.col("split") == "train") == side) for side in (True, False))
    if copies := sorted({position for position, _ in near_duplicates(scored["likeness"], trained["likeness"])}):
        notices.append(
            f"{folder}: {len(copies):,} validation or test pictures, such as {scored['image'][copies[0]]}, "
            "are near-duplicates of training pictures, so the scores will be too good."
        )
    return table.drop("site"), notices


def _place(image: str) -> tuple[str | None, str | None]:
    """The split that one of the picture's folders names, and the first of its other folders."""
    return split_named_in(image), next((folder for folder in subfolders(image) if not split_named(folder)), None)


def _named_sites(pictures: pl.DataFrame) -> pl.Series:
    """The fewest leading words of the file names that tell sites apart. A name's last word numbers its picture."""
    words = [re.split(r"[-_ ]+", PurePosixPath(image).stem.casefold())[:-1] for image in pictures["image"]]
    is_free = pictures["split"].ne_missing("test")
    for count in range(1, max(map(len, words)) + 1):
        sites = pl.Series(["-".join(own[:count]) or None for own in words], dtype=pl.String)
        if (found := sites.filter(is_free).drop_nulls().n_unique()) > 1:
            # Names that are nearly all different from their start, such as hashes, name no sites.
            if found <= is_free.sum() / 2:
                return sites
            break
    return pl.Series([None] * pictures.height, dtype=pl.String)


def _sites_notice(table: pl.DataFrame, folder: str, *, by_name: bool) -> str:
    sides = []
    for split in ("train", "validation", "test"):
        sites = table.filter(split=split)["site"].drop_nulls().unique().sort().to_list()
        sides.append(f"{split} has {', '.join(sites[:5]) or 'none'}{', …' * (len(sites) > 5)}")
    source = "the start of each file's name" if by_name else "each picture's subfolder"
    return (
        f"{folder}: split by site, which is {source}: {'; '.join(sides)}. "
        "To choose, sort the pictures and their labels into train/, val/ and test/."
    )


def _assign(
    pictures: pl.DataFrame, stored: set[tuple[str, str]], shares: dict[str, float]
) -> tuple[dict[str, str], int]:
    """Each picture's split by its hash, and how many have just lost their place to a group that spans splits."""
    history = defaultdict(set)
    for picture, split in stored:
        history[picture].add(split)
    with_boxes = set(pictures.filter(pl.col("boxes").list.len() > 0)["picture"])
    splits: dict[str, str] = {}
    new, moved = [], 0
    for group in _groups(pictures):
        if not (earlier := {split for picture in group for split in history[picture]}):
            new.append(group)
            continue
        split = earlier.pop() if len(earlier) == 1 else "train"
        splits.update(dict.fromkeys(group, split))
        moved += sum(bool(history[picture]) and split not in history[picture] for picture in group)

    counts, filled = Counter(splits.values()), {splits[picture] for picture in with_boxes & splits.keys()}
    # The largest first, so that train gets it and the small ones even out the shares. Ties go by hash, not by name.
    for group in sorted(new, key=lambda group: (-len(group), min(group))):
        size, has_boxes = counts.total() + len(group), bool(group & with_boxes)
        shortfall = {split: share * size - counts[split] for split, share in shares.items()}
        empty = [split for split in shares if has_boxes and split not in filled]
        split = empty[0] if empty else max(shares, key=shortfall.__getitem__)
        splits.update(dict.fromkeys(group, split))
        counts[split] += len(group)
        filled |= {split} if has_boxes else set()
    return splits, moved


def _groups(pictures: pl.DataFrame) -> list[set[str]]:
    from scipy.cluster.hierarchy import DisjointSet

    hashes = pictures["picture"].to_list()
    groups = DisjointSet(hashes)
    links = pictures.drop_nulls("site").select("picture", first=pl.col("picture").first().over("site"))
    for picture, first in links.iter_rows():
        groups.merge(picture, first)
    for one, other in near_duplicates(pictures["likeness"], pictures["likeness"]):
        groups.merge(hashes[one], hashes[other])
    return list(groups.subsets())
