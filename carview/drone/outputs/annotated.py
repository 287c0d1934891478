"""A masked copy of a flight, with each vehicle's box, track, speed and state drawn on it."""

from functools import cache
from pathlib import Path

import polars as pl
from PIL import Image, ImageDraw, ImageFont

from carview.anonymize.results import Anonymized
from carview.anonymize.video import anonymize_video
from carview.detection.boxes import CORNERS
from carview.detection.detectors import Detectors
from carview.drone import SAFE
from carview.drone.detections import certain_vehicles, within
from carview.drone.outputs.diagram import COLOURS

FILE = "annotated.mp4"
_WHITE, _BLACK = 235, 16


def write_annotated(detectors: Detectors, video: Path, states: pl.DataFrame, out: Path) -> Anonymized:
    rows = states.select("frame", "track", "speed_mps", "state", *CORNERS, "is_sure", "lane").sort("frame")

    def scene(number: int) -> pl.DataFrame:
        return within(rows, slice(number, number + 1))

    def annotate(number: int, planes: list[Image.Image]) -> None:
        unit = max(1, round(planes[0].width / 1000))
        pens = list(map(ImageDraw.Draw, planes))
        for _, track, speed, state, *box, _, _ in scene(number).iter_rows():
            for pen, shrink, level in zip(pens, (1, 2, 2), _levels(state), strict=True):
                pen.rectangle([end // shrink for end in box], outline=level, width=2 * unit // shrink)
            words = [
                str(track),
                *([] if speed is None else [f"{speed:.1f} m/s"]),
                *([] if state in (SAFE, None) else [state]),
            ]
            corner = max(0, box[0]), max(0, box[1] - 13 * unit)
            pens[0].text(corner, " · ".join(words), _WHITE, _font(unit), stroke_width=unit, stroke_fill=_BLACK)

    # From above, a vehicle that shows no plate is the rule.
    return anonymize_video(
        detectors, video, out / FILE, lambda *_: None, True, annotate, lambda number: certain_vehicles(scene(number))
    )


@cache
def _levels(state: str | None) -> tuple[int, ...]:
    return tuple(Image.new("RGB", (1, 1), COLOURS[state]).convert("YCbCr").tobytes())


@cache
def _font(unit: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(11 * unit)
