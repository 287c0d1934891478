"""From a crop's file to the array that a network takes."""

import numpy as np
from PIL import Image

from carview.drone import CLIP_SIDE, CLIP_TILES
from carview.drone.models.design import CLIP, Design
from carview.drone.models.views import target_views
from carview.errors import InputError
from carview.media.photo import decode_photo


def frame(data: bytes, name: str, design: Design) -> np.ndarray:
    picture = decode_photo(data, name)
    if design.network == CLIP:
        return _tiles(picture, name)
    if side := design.image_size:
        return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR))
    return target_views(picture)


def _tiles(strip: Image.Image, name: str) -> np.ndarray:
    if strip.size != (width := len(CLIP_TILES) * CLIP_SIDE, CLIP_SIDE):
        raise InputError(
            f"{name}: it has {strip.width} × {strip.height} pixels, and a clip has {width} × {CLIP_SIDE}. "
            "Give single pictures to the model vehicle-state-still."
        )
    return np.stack(np.hsplit(np.asarray(strip), len(CLIP_TILES)))
