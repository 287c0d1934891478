"""The magenta outline that marks the target of a crop from a flight."""

import numpy as np
from PIL import Image

# JPEG keeps colour at half the resolution, which leaves a thin line about half as magenta as it was drawn.
_LEAST_MAGENTA = 60
_LEAST_REACH = 4
_BLEED = 2


def find_outline(picture: Image.Image) -> tuple[int, int] | None:
    """How far it lies from the picture's centre, across and down."""
    if min(picture.size) < 8 * _LEAST_REACH:
        return None
    red, green, blue = (np.asarray(band, np.int16) for band in picture.split())
    magenta = np.minimum(red, blue) - green
    across, down = _reach(magenta), _reach(magenta.T)
    return (across, down) if across and down else None


def _reach(magenta: np.ndarray) -> int | None:
    row, column = (length // 2 for length in magenta.shape)
    profile = magenta[row - _LEAST_REACH : row + _LEAST_REACH].mean(axis=0)
    both_sides = (profile[-column:] + profile[column - 1 :: -1]) / 2
    # A line stands out from what lies on both sides of it, which the edge of a purple car does not.
    beside = np.maximum(both_sides[: -2 * _LEAST_REACH], both_sides[2 * _LEAST_REACH :])
    ridge = both_sides[_LEAST_REACH:-_LEAST_REACH] - beside
    return int(ridge.argmax()) + _LEAST_REACH if ridge.max() >= _LEAST_MAGENTA else None


def without_outline(picture: Image.Image) -> Image.Image:
    """As a crop from elsewhere would look. The outline gives way to the pixels round it."""
    if not (reaches := find_outline(picture)):
        return picture
    pixels = np.array(picture)
    for canvas, (across, down) in ((pixels, reaches), (pixels.swapaxes(0, 1), reaches[::-1])):
        for half in (canvas, canvas[:, ::-1]):
            row, column = len(half) // 2, half.shape[1] // 2 + across
            rows = slice(max(0, row - down - 2 * _BLEED), row + down + 2 * _BLEED)
            first, last = column - _BLEED - 1, column + _BLEED + 1
            half[rows, first : last + 1] = np.linspace(half[rows, first], half[rows, last], last - first + 1, axis=1)
    return Image.fromarray(pixels)
