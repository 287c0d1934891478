"""Why a masked picture may still not leave."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from carview.detection.boxes import Box
from carview.privacy.masks import Mask

STILL_FOUND = "still_found"
NO_VEHICLE = "no_vehicle"
NO_PLATE = "no_plate"
OUTDATED_MASKS = "outdated_masks"
REASONS = {
    STILL_FOUND: "the detector still found a plate or a face after masking",
    NO_VEHICLE: "no vehicle was found",
    NO_PLATE: "no plate was found on the main vehicle where one should show",
    OUTDATED_MASKS: "the masks are older than the detectors, the settings or a review",
}

# Degrees from the nearer end of the car.
_SIDE_VIEW = 75
_PLATE_OFF_CENTRE = 30
_EARLIEST_TURNING_AWAY = 40
# A plate that has reached the car's outline still shows, nearly edge on, for about this many degrees.
_EDGE_ON = 15


class View(NamedTuple):
    """A masked picture, as far as its flags go."""

    vehicle: Box | None
    angle: float | None
    masks: list[Mask]


def flags_of(view: View, sure_score: float) -> list[str]:
    """For a picture on its own, the gravest first."""
    is_side_view = view.angle is not None and _off_axis(view.angle) >= _SIDE_VIEW
    raised = {
        STILL_FOUND: is_still_found(view.masks, sure_score),
        NO_VEHICLE: view.vehicle is None,
        NO_PLATE: view.vehicle is not None and not is_side_view and not own_plates(view, sure_score),
    }
    return [flag for flag, is_raised in raised.items() if is_raised]


def flags_along(views: list[View], sure_score: float) -> list[list[str]]:
    """For the frames of one video.

    From a few metres a plate turns away long before the side view. Frames are excused from a little past the angle
    at which its mask was carried to the end of the car.
    """
    turned_away: dict[int, float] = {}
    # For each quarter: frames with the plate less frames without, where it is easy to see.
    balance = Counter[int]()
    for view in views:
        if view.vehicle is None or view.angle is None:
            continue
        quarter, off_axis, plates = int(view.angle // 90), _off_axis(view.angle), own_plates(view, sure_score)
        body = view.vehicle.grown(-0.03, 0, -0.03, 0)
        if off_axis < _EARLIEST_TURNING_AWAY:
            balance[quarter] += 1 if plates else -1
        elif any(mask.box.x1 < body.x1 or mask.box.x2 > body.x2 for mask in plates):
            turned_away[quarter] = min(off_axis + _EDGE_ON, turned_away.get(quarter, 90))
    # Otherwise what reached the car's end was a neighbour's plate.
    turned_away = {quarter: angle for quarter, angle in turned_away.items() if balance[quarter] > 0}

    def is_excused(angle: float | None) -> bool:
        return angle is not None and _off_axis(angle) >= turned_away.get(int(angle // 90), 90)

    return [
        [flag for flag in flags_of(view, sure_score) if flag != NO_PLATE or not is_excused(view.angle)]
        for view in views
    ]


def is_still_found(masks: Iterable[Mask], sure_score: float) -> bool:
    return any(mask.origin == "checked" and mask.score >= sure_score for mask in masks)


def own_plates(view: View, sure_score: float) -> list[Mask]:
    """The masks which show that the main vehicle's plate was found. Lettering on its far half does not."""
    if (end := view.vehicle) is None:
        return []
    masks = view.masks
    if view.angle is not None and _off_axis(view.angle) < _PLATE_OFF_CENTRE:
        # A plate is easy to see from here, so a mask that has been carried far is something else's.
        masks = [mask for mask in masks if mask.is_tight]
    elif view.angle is not None:
        is_on_the_right = math.sin(math.radians(2 * view.angle)) > 0
        end = end._replace(x1=end.centre[0]) if is_on_the_right else end._replace(x2=end.centre[0])
    # A plate that is seen edge on stands a little proud of the body.
    end = end.grown(0.03, 0, 0.03, 0)
    sure = (mask for mask in masks if mask.label == "plate" and mask.score >= sure_score)
    return [mask for mask in sure if mask.origin != "checked" and end.holds(*mask.found.centre)]


def _off_axis(angle: float) -> float:
    return 90 - abs(angle % 180 - 90)
