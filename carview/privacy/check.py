"""Masking a picture, and then asking the detector whether it still finds anything."""

import numpy as np
from PIL import Image

from carview.detection.boxes import Box
from carview.privacy.gate import MASK_COLOUR, masked
from carview.privacy.masks import Finding, Mask, findings_of, shape_masks
from carview.privacy.search import Search

# Detectors take a grey patch on a bumper for a plate, and draw their box a little wider than it.
_MOSTLY_MASKED = 0.6


def checked_masks(
    search: Search, picture: Image.Image, findings: list[Finding], vehicle: Box | None, angle: float | None
) -> list[Mask]:
    """The masks for `findings`, and one with the origin `checked` for each thing that shows in spite of them."""
    masks = shape_masks(picture, findings, search.settings, vehicle, angle)
    result = masked(picture.copy(), masks)
    left = [each for each in search.glance(result) if _masked_share(result, each.box) < _MOSTLY_MASKED]
    return masks + shape_masks(picture, findings_of(left, "checked"), search.settings)


def _masked_share(picture: Image.Image, box: Box) -> float:
    return float((np.asarray(picture.crop(box.whole_pixels())) == MASK_COLOUR).all(2).mean())
