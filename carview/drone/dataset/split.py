"""The split of crops, by blocks of flight time. Places are stored and only added to."""

from collections import defaultdict

import numpy as np
import polars as pl

from carview.dataset.source_list import catalog_entries
from carview.dataset.split import SPLITS
from carview.drone import CLIP_STEP_SECONDS, CLIP_TILES, STATES
from carview.drone.dataset.owners import IS_GIVEN_FOR_SCORING, without_shared_vehicles
from carview.drone.dataset.sampling import balanced
from carview.storage.places import fingerprint
from carview.storage.row_cache import RowCache
from carview.storage.store import NotBuiltError, Output, Version
from carview.workspace import Workspace

# A flight's or a ready-made crop's hash, and the second from which its split holds.
_BLOCKS = pl.Schema({"content": pl.String, "start": pl.Float64, "split": pl.String})
_IN_ORDER_OF_TIME = ("train", "validation", "test")
# On each side of a border, so that no frame is in two splits' clips.
_GAP_SECONDS = (max(step for step, _ in CLIP_TILES) + 0.5) * CLIP_STEP_SECONDS
_LEAST_OF_A_STATE = 30

Blocks = list[tuple[float, str]]


def build_state_split(workspace: Workspace, dataset: Version) -> Version:
    store, crops = workspace.store, dataset.table()
    has_given = crops["given_split"].count() > 0
    if "validation" not in crops["given_split"]:
        # As in the paper's train and test folders. Validation is then taken from train.
        crops = crops.with_columns(pl.col("given_split").replace("train", None))
    flights = [entry for entry in catalog_entries(store.input_of(dataset, "catalog")) if "content" in entry]
    named = workspace.flight_files.test_flights()
    set_aside = {entry["content"] for entry in flights if entry["name"] in named}
    ledger, blocks = RowCache(store, "state-split-assignments/blocks", _BLOCKS), defaultdict(list)
    for content, start, split in ledger.read_all().sort("start", "split").iter_rows():
        blocks[content].append((start, split))
    if unplaced := set(crops.filter(pl.col("given_split").is_null())["content"]) - blocks.keys():
        if store.planning:
            raise NotBuiltError("state_split")
        blocks.update({content: [(0.0, "test")] for content in set_aside & unplaced})
        seconds = {entry["content"]: entry["summary"]["seconds"] for entry in flights}
        _place_flights(workspace, crops.drop_nulls("time"), blocks, seconds, with_test=not set_aside)
        _place_ready_made(workspace, crops.filter(origin="folder"), blocks, with_test=not has_given)
        ledger.add([{"content": each, "start": at, "split": to} for each in unplaced for at, to in blocks[each]])
    used = {content: [(0.0, "test")] if content in set_aside else blocks[content] for content in crops["content"]}

    def build() -> Output:
        placed = without_shared_vehicles(store, _placed(crops, used), set_aside)
        table = pl.concat(_balanced(placed.filter(split=split)) for split in SPLITS).sort("source", "time", "picture")
        sizes = {split: {state: table.filter(split=split, state=state).height for state in STATES} for split in SPLITS}
        summary = {"pictures": table.height, "sizes": sizes, "lost_to_gaps": crops.height - placed.height}
        return Output({"state_split": table.drop("given_split")}, summary)

    inputs: dict[str, Version | str] = {"dataset": dataset, "assignments": fingerprint(used)}
    return store.make_current(store.step("state_split", 1, inputs, {"dataset": dataset.fingerprint}, build))


def _place_flights(
    workspace: Workspace, crops: pl.DataFrame, blocks: dict[str, Blocks], seconds: dict[str, float], *, with_test: bool
) -> None:
    is_new = ~pl.col("content").is_in(list(blocks))
    sizes = crops.filter(is_new).group_by("content").len().sort("content").rows()
    cuts = {content: max(1, round(seconds[content] / workspace.settings.flights.block_seconds)) for content, _ in sizes}
    quotas = _Quotas(workspace, crops, blocks, is_new, sum(cuts.values()), with_test=with_test)
    for content, size in sizes:
        count, splits = cuts[content], list[str]()
        for _ in range(count):
            splits.append(quotas.take(size / count, splits[-1] if splits else None))
        starts = enumerate(sorted(splits, key=_IN_ORDER_OF_TIME.index))
        blocks[content] = [(block * seconds[content] / count, split) for block, split in starts]


def _place_ready_made(workspace: Workspace, crops: pl.DataFrame, blocks: dict[str, Blocks], *, with_test: bool) -> None:
    is_new = ~pl.col("content").is_in(list(blocks)) & pl.col("given_split").is_null()
    groups = crops.filter(is_new).group_by("vehicle").agg("content").sort("vehicle")["content"]
    quotas = _Quotas(workspace, crops, blocks, is_new, len(groups), with_test=with_test)
    for group in groups:
        split = quotas.take(len(group), None)
        blocks.update({content: [(0.0, split)] for content in group})


class _Quotas:
    """Deals the new ones of `crops` to the splits, in `parts` parts. Whoever has given a test set needs no other."""

    def __init__(
        self,
        workspace: Workspace,
        crops: pl.DataFrame,
        blocks: dict[str, Blocks],
        is_new: pl.Expr,
        parts: int,
        *,
        with_test: bool,
    ) -> None:
        settings, placed = workspace.settings.dataset, _placed(crops.filter(~is_new), blocks)["split"]
        shares = {"train": 1 - settings.test_share - settings.validation_share}
        shares |= {**({"test": settings.test_share} if with_test else {}), "validation": settings.validation_share}
        self._counts, self._parts = {split: float((placed == split).sum()) for split in shares}, parts
        total = (sum(self._counts.values()) + crops.filter(is_new).height) / sum(shares.values())
        self._targets = {split: share * total for split, share in shares.items()}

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
    """With `split`, and without the crops that lie in a gap."""
    splits = []
    for content, time, given in crops.select("content", pl.col("time").fill_null(0), "given_split").iter_rows():
        if given:
            splits.append(given)
            continue
        starts, names = zip(*blocks[content], strict=True)
        before, after = np.searchsorted(starts, [max(0, time - _GAP_SECONDS), time + _GAP_SECONDS], "right") - 1
        splits.append(names[before] if names[before] == names[after] else None)
    return crops.with_columns(split=pl.Series(splits, dtype=pl.String)).drop_nulls("split")


def _balanced(crops: pl.DataFrame) -> pl.DataFrame:
    """Ready-made crops that a user has put aside for scoring are all kept."""
    is_repeat = (pl.col("origin") == "folder") & ~pl.struct("vehicle", "state").is_first_distinct()
    free = (
        crops.filter(~IS_GIVEN_FOR_SCORING).filter(~is_repeat).with_columns(is_corrected=pl.col("origin") == "override")
    )
    return pl.concat([crops.filter(IS_GIVEN_FOR_SCORING), balanced(free, _LEAST_OF_A_STATE).drop("is_corrected")])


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
            "splits. Add flights, or ready-made crops for it."
        )
    return None
