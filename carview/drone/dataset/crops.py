"""Cutting the paper's crop, and a clip, for each chosen moment."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import polars as pl
from PIL import Image, ImageDraw

from carview.detection.boxes import Box
from carview.drone import CLIP_METRES, CLIP_SIDE, CLIP_TILES, CROP_SIDE
from carview.drone.camera.geometry import as_complex, as_points, mapped, pixel_sizes, similarity
from carview.drone.dataset.sampling import clip_frames
from carview.drone.detections import centres, certain_vehicles, corners_of

_NEIGHBOURS = 5
_NARROWEST_METRES, _WIDEST_METRES = 20, 100
OUTLINE = (255, 0, 255)
_OFFSETS = sorted({offset for offset, _ in CLIP_TILES})


@dataclass
class Cut:
    moment: dict[str, Any]
    picture: Image.Image | None = None
    clip: Image.Image = field(default_factory=lambda: Image.new("RGB", (CLIP_SIDE * len(CLIP_TILES), CLIP_SIDE)))
    shown: set[int] = field(default_factory=set)
    """The track of every vehicle that has any part in the picture or the clip."""
    boxes: list[Box] = field(default_factory=list)
    """The `certain_vehicles`, in the picture."""


class Cutter:
    def __init__(self, states: pl.DataFrame, camera: pl.DataFrame, moments: pl.DataFrame) -> None:
        self._frames, self._camera = clip_frames(camera), camera
        scenes = states.filter(pl.col("frame").is_in(pl.Series(self._frames).implode()))
        self._scenes = {frame: scene for (frame,), scene in scenes.partition_by("frame", as_dict=True).items()}
        self._needs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._moments = moments
        for position, step in enumerate(moments["step"]):
            for offset in _OFFSETS:
                self._needs[int(self._frames[step + offset])].append((position, offset))

    @property
    def frames(self) -> list[int]:
        return sorted(self._needs)

    def cut(self, pictures: Iterable[Image.Image]) -> Iterator[Cut]:
        """From the pictures of `frames`. Each cut comes as soon as its last frame has passed."""
        begun: dict[int, Cut] = {}
        for frame, picture in zip(self.frames, pictures, strict=True):
            view = _View(picture, self._scenes[frame], self._camera["to_ground"][frame].to_numpy())
            for position, offset in self._needs[frame]:
                cut = begun.setdefault(position, Cut(self._moments.row(position, named=True)))
                self._add(cut, view, offset)
                if offset == _OFFSETS[-1]:
                    yield begun.pop(position)

    def _add(self, cut: Cut, view: "_View", offset: int) -> None:
        track = cut.moment["track"]
        then, now = (_row_of(scene, track) for scene in (self._scenes[cut.moment["frame"]], view.scene))
        if not offset:
            view.crop(cut)
        for tile, (own_offset, follows) in enumerate(CLIP_TILES):
            if own_offset == offset:
                row = now if follows else then
                pixels, shown = view.tile(complex(row["x_m"], row["y_m"]), then["heading"] or 0.0)
                cut.clip.paste(pixels, (tile * CLIP_SIDE, 0))
                cut.shown |= shown


def _row_of(scene: pl.DataFrame, track: int) -> dict[str, Any]:
    return scene.row(scene["track"].to_list().index(track), named=True)


class _View:
    def __init__(self, picture: Image.Image, scene: pl.DataFrame, to_ground: np.ndarray) -> None:
        self._picture, self._pixels, self.scene, self._to_ground = picture, np.asarray(picture), scene, to_ground
        self._boxes, self._tracks = corners_of(scene), scene["track"].to_numpy()
        self._certain = certain_vehicles(scene)

    def crop(self, cut: Cut) -> None:
        """Gives it a square round the target that holds its nearest vehicles."""
        track = cut.moment["track"]
        box, places = self._boxes[own := int(np.argmax(self._tracks == track))], centres(self._boxes)
        on_ground = as_complex(mapped(self._to_ground, places))
        nearest = np.argsort(np.abs(on_ground - on_ground[own]), kind="stable")[: _NEIGHBOURS + 1]
        middle, metres = np.tile(places[own], 2), float(pixel_sizes(self._to_ground, places[own]))
        side = np.clip(2.05 * np.abs(self._boxes[nearest] - middle).max() * metres, _NARROWEST_METRES, _WIDEST_METRES)
        window = (middle + np.array([-1, -1, 1, 1]) * side / metres / 2).round()
        crop = self._picture.crop(window.tolist()).resize((CROP_SIDE, CROP_SIDE), Image.Resampling.BILINEAR)
        left, top, right, _ = window.tolist()

        def in_crop(box: Box) -> Box:
            return box.moved(-left, -top).scaled(CROP_SIDE / (right - left)).rounded()

        ImageDraw.Draw(crop).rectangle(in_crop(Box(*box)).widened(3, 3), outline=OUTLINE, width=2)
        cut.picture, cut.shown = crop, cut.shown | self._inside(window)
        cut.boxes = [each for each in map(in_crop, self._certain) if each.clipped(crop.size).area]

    def tile(self, centre: complex, heading: float) -> tuple[Image.Image, set[int]]:
        """The ground round `centre` from straight above, with `heading` to the right."""
        to_pixels = np.linalg.inv(self._to_ground)
        source = float(pixel_sizes(self._to_ground, mapped(to_pixels, as_points(np.array(centre)))))
        # Warped larger and then averaged, or thin lane lines would flicker.
        side = CLIP_SIDE * min(4, math.ceil(CLIP_METRES / CLIP_SIDE / source / 1.3))
        turn, half = np.exp(1j * heading) * CLIP_METRES / side, (side - 1) / 2
        warp = to_pixels @ similarity(turn, centre) @ np.array([[1, 0, -half], [0, -1, half], [0, 0, 1]])
        # Boxes count from a pixel's corner, and OpenCV from its centre.
        flags, sampling = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, similarity(1, -0.5 - 0.5j) @ warp
        pixels = Image.fromarray(cv2.warpPerspective(self._pixels, sampling, (side, side), flags=flags))
        corners = mapped(warp, np.array([(0, 0), (0, side), (side, 0), (side, side)]))
        return pixels.reduce(side // CLIP_SIDE), self._inside(np.append(corners.min(axis=0), corners.max(axis=0)))

    def _inside(self, window: np.ndarray) -> set[int]:
        touches = ((self._boxes[:, :2] < window[2:]) & (self._boxes[:, 2:] > window[:2])).all(axis=1)
        return set(self._tracks[touches].tolist())
