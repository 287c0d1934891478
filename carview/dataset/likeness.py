"""Finding pictures that are resized, recompressed or mirrored copies of each other."""

import cv2
import numpy as np
import polars as pl
from PIL import Image

_SIDE = 16
_BANDS = 16
# Two hashes this close agree exactly in one of their bands, so only pairs that share a band need comparing.
_MOST_DIFFERING_BITS = _BANDS - 1
# Mirroring a picture flips the sign of its odd horizontal frequencies.
_MIRROR = np.packbits(np.tile([False, True], _SIDE * _SIDE // 2))


def perceptual_hash(picture: Image.Image) -> bytes:
    """The signs of the picture's 256 lowest frequencies."""
    grey = picture.resize((4 * _SIDE, 4 * _SIDE), Image.Resampling.BOX).convert("F")
    return np.packbits(cv2.dct(np.asarray(grey))[:_SIDE, :_SIDE] > 0).tobytes()


def near_duplicates(first: pl.Series, second: pl.Series) -> set[tuple[int, int]]:
    """Pairs of positions in `first` and `second` whose perceptual hashes show the same picture."""
    ours, theirs = (np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, len(_MIRROR)) for hashes in (first, second))
    pairs: set[tuple[int, int]] = set()
    for variant in (ours, ours ^ _MIRROR):
        for band in range(_BANDS):
            left, right = (
                pl.DataFrame({"band": hashes.view(np.uint16)[:, band]}).with_row_index() for hashes in (variant, theirs)
            )
            candidates = left.join(right, on="band").select("index", "index_right").to_numpy()
            distances = np.bitwise_count(variant[candidates[:, 0]] ^ theirs[candidates[:, 1]]).sum(axis=1)
            pairs.update(map(tuple, candidates[distances <= _MOST_DIFFERING_BITS].tolist()))
    return pairs
