"""Training the head on cached features."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import polars as pl
import safetensors.torch
import torch

from carview.angles import mirrored, signed_difference
from carview.orientation.bins import bin_loss
from carview.orientation.feature_cache import FeatureCache
from carview.orientation.framing import View, mark_close_neighbours, training_views, validation_views
from carview.orientation.network import Head
from carview.progress import track
from carview.settings import OrientationSettings
from carview.storage.store import Output
from carview.training.loop import Recipe, fit

_WEIGHT_DECAY = 1.0
_INTERVAL_COVERAGE = 0.9
# 90% of a bell lies within this many mean deviations of its centre.
_BELL_SCALE = 2.06


def train_head(
    train: pl.DataFrame,
    validation: pl.DataFrame,
    cache: FeatureCache,
    device: torch.device,
    settings: OrientationSettings,
) -> Output:
    features, angles = _examples(mark_close_neighbours(train), training_views, cache, "Features for training")
    validation_features, validation_angles = _examples(validation, validation_views, cache, "Features for validation")
    torch.manual_seed(settings.seed)
    head = Head(*features.shape[1:]).to(device)

    def loss_of(positions: torch.Tensor) -> torch.Tensor:
        return bin_loss(head(features[positions]), angles[positions].to(device))

    def validate() -> tuple[torch.Tensor, torch.Tensor]:
        predicted, intervals = head.predict(validation_features)
        return signed_difference(predicted, validation_angles).abs(), intervals

    recipe = Recipe(epochs=settings.epochs, learning_rate=settings.learning_rate, weight_decay=_WEIGHT_DECAY)
    epochs = fit(head, len(features), loss_of, lambda: validate()[0].mean().item(), recipe)
    history = list(track(epochs, "Training", recipe.epochs))
    errors, intervals = validate()
    vehicles = [row["vehicle"] for row in validation.iter_rows(named=True) for _ in validation_views(row)]
    head.interval_scale.fill_(interval_scale(vehicles, (errors / intervals).tolist()))

    summary = {
        "validation_cmae": round(errors.mean().item(), 4),
        "best_epoch": min(history, key=lambda epoch: epoch.validation_error).epoch,
        "training_views": len(features),
        "device": device.type,
        "geometry": asdict(cache.geometry),
    }
    weights = safetensors.torch.save(head.cpu().state_dict())
    return Output({"head.safetensors": weights, "history": pl.DataFrame(history)}, summary)


def interval_scale(vehicles: list[str], needed_scales: list[float]) -> float:
    """The scale that is enough for 90% of the views of 90% of the vehicles.

    One vehicle's errors are alike, so a quantile of all views together falls short on the next vehicle. Validation may
    widen the head's own distribution but not narrow it: a few vehicles, filmed like the training ones, flatter it.
    """
    views = pl.DataFrame({"vehicle": vehicles, "scale": needed_scales})
    enough = pl.col("scale").quantile(_INTERVAL_COVERAGE, "higher")
    return max(_BELL_SCALE, float(views.group_by("vehicle").agg(enough).select(enough).item()))


def _examples(
    pictures: pl.DataFrame, views_of: Callable[[dict[str, Any]], list[View]], cache: FeatureCache, description: str
) -> tuple[torch.Tensor, torch.Tensor]:
    labelled = [(view, row["angle"]) for row in pictures.iter_rows(named=True) for view in views_of(row)]
    angles = [mirrored(angle) if view.mirror else angle for view, angle in labelled]
    return cache.features([view for view, _ in labelled], description), torch.tensor(angles)
