"""A crop's surroundings at the scale of its target, turned so that the road runs across them."""

import math

import numpy as np
from PIL import Image

from carview.drone import CROP_SIDE
from carview.drone.models.outline import find_outline

_SIZE = (256, 128)
# A car's width in a road view, and in a crop that has no outline to tell it by.
_WIDTH_IN_VIEW, _USUAL_WIDTH = 11, 18
_OUTLINE_MARGIN = 2
_USUAL_SHAPE = 2.5


def road_view(picture: Image.Image) -> np.ndarray:
    """(row, column, RGB) about the picture's centre."""
    step = max(picture.size) / CROP_SIDE
    turn = _road_direction(_view(picture, 2.5 * step, 0, (128, 128)))
    reaches = find_outline(picture)
    step = (_width(reaches, turn) if reaches else _USUAL_WIDTH * step) / _WIDTH_IN_VIEW
    turn += _road_direction(_view(picture, step, turn, (160, 96)))
    return _view(picture, step, turn, _SIZE)


def _width(reaches: tuple[int, int], turn: float) -> float:
    """Of a vehicle that fills this outline. Widths differ less than lengths do, so they give the better scale."""
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    # On a diagonal the outline is square whatever the vehicle's shape, and the last row decides.
    equations = np.array([[cos, sin], [sin, cos], [0.15, -0.15 * _USUAL_SHAPE]])
    sides = [2 * (reach - _OUTLINE_MARGIN) for reach in reaches]
    return max(float(np.linalg.lstsq(equations, np.array([*sides, 0.0]))[0][1]), min(sides) / 4)


def _road_direction(view: np.ndarray) -> float:
    """In radians: that along which the view changes least. Black beyond the frame and the outline do not count."""
    red, green, blue = view.astype(np.float32).transpose(2, 0, 1)
    is_left_out = (red + green + blue < 6) | (np.minimum(red, blue) - green > 20)
    grey = np.where(is_left_out, np.nan, red + green + blue)
    # Scharr's kernel, whose answer depends least on how an edge lies to the pixels.
    across, down = grey[:, 2:] - grey[:, :-2], (grey[2:] - grey[:-2]).T
    across, down = (3 * (part[2:] + part[:-2]) + 10 * part[1:-1] for part in (across, down))
    return float(np.angle(-np.nansum((across + 1j * down.T) ** 2)) / 2)


def _view(picture: Image.Image, step: float, turn: float, size: tuple[int, int]) -> np.ndarray:
    """`step` is how many of the picture's pixels make one of the view's."""
    # Turning a picture does not smooth it, so it is turned larger and then averaged.
    factor = max(1, round(step))
    width, height = (factor * side for side in size)
    cos, sin = step / factor * math.cos(turn), step / factor * math.sin(turn)
    x, y = (picture.width - cos * width + sin * height) / 2, (picture.height - sin * width - cos * height) / 2
    placing = (cos, -sin, x, sin, cos, y)
    turned = picture.transform((width, height), Image.Transform.AFFINE, placing, Image.Resampling.BILINEAR)
    return np.asarray(turned.reduce(factor))
