"""From a photo to the network's input, alike in training and prediction."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from carview.detection.boxes import Box
from carview.media.photo import decode_photo

# A registered model predicts without the libraries that these import.
if TYPE_CHECKING:
    from carview.orientation.framing import View
    from carview.storage.store import Store


class Prepared(NamedTuple):
    pixels: np.ndarray
    aspect: float
    """Width over height before the stretch."""


def stretch(picture: Image.Image, size: tuple[int, int], region: Box | None = None) -> Prepared:
    """The picture, or a region of it in pixels, stretched to `size`."""
    region = region or Box(0, 0, *picture.size)
    return Prepared(np.asarray(picture.resize(size, Image.Resampling.BICUBIC, region)), region.width / region.height)


def prepare(data: bytes, name: str, size: tuple[int, int], crop: Box | None = None, mirror: bool = False) -> Prepared:
    """`crop` is in shares of the upright picture's width and height."""
    crop = crop or Box(0, 0, 1, 1)
    picture = decode_photo(data, name, at_least=math.ceil(max(size) / min(crop.width, crop.height)))
    width, height = picture.size
    pixels, aspect = stretch(picture, size, Box(crop.x1 * width, crop.y1 * height, crop.x2 * width, crop.y2 * height))
    return Prepared(pixels[:, ::-1] if mirror else pixels, aspect)


def prepare_view(store: "Store", view: "View", size: tuple[int, int]) -> Prepared:
    return prepare(store.read_picture(view.picture), view.picture, size, view.crop, view.mirror)
