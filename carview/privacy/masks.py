"""From what was found in a picture to the shapes that are filled."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import polars as pl
from PIL import Image

from carview.detection.boxes import BOX_COLUMNS, CORNERS, Box, Detection
from carview.detection.class_names import PLATE_CLASSES
from carview.privacy.skew import papers_rise, seen_rise
from carview.settings import PrivacySettings

# Of the picture's longer side. A small plate's box is off by more than a share of its own size.
_LEAST_MARGIN = 0.0025
_WIDENING = 0.07
_TIGHT = 0.35
Origin = Literal["detected", "carried", "checked", "drawn"]
_KIND = {"label": pl.String, "score": pl.Float64, "origin": pl.String}
MASKS = pl.List(pl.Struct({**_KIND, "found": pl.List(pl.Float64), **BOX_COLUMNS, "rise": pl.Float64}))


class Finding(NamedTuple):
    label: str
    score: float
    box: Box
    origin: Origin = "detected"
    slack: float = 0
    """Pixels by which a carried box may be off."""


class Mask(NamedTuple):
    label: str
    score: float
    origin: Origin
    found: Box
    """Where the thing is taken to be."""
    box: Box
    """With its margins, which may reach past the picture's edges."""
    rise: float = 0.0
    """Pixels cut from the top left and bottom right corners or, if it is negative, from the other two."""

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        box = Box(*(row[end] for end in CORNERS))
        return cls(row["label"], row["score"], row["origin"], Box(*row["found"]), box, row["rise"])

    def as_row(self) -> dict[str, Any]:
        kind = dict(zip(_KIND, self, strict=False))
        return {**kind, "found": list(self.found), **self.box._asdict(), "rise": self.rise}

    @property
    def is_tight(self) -> bool:
        """False once it has been carried so far from a sighting that it is mostly margin."""
        return self.found.area >= _TIGHT * self.box.area

    @property
    def outline(self) -> list[tuple[int, int]]:
        """The corner pixels, clockwise from the top left."""
        left, top, right, bottom = self.box.whole_pixels()
        up, down = math.floor(max(0, self.rise)), math.floor(max(0, -self.rise))
        return [(left, top + up), (right - 1, top + down), (right - 1, bottom - 1 - up), (left, bottom - 1 - down)]


def findings_of(found: Iterable[Detection], origin: Origin = "detected") -> list[Finding]:
    return [Finding(*detection, origin) for detection in found]


def findings_in(tracks: pl.DataFrame, frame: int, origin: Origin | None = None) -> list[Finding]:
    """One frame's rows of `TRACKS`, which is sorted by frame."""
    start, end = tracks["frame"].search_sorted(pl.Series([frame, frame + 1], dtype=pl.Int32))
    return [
        Finding(label, score, Box(*corners), origin or ("detected" if slack is None else "carried"), slack or 0)
        for _, _, label, score, *corners, slack in tracks.slice(start, end - start).iter_rows()
    ]


def shape_masks(
    picture: Image.Image,
    findings: Iterable[Finding],
    settings: PrivacySettings,
    vehicle: Box | None = None,
    angle: float | None = None,
) -> list[Mask]:
    """Padded and skewed. The main `vehicle` and its `angle` count only for the paper's skew."""
    masks, least = [], _LEAST_MARGIN * max(picture.size)
    for label, score, box, origin, slack in findings:
        # Heads and bumpers are drawn wide to begin with.
        margin = slack + max(least, settings.padding * min(box.width, box.height) * (label in PLATE_CLASSES))
        # A plate that turns towards the camera grows wider than where it was last seen.
        padded = box.widened(margin + _WIDENING * box.width * (origin == "carried"), margin)
        rise = 0.0
        if label == "plate" and origin in ("detected", "carried") and settings.skew != "none":
            if settings.skew == "paper" and angle is not None and vehicle and vehicle.holds(*box.centre):
                rise = papers_rise(box, angle, settings.skew_fraction)
            # A box with slack no longer fits its plate, whose corners may then lie anywhere in it.
            elif not slack and score >= settings.clear_confidence:
                rise = seen_rise(picture, box)
        if padded.clipped(picture.size).area:
            masks.append(Mask(label, float(score), origin, box.rounded(), padded.rounded(), round(float(rise), 1)))
    return masks
