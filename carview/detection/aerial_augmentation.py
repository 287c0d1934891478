"""Views of an aerial picture from other headings and heights, and in other light. Rows are class, x1, y1, x2, y2."""

import math

import cv2
import numpy as np

from carview.detection.aerial_scale import GREY

_ZOOMS = 0.5, 1.7
# Less of a vehicle than this is not told from the road.
_LEAST_SHARE_SHOWN = 0.2
# A box this many times longer than wide holds a vehicle that lies along it.
_ALIGNED = 1.9
# Of a vehicle's corners, as a share of its width.
_CORNER_RADIUS = 0.3


def cut_patch(
    pixels: np.ndarray, rows: np.ndarray, size: tuple[int, int], generator: np.random.Generator, *, may_slant: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A part of the picture, zoomed, turned and perhaps mirrored, and the boxes in it."""
    zoom = math.exp(generator.uniform(*np.log(_ZOOMS)))
    centre = generator.uniform(0, pixels.shape[1::-1])
    if len(rows) and generator.random() < 0.5:
        centre = generator.choice(rows)[1:3] + generator.uniform(-0.4, 0.4, 2) * min(size) / zoom
    reach = np.minimum(min(size) / zoom, pixels.shape[1::-1]) / 2
    centre = centre.clip(reach, pixels.shape[1::-1] - reach)
    mirror = np.diag([generator.choice([-1, 1]), 1])

    def view(degrees: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        linear = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2] @ mirror
        matrix = np.column_stack([linear, np.divide(size, 2) - linear @ centre])
        return matrix, *_clipped(_moved_boxes(rows[:, 1:], matrix), size)

    # A box does not tell which of its diagonals a slanting vehicle lies on, so such a patch gets quarter turns only.
    matrix, boxes, is_shown = view(generator.uniform(0, 360))
    if generator.random() < 0.4 or not may_slant or not are_aligned(rows[is_shown]).all():
        matrix, boxes, is_shown = view(90.0 * generator.integers(4))
    # Boxes count from a pixel's corner, and OpenCV from its centre.
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    patch = cv2.warpAffine(pixels, matrix, size, borderValue=(GREY,) * 3)
    return patch, np.hstack([rows[:, :1], boxes])[is_shown]


def are_aligned(rows: np.ndarray) -> np.ndarray:
    """Whether each vehicle lies along a side of the picture."""
    extents = rows[:, 3:] - rows[:, 1:3]
    return np.asarray(extents.max(axis=1) >= _ALIGNED * extents.min(axis=1))


def _moved_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The boxes around vehicles with rounded corners that filled `boxes`, after a turn, a zoom and a shift."""
    linear, halves = matrix[:, :2], (boxes[:, 2:] - boxes[:, :2]) / 2
    centres = (boxes[:, :2] + halves) @ linear.T + matrix[:, 2]
    radii = 2 * _CORNER_RADIUS * halves.min(axis=1, keepdims=True)
    halves = (halves - radii) @ np.abs(linear).T + radii * np.linalg.norm(linear[0])
    return np.hstack([centres - halves, centres + halves])


def recoloured(pixels: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """With other paint, saturation, white balance, contrast and sharpness."""
    if generator.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (5, 5), generator.uniform(0.3, 1.0))
    paint = np.eye(3)[generator.permutation(3)] if generator.random() < 0.3 else np.eye(3)
    saturation = generator.uniform(0.3, 1.6)
    mixed = cv2.transform(pixels, (saturation * paint + (1 - saturation) / 3) * generator.uniform(0.92, 1.08, (3, 1)))
    black, white, gamma = (
        generator.uniform(-15, 45),
        generator.uniform(170, 290),
        math.exp(generator.uniform(-0.5, 0.7)),
    )
    levels = black + (white - black) * np.linspace(0, 1, 256) ** gamma
    return cv2.LUT(mixed, levels.clip(0, 255).astype(np.uint8))


def _clipped(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The boxes within a patch, and whether enough of each is left."""
    clipped = boxes.clip(0, [*size, *size])
    before, after = ((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (boxes, clipped))
    return clipped, after > _LEAST_SHARE_SHOWN * before
