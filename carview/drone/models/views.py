"""Views of a crop's target at a known scale, turned so that the road runs across them."""

import math

import numpy as np
from PIL import Image

from carview.drone import CROP_SIDE
from carview.drone.models.design import VIEW_SIDE, VIEW_SPANS

# The target's length in pixels where it has no outline: that of a car in a crop 50 m across.
_USUAL_LENGTH = 46


def target_views(picture: Image.Image) -> np.ndarray:
    """(view, row, column, RGB) about the picture's centre."""
    side = max(picture.size)
    length = _USUAL_LENGTH * side / CROP_SIDE
    turn = _road_direction(_view(picture, 4 * length, 0, 96))
    return np.stack([_view(picture, span * length, turn, VIEW_SIDE) for span in VIEW_SPANS])


def _road_direction(view: np.ndarray) -> float:
    """In radians: that along which the view changes least."""
    down, across = np.gradient(view.mean(axis=2))
    return float(np.angle(-((across + 1j * down) ** 2).sum()) / 2)


def _view(picture: Image.Image, span: float, turn: float, side: int) -> np.ndarray:
    # Turning a picture does not smooth it, so it is turned at its own resolution and scaled afterwards.
    full = max(side, round(span))
    cos, sin = (span / full * part(turn) for part in (math.cos, math.sin))
    x, y = picture.width / 2 - (cos - sin) * full / 2, picture.height / 2 - (sin + cos) * full / 2
    turned = picture.transform(
        (full, full), Image.Transform.AFFINE, (cos, -sin, x, sin, cos, y), Image.Resampling.BILINEAR
    )
    return np.asarray(turned.resize((side, side), Image.Resampling.BILINEAR))
