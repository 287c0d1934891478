"""What must be masked in a picture, and whether it may leave at all."""

from typing import Any

import polars as pl

from carview.detection.boxes import BOX_COLUMNS, CORNERS, Box, Detection
from carview.detection.cache import DETECTIONS, as_rows
from carview.settings import PrivacySettings

NO_VEHICLE = "no_vehicle"
NO_PLATE = "no_plate"
OUTDATED_MASKS = "outdated_masks"
# x1 to y2 are the main vehicle. A picture with a `flag` is held.
SCREENING = pl.Schema({**BOX_COLUMNS, "masks": DETECTIONS, "flag": pl.String})


def screen(
    angle: float, vehicle: Box | None, found: list[Detection], size: tuple[int, int], settings: PrivacySettings
) -> dict[str, Any]:
    """A row of `SCREENING` for a picture in which the plate detector has `found` these plates and faces."""
    margins = [settings.padding] * 4
    masks = [detection._replace(box=detection.box.grown(*margins).clipped(size)) for detection in found]
    corners = vehicle._asdict() if vehicle else dict.fromkeys(CORNERS)
    return {**corners, "masks": as_rows(masks), "flag": _flag(angle, vehicle, found, settings.clear_confidence)}


def _flag(angle: float, vehicle: Box | None, found: list[Detection], clear_confidence: float) -> str | None:
    if vehicle is None:
        return NO_VEHICLE
    is_side_view = 75 <= angle <= 105 or 255 <= angle <= 285
    has_plate = any(
        label == "plate" and score >= clear_confidence and vehicle.holds(*box.centre) for label, score, box in found
    )
    return None if is_side_view or has_plate else NO_PLATE


def screening_summary(pictures: pl.DataFrame) -> dict[str, int]:
    return {
        "pictures": pictures.height,
        "masks": int(pictures["masks"].list.len().sum()),
        "held": int(pictures["flag"].is_not_null().sum()),
        **{flag: int((pictures["flag"] == flag).sum()) for flag in (NO_VEHICLE, NO_PLATE, OUTDATED_MASKS)},
    }
