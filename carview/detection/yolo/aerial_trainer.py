"""The trainer for aerial pictures, which are laid out at the scale of their vehicles and are never resized to fit."""

from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from carview.detection.aerial_scale import VEHICLE_LENGTH
from carview.detection.yolo.aerial_pictures import Mosaics, WholePictures
from carview.detection.yolo.trainer import Trainer
from carview.training.acceleration import low_precision

# ultralytics scores 300 boxes of a picture, which a car park exceeds.
_MOST_BOXES = 3000


class AerialTrainer(Trainer):
    @staticmethod
    def examples(pictures: Path, side: int) -> int:
        return len(Mosaics(pictures, side))

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        return Mosaics(Path(img_path), self.args.imgsz) if mode == "train" else WholePictures(Path(img_path))

    def get_dataloader(self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train") -> Any:
        return super().get_dataloader(dataset_path, batch_size if mode == "train" else 1, rank, mode)

    def get_validator(self) -> Any:
        validator = super().get_validator()
        validator.args.max_det = _MOST_BOXES
        return validator

    def _setup_train(self) -> None:
        super()._setup_train()
        if self.device.type == "cpu":
            # ultralytics has bf16 for CUDA only. The average that is scored and saved was copied above, and keeps fp32.
            predict = low_precision(self.device)(self.model.predict)
            self.model.predict = lambda pixels: tree_map_only(torch.Tensor, torch.Tensor.float, predict(pixels))

    def recorded_sizes(self) -> dict[str, int]:
        """As ultralytics means it, the size is that at which whole pictures showed their vehicles."""
        return {"imgsz": self.train_loader.dataset.usual_side, "vehicle_length": VEHICLE_LENGTH}
