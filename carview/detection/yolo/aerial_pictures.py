"""Aerial pictures for the trainer. ultralytics would shrink each to one size, whatever became of its vehicles."""

import math
import random
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset
from ultralytics.data import YOLODataset

from carview.detection.aerial_augmentation import are_aligned, cut_patch, recoloured
from carview.detection.aerial_scale import padded

_COARSEST_STRIDE = 32
# In each loader. Decoding four pictures for a mosaic costs as much as a small network's step.
_MOST_PIXELS_KEPT = 300_000_000


class WholePictures(Dataset[dict[str, Any]]):
    """Each picture of images/<split>/ as it is, for scoring. They differ in size, so a batch holds one."""

    collate_fn = staticmethod(YOLODataset.collate_fn)

    def __init__(self, folder: Path) -> None:
        self._files = sorted(folder.iterdir())
        self._sizes = [_size(file) for file in self._files]
        self._rows = [_read_rows(file, size) for file, size in zip(self._files, self._sizes, strict=True)]
        self.labels = [{"cls": rows[:, :1]} for rows in self._rows]
        """ultralytics counts the boxes through this."""

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return _example(padded(_decode(self._files[index]), _COARSEST_STRIDE), self._rows[index])


class Mosaics(WholePictures):
    """Squares of four patches from anywhere in the pictures. An epoch has as many pixels as they do, or more."""

    def __init__(self, folder: Path, side: int) -> None:
        super().__init__(folder)
        self._side = side
        self._areas = [math.prod(size) for size in self._sizes]
        self._decoded: dict[int, np.ndarray] = {}
        self._room = _MOST_PIXELS_KEPT
        # A box that is turned by any angle is an estimate, and so is for sets that lack slanting vehicles.
        self._may_slant = bool(are_aligned(np.concatenate(self._rows)).mean() > 0.5)
        self.usual_side = 32 * math.ceil(np.median(np.max(self._sizes, axis=1)) / 32)

    def __len__(self) -> int:
        return max(len(self._files), math.ceil(sum(self._areas) / self._side**2))

    def __getitem__(self, index: int) -> dict[str, Any]:
        # ultralytics seeds Python's generator, in each worker too.
        generator, side = np.random.default_rng(random.getrandbits(64)), self._side
        x, y = (generator.uniform(0.3, 0.7, 2) * side).astype(int)
        parts = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
        sources = random.choices(range(len(self._files)), self._areas, k=len(parts))
        mosaic, placed = np.empty((side, side, 3), np.uint8), []
        for (left, top, right, bottom), source in zip(parts, sources, strict=True):
            size = right - left, bottom - top
            patch, rows = cut_patch(
                self._pixels(source), self._rows[source], size, generator, may_slant=self._may_slant
            )
            mosaic[top:bottom, left:right] = recoloured(patch, generator)
            placed.append(rows + np.array([0, left, top, left, top]))
        return _example(mosaic, np.concatenate(placed))

    def _pixels(self, index: int) -> np.ndarray:
        if (pixels := self._decoded.get(index)) is None:
            pixels = _decode(self._files[index])
            if self._areas[index] <= self._room:
                self._decoded[index] = pixels
                self._room -= self._areas[index]
        return pixels


def _size(file: Path) -> tuple[int, int]:
    with Image.open(file) as picture:
        return picture.size


def _decode(file: Path) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB))


def _read_rows(picture: Path, size: tuple[int, int]) -> np.ndarray:
    """Class, x1, y1, x2 and y2, in pixels."""
    file = picture.parents[2] / "labels" / picture.parent.name / f"{picture.stem}.txt"
    labels = np.array(file.read_text().split(), float).reshape(-1, 5)
    centres, halves = labels[:, 1:3] * size, labels[:, 3:] * size / 2
    return np.hstack([labels[:, :1], centres - halves, centres + halves])


def _example(pixels: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    starts, ends = rows[:, 1:3] / pixels.shape[1::-1], rows[:, 3:] / pixels.shape[1::-1]
    return {
        "img": torch.from_numpy(pixels).permute(2, 0, 1),
        "cls": torch.from_numpy(rows[:, :1]).float(),
        "bboxes": torch.from_numpy(np.hstack([(starts + ends) / 2, ends - starts])).float(),
        "batch_idx": torch.zeros(len(rows)),
        "ori_shape": pixels.shape[:2],
        "ratio_pad": ((1.0, 1.0), (0, 0)),
        "im_file": "",
    }
