"""Taking decisions on the current dataset's pictures. The next run applies them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from carview.dataset.catalog import masking_method
from carview.dataset.source_list import catalog_entries
from carview.detection.boxes import Box, Detection
from carview.detection.class_names import PLATE_CLASSES
from carview.errors import CarviewError, nearest_hint
from carview.privacy.decisions import Decision
from carview.privacy.masks import Mask
from carview.privacy.search import merged
from carview.privacy.spans import Span, find_spans
from carview.workspace import Workspace

_EXPORTED = re.compile(r".*_\d{3}_(?P<hash>[0-9a-f]{12})\.jpg")


@dataclass(frozen=True)
class Review:
    """A picture is named as `golf.mp4@120` for a frame, as `dealer/12.jpg` for a photo, or by its exported file."""

    workspace: Workspace

    @cached_property
    def spans(self) -> list[Span]:
        return find_spans(self._pictures)

    def decisions(self) -> list[Decision]:
        return self.workspace.reviews.standing(*self.workspace.reviews.ids)

    def unmatched(self) -> list[Decision]:
        """Those that found no frame, flag or mask to act on in the last run."""
        if not self.workspace.reviews.ids or not (catalog := self.workspace.store.current("catalog")):
            return []
        summaries = [entry["summary"] for entry in catalog_entries(catalog)]
        idle = {each for summary in summaries for each in summary["unmatched"]}
        seen = {each for summary in summaries for each in summary["decisions"]} - idle
        present = set(self._pictures["content"])
        return [
            each for each in self.decisions() if each.id in idle or not (each.id in seen or each.content in present)
        ]

    def notices(self) -> list[str]:
        """For the end of a run."""
        method = masking_method(catalog_entries(self.workspace.store.require_current("catalog")))
        return list(method["notices"]) + [
            f"The decision {each.id} ({each.action} for {each.name}) no longer matches anything. Decide again, or "
            f"take it back with `carview review undo {each.id}`."
            for each in self.unmatched()
        ]

    def clear(self, span: str) -> Decision:
        """Let the span's pictures leave in spite of its flag, with their masks."""
        found = self._span(span)
        return self._add("clear", content=found.content, name=found.name, stretches=found.stretches, flag=found.flag)

    def drop(self, span_or_picture: str) -> Decision:
        """Take it out of the dataset."""
        if re.fullmatch(r"[0-9a-f]{8}", span_or_picture):
            span = self._span(span_or_picture)
            return self._add("drop", content=span.content, name=span.name, stretches=span.stretches)
        return self._add_for_each_copy("drop", self._picture(span_or_picture))

    def mask(
        self, picture: str, box: Box | None, label: str = "plate", instead_of: tuple[float, float] | None = None
    ) -> Decision:
        """Add a mask, which a video carries along. `instead_of` is a point on one that goes from this picture."""
        row = self._picture(picture)
        size, masks = (row["width"], row["height"]), list(map(Mask.from_row, row["masks"]))
        if box is None and instead_of is None:
            raise CarviewError("Give a box to mask, a point on a mask to remove, or both.")
        if box is not None and not (box.area and box.clipped(size).area >= box.area / 2):
            raise CarviewError(
                f"{picture}: the box is empty, or lies outside the picture, which is {size[0]} × {size[1]}. "
                "Give its left, top, right and bottom in pixels."
            )
        replaced = None
        if instead_of:
            there = [mask.found for mask in masks if mask.origin != "drawn" and mask.box.holds(*instead_of)]
            if not (replaced := min(there, key=lambda each: each.area, default=None)):
                raise CarviewError(f"{picture}: the detector has no mask at that point. Undo a mask that was drawn.")
        sure_score = self.workspace.settings.privacy.clear_confidence
        detected = merged(
            [
                Detection(mask.label, mask.score, mask.found.clipped(size))
                for mask in masks
                if mask.label in PLATE_CLASSES and mask.score >= sure_score
                if mask.is_tight and mask.found.clipped(size).area
            ]
        )
        drawn = box and Detection(label, 1, box.clipped(size))
        fields = {"drawn": drawn, "replaces": replaced, "picture": row["picture"], "detected": detected}
        return self._add_for_each_copy("mask", row, **fields)

    def undo(self, decision: str) -> Decision:
        if not (found := next((each for each in self.decisions() if each.id == decision), None)):
            raise CarviewError(f"No decision {decision} stands. `carview review list` shows those that do.")
        return self._add("undo", content=found.content, name=found.name, undoes=found.id)

    @cached_property
    def _pictures(self) -> pl.DataFrame:
        pictures = self.workspace.store.require_current("orientation_dataset").table()
        return pictures.with_columns(name=pl.concat_str("source", "image", separator="/", ignore_nulls=True))

    def _span(self, span: str) -> Span:
        if found := next((each for each in self.spans if each.id == span), None):
            return found
        raise CarviewError(f"There is no span {span} in the current dataset. `carview review list` shows the spans.")

    def _picture(self, picture: str) -> dict[str, Any]:
        names = self._pictures.select(pl.concat_str("name", "frame", separator="@", ignore_nulls=True)).to_series()
        rows = self._pictures.filter(names == picture)
        if rows.is_empty() and (exported := _EXPORTED.fullmatch(picture)):
            rows = self._pictures.filter(pl.col("picture").str.starts_with(exported["hash"]))
        if rows.is_empty():
            raise CarviewError(
                f"{picture} is not in the current dataset. Name a kept frame as VIDEO@FRAME, a photo as SET/IMAGE, "
                f"or an exported file.{nearest_hint(picture, names)}"
            )
        return rows.row(0, named=True)

    def _add_for_each_copy(self, action: str, row: dict[str, Any], **fields: Any) -> Decision:
        """Two videos that differ only in their tags hold the same picture, which would leave through the other."""
        others = self._pictures.filter(pl.col("content") != row["content"], picture=row["picture"]).unique("content")
        for other in others.iter_rows(named=True):
            self._add(action, **_key(other), **fields)
        return self._add(action, **_key(row), **fields)

    def _add(self, action: str, **fields: Any) -> Decision:
        return self.workspace.reviews.add(Decision.model_validate({"action": action, **fields}))


def _key(row: dict[str, Any]) -> dict[str, Any]:
    name = row["name"] if row["frame"] is None else f"{row['name']}@{row['frame']}"
    return {"content": row["content"], "name": name, "stretches": [(row["timestamp"], row["timestamp"])]}
