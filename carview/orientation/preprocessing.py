"""From a photo's bytes to the network's input, alike in training and prediction."""

import math

import numpy as np
from PIL import Image, ImageOps

from carview.detection.boxes import Box
from carview.media.photo import decode_photo


def prepare(data: bytes, name: str, size: tuple[int, int], crop: Box | None = None, mirror: bool = False) -> np.ndarray:
    """`crop` is in shares of the upright picture's width and height. The result is stretched to `size`."""
    crop = crop or Box(0, 0, 1, 1)
    picture = decode_photo(data, name, at_least=math.ceil(max(size) / min(crop.width, crop.height)))
    width, height = picture.size
    region = crop.x1 * width, crop.y1 * height, crop.x2 * width, crop.y2 * height
    picture = picture.resize(size, Image.Resampling.BICUBIC, region)
    return np.asarray(ImageOps.mirror(picture) if mirror else picture)
