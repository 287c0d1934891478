"""All of a scene's textures, each at several sizes, in one picture that a single `remap` can sample."""

from collections.abc import Iterable

import cv2
import numpy as np

from carview.synthetic.surfaces import Array

LEVELS = 6
_WIDTH = 4096


class Atlas:
    def __init__(self, textures: Iterable[Array]) -> None:
        # Kept, since an id names a texture only while the texture lives.
        self._textures = list({id(texture): texture for texture in textures}.values())
        self._indices = {id(texture): index for index, texture in enumerate(self._textures)}
        tiles = [level for texture in self._textures for level in _halvings(texture)]
        sizes = np.array([tile.shape[1::-1] for tile in tiles])
        corners = _shelve(sizes + 2)
        self.pixels = np.zeros(((corners + sizes + 2)[:, 1].max(), _WIDTH, 4), np.uint8)
        for tile, (x, y), (width, height) in zip(tiles, corners, sizes, strict=True):
            # The border keeps a neighbour's colours out of the interpolation at the edge.
            self.pixels[y : y + height + 2, x : x + width + 2] = cv2.copyMakeBorder(
                tile, 1, 1, 1, 1, cv2.BORDER_REPLICATE
            )
        self.sizes = sizes.reshape(-1, LEVELS, 2).astype(np.float32)
        self._origins = corners.reshape(-1, LEVELS, 2).astype(np.float32) + 0.5

    def index(self, texture: Array) -> int:
        return self._indices[id(texture)]

    def locate(self, textures: Array, levels: Array, places: Array) -> Array:
        """(triangle, corner, xy) in the atlas, for triangles that each use one level of one texture."""
        located: Array = self._origins[textures, levels][:, None] + places * self.sizes[textures, levels][:, None]
        return located


def _halvings(texture: Array) -> list[Array]:
    levels = [texture]
    while len(levels) < LEVELS:
        height, width = levels[-1].shape[:2]
        levels.append(cv2.resize(levels[-1], (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_AREA))
    return levels


def _shelve(sizes: Array) -> Array:
    """The top left corner of each rectangle, laid in rows from the tallest down."""
    corners, x, y, row_height = np.zeros_like(sizes), 0, 0, 0
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        width, height = sizes[index]
        if x + width > _WIDTH:
            x, y, row_height = 0, y + row_height, 0
        corners[index] = x, y
        x, row_height = x + width, max(row_height, height)
    return corners
