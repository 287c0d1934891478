"""The split of crops, by blocks of flight time. Places are stored and only added to."""

from collections import defaultdict

import numpy as np
import polars as pl

from carview.dataset.source_list import catalog_entries
from carview.dataset.split import SPLITS
from carview.drone import CLIP_STEP_SECONDS, CLIP_TILES, STATES
from carview.drone.dataset.sampling import balanced
from carview.storage.places import fingerprint
from carview.storage.row_cache import RowCache
from carview.storage.store import NotBuiltError, Output, Version
from carview.workspace import Workspace

# A flight's or a ready-made crop's hash, and the second from which its split holds.
_ASSIGNMENTS = pl.Schema({"content": pl.String, "start": pl.Float64, "split": pl.String})
_IN_ORDER_OF_TIME = ("train", "validation", "test")
# On each side of a border, so that no frame is in two splits' clips.
_GAP_SECONDS = (max(step for step, _ in CLIP_TILES) + 0.5) * CLIP_STEP_SECONDS
_LEAST_OF_A_STATE = 30

Blocks = list[tuple[float, str]]


def build_state_split(workspace: Workspace, dataset: Version) -> Version:
    store, crops = workspace.store, dataset.table()
    flights = [entry for entry in catalog_entries(store.input_of(dataset, "catalog")) if "content" in entry]
    named = workspace.flight_files.test_flights()
    set_aside = sorted({entry["content"] for entry in flights if entry["name"] in named})
    ledger, blocks = RowCache(store, "state-split-assignments", _ASSIGNMENTS), defaultdict(list)
    for content, start, split in ledger.read_all().sort("start", "split").iter_rows():
        blocks[content].append((start, split))
    if unplaced := set(crops.filter(pl.col("given_split").is_null())["content"]) - blocks.keys():
        if store.planning:
            raise NotBuiltError("state_split")
        seconds = {entry["content"]: entry["summary"]["seconds"] for entry in flights}
        _place_new(workspace, crops, blocks, seconds, set_aside)
        ledger.add([{"content": each, "start": at, "split": to} for each in unplaced for at, to in blocks[each]])
    used = {content: [(0.0, "test")] if content in set_aside else blocks[content] for content in crops["content"]}

    def build() -> Output:
        placed = _placed(crops, used)
        table = pl.concat(_balanced(placed.filter(split=split)) for split in SPLITS).sort("source", "time", "picture")
        sizes = {split: {state: table.filter(split=split, state=state).height for state in STATES} for split in SPLITS}
        summary = {"pictures": table.height, "sizes": sizes, "lost_to_gaps": crops.height - placed.height}
        return Output({"state_split": table.drop("given_split")}, summary)

    inputs: dict[str, Version | str] = {"dataset": dataset, "assignments": fingerprint(used)}
    return store.make_current(store.step("state_split", 1, inputs, {"dataset": dataset.fingerprint}, build))


def _place_new(
    workspace: Workspace,
    crops: pl.DataFrame,
    blocks: dict[str, Blocks],
    seconds: dict[str, float],
    set_aside: list[str],
) -> None:
    settings = workspace.settings.dataset
    shares = {"validation": settings.validation_share, "test": settings.test_share}
    shares = {"train": 1 - sum(shares.values()), **shares}
    if set_aside or "test" in crops["given_split"]:
        # Whoever has given a test set has decided about test.
        shares = {split: share / (1 - shares["test"]) for split, share in shares.items() if split != "test"}
    for content in set_aside:
        blocks.setdefault(content, [(0.0, "test")])
    is_new = ~pl.col("content").is_in(list(blocks)) & pl.col("given_split").is_null()
    new, block_seconds = crops.filter(is_new).sort("content"), workspace.settings.flights.block_seconds
    flights = new.drop_nulls("time").group_by("content", maintain_order=True).len().rows()
    cuts = {content: max(1, round(seconds[content] / block_seconds)) for content, _ in flights}
    groups = new.filter(pl.col("time").is_null()).group_by("vehicle", maintain_order=True).agg("content")["content"]
    quotas = _Quotas(
        shares, _placed(crops.filter(~is_new), blocks)["split"], new.height, sum(cuts.values()) + len(groups)
    )
    for content, size in flights:
        count, splits = cuts[content], list[str]()
        for _ in range(count):
            splits.append(quotas.take(size / count, splits[-1] if splits else None))
        starts = enumerate(sorted(splits, key=_IN_ORDER_OF_TIME.index))
        blocks[content] = [(block * seconds[content] / count, split) for block, split in starts]
    for group in groups:
        split = quotas.take(len(group), None)
        blocks.update({content: [(0.0, split)] for content in group})


class _Quotas:
    """Deals `crops` new crops, in `parts` parts, to splits that hold those in `placed` already."""

    def __init__(self, shares: dict[str, float], placed: pl.Series, crops: int, parts: int) -> None:
        self._counts, self._parts = (
            {split: float((placed == split).sum()) for split in SPLITS if split in shares},
            parts,
        )
        self._targets = {split: share * (sum(self._counts.values()) + crops) for split, share in shares.items()}

    def take(self, size: float, before: str | None) -> str:
        """A flight stays in one split while that has room, since each border costs the vehicles that cross it."""
        has_room = before and self._counts[before] + size / 2 <= self._targets[before]
        must_fill = self._parts <= sum(not count for count in self._counts.values())
        emptiest = min(self._counts, key=lambda split: self._counts[split] / self._targets[split])
        chosen = before if before and has_room and not must_fill else emptiest
        self._counts[chosen] += size
        self._parts -= 1
        return chosen


def _placed(crops: pl.DataFrame, blocks: dict[str, Blocks]) -> pl.DataFrame:
    """With `split`, and without the crops that lie in a gap or show a vehicle of another split."""
    splits = []
    for content, time, given in crops.select("content", pl.col("time").fill_null(0), "given_split").iter_rows():
        if given:
            splits.append(given)
            continue
        starts, names = zip(*blocks[content], strict=True)
        before, after = np.searchsorted(starts, [max(0, time - _GAP_SECONDS), time + _GAP_SECONDS], "right") - 1
        splits.append(names[before] if names[before] == names[after] else None)
    table = crops.with_columns(split=pl.Series(splits, dtype=pl.String)).drop_nulls("split")
    return table.filter(_unshared(table))


def _unshared(crops: pl.DataFrame) -> np.ndarray:
    """Whether each crop is kept. It claims its vehicles for its split, unless another split has one of them."""
    sightings = crops.select("split", "shown").with_row_index("row").explode("shown")
    elsewhere = pl.len().over("shown") - pl.len().over("shown", "split")
    rivals = sightings.with_columns(rivals=elsewhere).group_by("row").agg(pl.col("rivals").sum()).sort("row")["rivals"]
    # The splits and states take turns, each with its least contested crop, so that a small one is not wiped out.
    turn = pl.col("rivals").rank("ordinal").over("content", "split", "state")
    order = crops.with_columns(rivals).with_row_index("row").sort(turn, pl.col("split") != "train", maintain_order=True)
    owners: dict[str, str] = {}
    is_kept = np.zeros(crops.height, bool)
    for row, split, shown in order.select("row", "split", "shown").iter_rows():
        if all(owners.get(vehicle, split) == split for vehicle in shown):
            owners.update(dict.fromkeys(shown, split))
            is_kept[row] = True
    return is_kept


def _balanced(crops: pl.DataFrame) -> pl.DataFrame:
    """Ready-made crops that a user has put aside for scoring are all kept."""
    is_fixed = pl.col("given_split").is_in(["validation", "test"]).fill_null(False)
    is_repeat = (pl.col("origin") == "folder") & ~pl.struct("vehicle", "state").is_first_distinct()
    free = crops.filter(~is_fixed).filter(~is_repeat).with_columns(is_corrected=pl.col("origin") == "override")
    return pl.concat([crops.filter(is_fixed), balanced(free, _LEAST_OF_A_STATE).drop("is_corrected")])


def shared_vehicles(split: pl.DataFrame) -> list[str]:
    """Those that show in two splits, as a target or not."""
    sides = split.select("split", "shown").explode("shown").group_by("shown").agg(pl.col("split").n_unique())
    return sides.filter(pl.col("split") > 1)["shown"].sort().to_list()


def too_few_crops(split: Version) -> str | None:
    """Why no model can be trained yet."""
    sizes = split.summary["sizes"]
    if missing := [state for state in STATES if not sizes["train"][state]]:
        return (
            f"No state model is trained: there is no crop of {' or '.join(missing)} to train on. "
            "Add flights that show it, rows in flights/states.csv, or a folder of ready-made crops."
        )
    if empty := [name for name in SPLITS if not any(sizes[name].values())]:
        return (
            f"No state model is trained: there is no crop for {' or '.join(empty)}, since no vehicle may show in two "
            "splits. Add flights."
        )
    return None
