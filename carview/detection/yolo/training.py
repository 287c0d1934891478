"""Training a YOLO, with a recipe that also learns in a short run."""

import math
import os
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

from carview.detection.yolo.aerial_trainer import AerialTrainer
from carview.detection.yolo.trainer import Trainer
from carview.progress import track
from carview.settings import DetectorRecipe
from carview.storage.store import Output
from carview.training.checkpoints import Checkpoint


def train_yolo(
    folder: Path,
    classes: list[str],
    start: Path,
    recipe: DetectorRecipe,
    *,
    is_aerial: bool,
    device: torch.device,
    checkpoint: Checkpoint,
    say: Callable[[str], None],
) -> Output:
    """The weights of the best epoch on validation, the curve, and the scores on validation and test."""
    kind = AerialTrainer if is_aerial else Trainer
    batches = math.ceil(kind.examples(folder / "images" / "train", recipe.image_size) / recipe.batch_size)
    threads = torch.get_num_threads()
    with _process_left_as_it_was():
        trainer = kind(folder, classes, start, checkpoint.read(), _options(recipe, batches, device))
        # Choosing the device has just taken a core from torch.
        torch.set_num_threads(threads)

        def begin() -> None:
            if done := trainer.start_epoch:
                say(f"carrying on after epoch {done}")
            steps = (recipe.epochs - done) * batches
            bar = track(range(steps), "Training a detector", steps)
            trainer.hooks["on_train_batch_start"] = lambda: next(bar, None)

        def end_epoch() -> None:
            # ultralytics cannot resume with no epoch left, and the weights are about to be stored anyway.
            if len(trainer.history) < recipe.epochs:
                checkpoint.write(trainer.checkpoint())
            epoch, loss, loose, strict = trainer.history[-1].values()
            say(f"epoch {epoch}/{recipe.epochs}: loss {loss:.2f}, validation mAP50 {loose:.3f}, mAP50-95 {strict:.3f}")

        trainer.hooks.update(on_train_start=begin, on_model_save=end_epoch)
        try:
            trainer.train()
        finally:
            # Lets go of the bar, which then leaves the screen.
            trainer.hooks.clear()
        # Published sets often hold back the labels of their test pictures.
        has_test = any(labels.stat().st_size for labels in folder.glob("labels/test/*.txt"))
        scores = {name: trainer.score(name) for name in ["validation", *["test"] * has_test]}
        best = max(reversed(trainer.history), key=lambda epoch: epoch["mAP50-95"])
        summary = {"best_epoch": best["epoch"], "device": device.type, "scores": scores}
        return Output({"weights.pt": trainer.weights(), "history": pl.DataFrame(trainer.history)}, summary)


def _options(recipe: DetectorRecipe, batches: int, device: torch.device) -> dict[str, Any]:
    has_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return {
        "epochs": recipe.epochs,
        "imgsz": recipe.image_size,
        "batch": recipe.batch_size,
        "seed": recipe.seed,
        "device": str(torch.cuda.current_device()) if device.type == "cuda" else device.type,
        # For fp16, ultralytics first downloads a model to try it on.
        "amp": "bf16" if has_bf16 else False,
        "optimizer": "AdamW",
        "lr0": recipe.learning_rate,
        "momentum": 0.9,
        # The defaults, a step for every 64 pictures and three epochs of warming up, leave a short run few real steps.
        "nbs": recipe.batch_size,
        "warmup_epochs": min(100 / batches, recipe.epochs / 10),
        "warmup_bias_lr": 0.0,
        "close_mosaic": min(10, math.ceil(recipe.epochs / 5)),
        "patience": 0,
    }


@contextmanager
def _process_left_as_it_was() -> Iterator[None]:
    """ultralytics seeds every generator, and sets threads, determinism and variables for the whole process."""
    threads, environment = torch.get_num_threads(), dict(os.environ)
    python_state, numpy_state = random.getstate(), np.random.get_state()
    is_deterministic = torch.are_deterministic_algorithms_enabled()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.use_deterministic_algorithms(is_deterministic)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
