"""The only package that imports ultralytics, so that its network switches are always set first."""

import os
import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import torch
from PIL import Image

from carview.detection.boxes import Box, Detection

if TYPE_CHECKING:
    from carview.detection.yolo.direct import DirectYolo

# A folder of our own also keeps the user's ultralytics settings, and the services that they turn on, out of play.
_private_folder = tempfile.TemporaryDirectory(prefix="carview-yolo-")
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=_private_folder.name,
    ULTRALYTICS_SAFE_LOAD="true",
)
os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))
_before_import = Image.open, cv2.getNumThreads()

from ultralytics import YOLO  # type: ignore[attr-defined]  # noqa: E402

# The import replaces Pillow's opener with one that installs packages, and takes threads away from the whole process.
Image.open = _before_import[0]
cv2.setNumThreads(_before_import[1])


def load_yolo(weights: Path) -> YOLO:
    # ultralytics rewrites some file names and drops apostrophes, then downloads whatever it no longer finds.
    plainly_named = Path(tempfile.mkdtemp(dir=_private_folder.name), f"model{weights.suffix}")
    return YOLO(shutil.copyfile(weights, plainly_named))


def has_plain_head(model: Any) -> bool:
    return type(model.model[-1]).__name__ in ("Detect", "v10Detect")


class YoloNetwork:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self._model = load_yolo(weights)
        self._device = device
        self.classes = [name for _, name in sorted(self._model.names.items())]
        self.train_args: dict[str, Any] = (self._model.ckpt or {}).get("train_args", {})

    @cached_property
    def direct(self) -> "DirectYolo | None":
        """A faster way to run it, unless the file is an export or the model gives more than upright boxes."""
        # It loads torchvision, which takes seconds that tracking alone would not need.
        from carview.detection.yolo.direct import DirectYolo

        is_plain = isinstance(self._model.model, torch.nn.Module) and has_plain_head(self._model.model)
        return DirectYolo(self._model.model, self._device) if is_plain else None

    def detect(self, picture: Image.Image, side: int, confidence: float) -> list[Detection]:
        threads = torch.get_num_threads()
        # One picture a call: in a batch, ultralytics drops the later pictures' boxes when suppression runs slowly.
        (result,) = self._model.predict(picture, imgsz=side, conf=confidence, device=self._device, verbose=False)
        # Its first call takes a core from torch for the rest of the process: on two cores, half the speed.
        torch.set_num_threads(threads)
        return [
            Detection(self.classes[int(label)], score, Box(*corners))
            for *corners, score, label in result.boxes.data.tolist()  # type: ignore[union-attr]
        ]
