"""The landscape as the camera sees it. Only the tiles in view are kept, so memory does not grow with the flight."""

from itertools import product

import cv2
import numpy as np

from carview.synthetic.flight.drone import View
from carview.synthetic.flight.landscape import Landscape
from carview.synthetic.surfaces import Array

_TILE = 512
_BAND_ROWS = 16


class Backdrop:
    def __init__(self, landscape: Landscape, density: float) -> None:
        """`density` is in texels to a metre."""
        self._landscape, self._density = landscape, density
        self._tiles: dict[tuple[int, int], Array] = {}
        self._levels: list[Array] = []
        self._to_ground: Array = np.eye(3)

    def picture(self, view: View) -> Array:
        """Red, green, blue and a spare channel, with which OpenCV warps faster."""
        self._cover(view.to_ground(view.corners))
        width, height = view.size
        picture = np.empty((height, width, 4), np.uint8)
        rows = np.arange(0, height, _BAND_ROWS)
        here, below = (view.to_ground(np.c_[np.full(len(rows), width / 2), rows + step]) for step in (0, 1))
        # The far part of a tilted view reads a coarser copy, or its grain would flicker.
        levels = np.log2(np.linalg.norm(below - here, axis=1) * self._density).clip(0).astype(int)
        for level in np.unique(levels):
            while len(self._levels) <= level:
                self._levels.append(cv2.pyrDown(self._levels[-1]))
            top, bottom = rows[levels == level][[0, -1]] + (0, _BAND_ROWS)
            to_band = np.array([[1, 0, -0.5], [0, 1, -0.5 - top], [0, 0, 1]])
            warp = to_band @ view.homography @ self._to_ground @ np.diag([2.0**level, 2.0**level, 1])
            band = picture[top:bottom]
            cv2.warpPerspective(self._levels[level], warp, band.shape[1::-1], band, borderMode=cv2.BORDER_REPLICATE)
        return picture

    def _cover(self, footprint: Array) -> None:
        side = _TILE / self._density
        (west, south), (east, north) = ((ends // side).astype(int) for ends in (footprint.min(0), footprint.max(0)))
        columns, rows = range(west, east + 1), range(north, south - 1, -1)
        if all(place in self._tiles for place in product(columns, rows)):
            return
        self._tiles = {
            place: self._tiles[place]
            if place in self._tiles
            else self._landscape.paint(np.array(place) * side, side, self._density)
            for place in product(columns, rows)
        }
        self._levels = [np.vstack([np.hstack([self._tiles[column, row] for column in columns]) for row in rows])]
        texel = 1 / self._density
        self._to_ground = np.array(
            [[texel, 0, west * side + texel / 2], [0, -texel, (north + 1) * side - texel / 2], [0, 0, 1]]
        )
