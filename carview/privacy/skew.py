"""How many pixels higher a plate's right end lies than its left: as seen in the picture, or by the paper's rule."""

import math

import cv2
import numpy as np
from PIL import Image

from carview.detection.boxes import Box

_WIDTH, _HEIGHT = 96, 48
_SMALLEST_HEIGHT = 14
# A squarer box is cut less, since the corners of a plate that is rolled reach into what would go.
_LONG = 1.4
_RISES = np.linspace(-0.75, 0.75, 37)
# For each slant and pixel, its row once that slant is taken out, numbered on from one slant to the next.
_SLANT, _Y, _X = np.ogrid[: len(_RISES), :_HEIGHT, :_WIDTH]
_ROWS = np.round(_Y + _HEIGHT * (2 * _SLANT + 0.5 + _RISES[_SLANT] * (_X / _WIDTH - 0.5))).astype(int).ravel()
# How much better a slant must line up the plate's edges than level does, and than any other slant.
_OVER_LEVEL, _OVER_OTHERS = 1.3, 1.15
# Perspective makes one edge flatter than the other.
_TRUSTED_SHARE = 0.65


def seen_rise(picture: Image.Image, box: Box) -> float:
    """0 unless the edges inside the box agree on one slant. The car's angle plays no part."""
    if box.height < _SMALLEST_HEIGHT or box.width < box.height or box.clipped(picture.size) != box:
        return 0
    grey = np.asarray(picture.resize((_WIDTH, _HEIGHT), Image.Resampling.BILINEAR, box).convert("L"), np.float32)
    edges = cv2.Sobel(cv2.GaussianBlur(grey, (0, 0), 0.8), cv2.CV_32F, 0, 1)
    # Highest for the slant along which straight edges fall into single rows.
    rows = np.bincount(_ROWS, np.tile(edges.ravel(), len(_RISES)), len(_RISES) * 2 * _HEIGHT)
    alignment = np.square(rows).reshape(len(_RISES), -1).sum(1)
    best = alignment.argmax()
    others = alignment[np.abs(_RISES - _RISES[best]) > 0.2].max()
    is_clear = alignment[best] > max(_OVER_LEVEL * alignment[len(_RISES) // 2], _OVER_OTHERS * others)
    return float(_RISES[best] * min(box.height, box.width / _LONG) * _TRUSTED_SHARE) if is_clear else 0


def papers_rise(box: Box, angle: float, fraction: float) -> float:
    """Equation 1 of the paper, with a share of the height for its constant."""
    offset = fraction * box.height * abs(math.sin(math.radians(angle)))
    return offset if angle % 180 < 90 else -offset
