"""ultralytics' trainer, less all that downloads, reports to a service or writes down where it ran."""

import io
import json
import math
from collections.abc import Callable
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

import torch
from ultralytics.models.yolo.detect import DetectionTrainer, DetectionValidator
from ultralytics.utils import SETTINGS

from carview.detection.class_names import renamed
from carview.detection.yolo import load_yolo
from carview.errors import InputError, explain

# Or the trainer would import each of these that is installed.
SETTINGS.update(dict.fromkeys(("clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb"), False))


class _Validator(DetectionValidator):
    def postprocess(self, preds: Any) -> list[dict[str, torch.Tensor]]:
        # In a batch, a busy machine would lose the later pictures' boxes to the time limit on suppression.
        pictures = (preds[0] if isinstance(preds, tuple | list) else preds).split(1)
        return [DetectionValidator.postprocess(self, picture)[0] for picture in pictures]


class Trainer(DetectionTrainer):
    """Trains on `folder`, which holds images/<split>/ and labels/<split>/. `hooks` follow ultralytics' events."""

    model: Any
    ema: Any
    optimizer: Any
    validator: Any
    loss: Any
    tloss: Any
    train_loader: Any

    def __init__(
        self, folder: Path, classes: list[str], start: Path, checkpoint: bytes | None, options: dict[str, Any]
    ) -> None:
        self._folder, self._classes, self._start, self._checkpoint = folder, classes, start, checkpoint
        self.hooks: dict[str, Callable[[], object]] = {}
        self.history: list[dict[str, float]] = []
        self._best: dict[str, torch.Tensor] = {}
        # Plots would show unmasked pictures, and fetch a font.
        super().__init__(overrides={**options, "model": "given", "save_dir": str(folder / "run"), "plots": False})

    @staticmethod
    def examples(pictures: Path, side: int) -> int:
        """How many an epoch has."""
        return len(list(pictures.iterdir()))

    def run_callbacks(self, event: str) -> None:
        """Ours alone: ultralytics' own send usage events and take over the MLflow experiment."""
        if hook := self.hooks.get(event):
            hook()

    def get_dataset(self) -> dict[str, Any]:
        """Without ultralytics' check of the dataset, which downloads a font."""
        folders = {"train": self._folder / "images" / "train", "val": self._folder / "images" / "validation"}
        names = dict(enumerate(self._classes))
        return {**{key: str(path) for key, path in folders.items()}, "names": names, "nc": len(names), "channels": 3}

    def setup_model(self) -> None:
        weights: Any = load_yolo(self._start).model if self._start.suffix == ".pt" else None
        if weights:
            # ultralytics carries over what was learnt about a class only if its name is the same.
            weights.names = dict(enumerate(renamed(list(weights.names.values()), self._classes)))
        self.model = self.get_model(weights.yaml if weights else json.loads(self._start.read_bytes()), weights, False)
        if self.device.type == "cpu":
            # ultralytics keeps this layout for CUDA, but a CPU trains faster with it too.
            self.model.to(memory_format=torch.channels_last)

    def get_validator(self) -> DetectionValidator:
        return _Validator(self.test_loader, save_dir=self.save_dir, args=copy(self.args))

    def validate(self) -> Any:
        if not math.isfinite(loss := float(sum(self.tloss.values()))):
            raise InputError(
                f"training diverged in epoch {self.epoch + 1}. Lower learning_rate from {self.args.lr0:g}."
            )
        metrics, fitness = super().validate()
        scores = {name: metrics[f"metrics/{name}(B)"] for name in ("mAP50", "mAP50-95")}
        self.history.append({"epoch": self.epoch + 1, "train_loss": loss, **scores})
        if fitness == self.best_fitness:
            self._best = deepcopy(self.ema.ema).half().state_dict()
        return metrics, fitness

    def save_model(self) -> bool:
        """Writes nothing: the hook on_model_save takes `checkpoint()`."""
        return True

    def final_eval(self) -> None:
        """Go back to the best epoch, rounded as it will be saved, so that `score` describes the saved weights."""
        self.ema.ema.load_state_dict(self._best)

    def checkpoint(self) -> bytes:
        parts = {name: part.state_dict() for name, part in self._stateful().items()}
        return _saved({**parts, "updates": self.ema.updates, "best": self._best, "history": self.history})

    def resume_training(self, ckpt: Any) -> None:
        try:
            if self._checkpoint:
                self._restore(torch.load(io.BytesIO(self._checkpoint), map_location="cpu", weights_only=True))
        except Exception as error:
            raise InputError(
                f"training cannot carry on from its checkpoint ({explain(error).splitlines()[0][:80]}). "
                "Delete caches/checkpoints in the storage folder to start again from the first epoch."
            ) from error

    def _restore(self, state: dict[str, Any]) -> None:
        for saved, group in zip(state["optimizer"]["param_groups"], self.optimizer.param_groups, strict=True):
            # The run may go on with another device, which has other kernels.
            saved["fused"] = group["fused"]
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])
        self.ema.updates, self._best, self.history = state["updates"], state["best"], state["history"]
        self.start_epoch, self.best_fitness = len(self.history), max(epoch["mAP50-95"] for epoch in self.history)
        # Models with two heads shift the loss from one to the other, a little after each epoch.
        self.model.criterion = self.model.init_criterion()
        for _ in self.history if hasattr(self.model.criterion, "update") else ():
            self.model.criterion.update()

    def _stateful(self) -> dict[str, Any]:
        return {"model": self.model, "ema": self.ema.ema, "optimizer": self.optimizer}

    def score(self, split: str) -> dict[str, Any]:
        """mAP over all classes, and for each class that the split has boxes of."""
        pictures = str(self._folder / "images" / split)
        # Batches as large as in each epoch's validation, since a batch decides how its pictures are padded.
        self.validator.dataloader = self.get_dataloader(pictures, 2 * self.batch_size, rank=-1, mode="val")
        self.validator(self)
        self.validator.dataloader.close()
        found = self.validator.metrics.box
        classes = {
            self._classes[index]: {"mAP50": float(loose), "mAP50-95": float(strict)}
            for index, loose, strict in zip(found.ap_class_index, found.ap50, found.ap, strict=True)
        }
        return {"mAP50": float(found.map50), "mAP50-95": float(found.map), "classes": classes}

    def weights(self) -> bytes:
        """In ultralytics' format, without the paths, dates and git details that its own files carry."""
        model = deepcopy(self.ema.ema).to("cpu", torch.float16, memory_format=torch.contiguous_format)
        for attribute in ("args", "criterion", "pt_path"):
            vars(model).pop(attribute, None)
            model._modules.pop(attribute, None)
        model.yaml.pop("yaml_file", None)
        return _saved({"model": model, "train_args": {"task": "detect", **self.recorded_sizes()}})

    def recorded_sizes(self) -> dict[str, int]:
        return {"imgsz": self.args.imgsz}


def _saved(value: dict[str, Any]) -> bytes:
    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()
