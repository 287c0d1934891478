"""From a crop's file to the array that a network takes."""

import numpy as np
from PIL import Image

from carview.drone import CLIP_SIDE, CLIP_TILES
from carview.drone.models.design import CLIP, Design
from carview.drone.models.outline import without_outline
from carview.drone.models.views import road_view
from carview.errors import InputError
from carview.media.photo import decode_photo

# Rows that are left out above and below. They show the lanes beyond the next.
_CLIP_TRIM = 8


def frame(data: bytes, name: str, design: Design, *, hide_outline: bool = False) -> np.ndarray:
    """`hide_outline` acts on road views alone, which take their scale from the outline."""
    picture = decode_photo(data, name)
    if design.network == CLIP:
        return _tiles(picture, name)
    if side := design.image_size:
        return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR))
    return road_view(without_outline(picture) if hide_outline else picture)


def _tiles(strip: Image.Image, name: str) -> np.ndarray:
    if strip.size != (width := len(CLIP_TILES) * CLIP_SIDE, CLIP_SIDE):
        raise InputError(
            f"{name}: it has {strip.width} × {strip.height} pixels, and a clip has {width} × {CLIP_SIDE}. "
            "Give single pictures to the model vehicle-state-still."
        )
    # A lane change shows in small movements across the road, so the resolution is halved only along it.
    grey = np.asarray(strip.convert("L").reduce((2, 1)))[_CLIP_TRIM:-_CLIP_TRIM]
    return np.stack(np.hsplit(grey, len(CLIP_TILES)))
