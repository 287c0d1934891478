"""Flagged pictures, gathered so that one decision settles many."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from carview.privacy.flags import NO_PLATE, OUTDATED_MASKS, REASONS
from carview.storage.places import fingerprint

_SAME_SPAN_SECONDS = 1


@dataclass(frozen=True)
class Span:
    content: str
    name: str
    flag: str
    end: str | None
    """For a video's missing plate: front or back."""
    runs: list[list[dict[str, Any]]]
    """The rows of each unbroken run of kept frames."""

    @property
    def stretches(self) -> list[tuple[int, int]]:
        return [(run[0]["timestamp"], run[-1]["timestamp"]) for run in self.runs]

    @property
    def id(self) -> str:
        """It changes with the span, so that a decision is never taken on other frames than were listed."""
        return fingerprint(self.content, self.flag, self.stretches)[:8]

    def describe(self) -> dict[str, Any]:
        timed = [(run[0], run[-1]) for run in self.runs if run[0]["time"] is not None]
        return {
            "span": self.id,
            "name": self.name,
            "flag": self.flag,
            "reason": REASONS[self.flag] + (f", at the {self.end}" if self.end else ""),
            "pictures": sum(map(len, self.runs)),
            "frames": ", ".join(f"{first['frame']}–{last['frame']}" for first, last in timed),
            "seconds": ", ".join(f"{first['time']:.1f}–{last['time']:.1f}" for first, last in timed),
        }


def find_spans(pictures: pl.DataFrame) -> list[Span]:
    """From rows of `SCREENING` with a `name`, an `angle`, and a `frame` and `time` that are null for photos."""
    flag = pl.when(pl.col("flag") != OUTDATED_MASKS).then("flag")
    at_back = pl.col("angle").is_between(90, 270)
    end = pl.when(at_back).then(pl.lit("back")).otherwise(pl.lit("front"))
    rows = (
        pictures.filter(flag.is_not_null().any().over("content"))
        .select(
            *("content", "name", "timestamp", "frame", "time", flag),
            end=pl.when((pl.col("flag") == NO_PLATE) & pl.col("time").is_not_null()).then(end),
        )
        .unique(["content", "timestamp"], keep="first", maintain_order=True)
        .sort("name", "content", "timestamp")
    )
    spans: list[Span] = []
    latest: dict[tuple[str, str, str | None], Span] = {}
    for kind, group in groupby(rows.iter_rows(named=True), itemgetter("content", "flag", "end")):
        if (run := list(group))[0]["flag"] is None:
            continue
        # A walk that starts at the front passes it twice, and a car without a plate there is still one decision.
        if (span := latest.get(kind)) and (
            span.end or run[0]["time"] - span.runs[-1][-1]["time"] <= _SAME_SPAN_SECONDS
        ):
            span.runs.append(run)
        else:
            latest[kind] = Span(kind[0], run[0]["name"], kind[1], kind[2], [run])
            spans.append(latest[kind])
    return spans
