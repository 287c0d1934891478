"""Parts of people and vehicles that are masked for what they may hold."""

import numpy as np

from carview.detection.boxes import Box, Detection, main_vehicle, sure_vehicles

# A vehicle this many pixels high has a plate of about 8 px, from which it begins to be readable.
READABLE_VEHICLE_HEIGHT = 90
# Detectors often cut a person's box short of the crown, and a narrow one short of the nose.
_HAIR, _NOSE = 0.09, 0.1
_SURE = 0.5
# Enough for a track to reach the next look, and not much further.
_BUMPER_SCORE = 0.15


def heads(scene: list[Detection], found: list[Detection]) -> list[Detection]:
    """The top of a whole figure. A squat box may be a portrait, so that is all of it, unless a face is found in it."""
    people = sorted((each for each in scene if each.label == "person"), key=lambda each: each.box.area)
    faces = [each.box for each in found if each.label == "face" and each.score >= _SURE]
    zones = []
    for _, score, box in people:
        # A weak box round several people, each of whom has a box too.
        if score < _SURE and sum(each.score >= _SURE and _is_large_part(each.box, box) for each in people) > 1:
            continue
        share = float(np.interp(box.height / box.width, [1.4, 2.4], [1, 0.27]))
        zone = box.grown(_NOSE * (share < 1), _HAIR, _NOSE * (share < 1), share - 1)
        if own := next((face for face in faces if zone.holds(*face.centre) and face.height > zone.height / 5), None):
            faces.remove(own)
            zone = own.grown(0.3, 0.5, 0.3, 0.15)
        zones.append(Detection("head", score, zone))
    return zones


def bumpers(scene: list[Detection], size: tuple[int, int]) -> list[Detection]:
    """The lower half of each near vehicle but the main one, or its two ends if it is seen from the side."""
    main, zones = main_vehicle(scene, size), []
    for _, _, box in sure_vehicles(scene):
        # A detector may also report the main vehicle's cab or front half.
        if box.height < READABLE_VEHICLE_HEIGHT or (main and _is_large_part(box, main)):
            continue
        band = box.grown(0, -0.42, 0, -0.05)
        zones += [band] if box.width < 2 * box.height else [band.grown(0, 0, -0.7, 0), band.grown(-0.7, 0, 0, 0)]
    return [Detection("bumper", _BUMPER_SCORE, zone) for zone in zones]


def _is_large_part(box: Box, whole: Box) -> bool:
    return box.intersection(whole).area > 0.8 * box.area and box.area > 0.25 * whole.area
