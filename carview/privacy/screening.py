"""The masks and the flag of each stored picture, with what reviews have decided."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import polars as pl
from PIL import Image

from carview.detection.boxes import BOX_COLUMNS, CORNERS, Box
from carview.privacy.check import checked_masks
from carview.privacy.decisions import Decision
from carview.privacy.flags import REASONS, View, flags_along, flags_of
from carview.privacy.masks import MASKS, Finding, Mask
from carview.privacy.search import Search
from carview.storage.places import fingerprint
from carview.storage.recall import recalling
from carview.workspace import Workspace

# x1 to y2 are the main vehicle. A picture with a `flag` is held. `decisions` counts its content's review files.
SCREENING = pl.Schema(
    {
        **{**BOX_COLUMNS, "masks": MASKS, "flag": pl.String, "is_reviewed": pl.Boolean},
        **{"content": pl.String, "timestamp": pl.Int64, "decisions": pl.Int32},
    }
)
_SAME_MASK = 0.5

MaskStored = Callable[[Any, Callable[[], tuple[Image.Image, list[Finding]]], Box | None, float], View]


class Screened(NamedTuple):
    content: str
    timestamp: int
    view: View


class Settled(NamedTuple):
    pictures: pl.DataFrame
    """Without the dropped ones, and with the columns of `SCREENING`."""
    summary: dict[str, Any]


@contextmanager
def cached_masks(search: Search, video: str | None = None) -> Iterator[MaskStored]:
    """Gives `mask(key, load, vehicle, angle)`. The key stands for the picture and the findings that `load` gives."""
    detectors = search.detectors
    name = f"caches/masks/{video or 'photos'}/{detectors.screening_fingerprint}"
    with recalling(detectors.workspace.store, name, MASKS) as recall:

        def mask(
            key: Any, load: Callable[[], tuple[Image.Image, list[Finding]]], vehicle: Box | None, angle: float
        ) -> View:
            def compute() -> list[dict[str, Any]]:
                return [each.as_row() for each in checked_masks(search, *load(), vehicle, angle)]

            rows = recall(fingerprint(key, search.settings.skew == "paper" and (vehicle, angle)), compute)
            return View(vehicle, angle, list(map(Mask.from_row, rows)))

        yield mask


def settle(workspace: Workspace, pictures: pl.DataFrame, screened: list[Screened], *, is_video: bool) -> Settled:
    """`screened` has an entry for each row of `pictures`. Drawn masks must be among its masks already."""
    reviews, sure_score = workspace.reviews, workspace.settings.privacy.clear_confidence
    standing = {content: reviews.standing(content) for content in {each.content for each in screened}}
    own = [[one for one in standing[each.content] if one.covers(each.timestamp)] for each in screened]
    # A drawn mask is carried to other frames, so it counts even where its own is no longer kept.
    used = {each.id for decisions in standing.values() for each in decisions if each.drawn and not each.replaces}
    views = [_without_replaced(each.view, decisions, used) for each, decisions in zip(screened, own, strict=True)]
    flags = flags_along(views, sure_score) if is_video else [flags_of(view, sure_score) for view in views]

    rows, is_kept = [], []
    for (content, timestamp, _), view, raised, decisions in zip(screened, views, flags, own, strict=True):
        used |= {each.id for each in decisions if each.action == "drop" or each.flag in raised}
        is_kept.append(all(each.action != "drop" for each in decisions))
        flag = next((flag for flag in raised if all(each.flag != flag for each in decisions)), None)
        is_reviewed = bool(decisions) or any(mask.origin == "drawn" for mask in view.masks)
        corners, masks = view.vehicle or [None] * len(CORNERS), [mask.as_row() for mask in view.masks]
        values = *corners, masks, flag, is_reviewed, content, timestamp, len(reviews.ids.get(content, []))
        rows.append(dict(zip(SCREENING, values, strict=True)))
    table = pictures.drop(*SCREENING, strict=False).hstack(pl.DataFrame(rows, schema=SCREENING))
    table = table.filter(pl.Series(is_kept, dtype=pl.Boolean))
    unmatched = sorted({each.id for decisions in standing.values() for each in decisions} - used)
    outcome = {"dropped": is_kept.count(False), "decisions": reviews.ids_of(standing), "unmatched": unmatched}
    return Settled(table, {**screening_summary(table), **outcome})


def _without_replaced(view: View, decisions: list[Decision], used: set[str]) -> View:
    masks = view.masks
    for decision in decisions:
        if replaced := decision.replaces:
            kept = [mask for mask in masks if mask.origin == "drawn" or mask.found.overlap(replaced) < _SAME_MASK]
            used |= {decision.id} if len(kept) < len(masks) else set()
            masks = kept
    return view._replace(masks=masks)


def screening_summary(pictures: pl.DataFrame) -> dict[str, int]:
    return {
        "pictures": pictures.height,
        "masks": int(pictures["masks"].list.len().sum()),
        "held": int(pictures["flag"].is_not_null().sum()),
        "reviewed": int(pictures["is_reviewed"].sum()),
        **{flag: int((pictures["flag"] == flag).sum()) for flag in REASONS},
    }
