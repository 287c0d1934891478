"""Masking a picture, and then asking the detector whether it still finds anything."""

import numpy as np
from PIL import Image

from carview.detection.boxes import Box, Detection, main_vehicle
from carview.privacy.gate import MASK_COLOUR, masked
from carview.privacy.masks import Finding, Mask, findings_of, shape_masks
from carview.privacy.search import Search

_MIDDLE = -0.1, -0.3, -0.1, -0.3
_MOSTLY_MASKED = 0.85


def checked_masks(
    search: Search, picture: Image.Image, findings: list[Finding], vehicle: Box | None, angle: float | None
) -> list[Mask]:
    """The masks for `findings`, and one with the origin `checked` for each thing that shows in spite of them."""
    masks = shape_masks(picture, findings, search.settings, vehicle, angle)
    result = masked(picture.copy(), masks)
    left = [each for each in search.glance(result) if not _is_patch(result, each.box)]
    return masks + shape_masks(picture, findings_of(left, "checked"), search.settings)


def photo_masks(search: Search, picture: Image.Image, scene: list[Detection], angle: float | None) -> list[Mask]:
    findings = findings_of(search.photo(picture, scene))
    return checked_masks(search, picture, findings, main_vehicle(scene, picture.size), angle)


def _is_patch(result: Image.Image, box: Box) -> bool:
    """Detectors take a grey patch on a bumper for a plate, and box its dark surround too."""
    middle = np.asarray(result.crop(box.grown(*_MIDDLE).whole_pixels()))
    return bool((middle == MASK_COLOUR).all(2).mean() >= _MOSTLY_MASKED)
