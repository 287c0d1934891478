"""Training the landmark head on cached features."""

from dataclasses import replace
from functools import partial

import polars as pl
import torch
from torch import Tensor

from carview.orientation.calibration import calibrate
from carview.orientation.examples import Examples
from carview.orientation.feature_cache import FeatureCache
from carview.orientation.framing import training_views, validation_views
from carview.orientation.intervals import Estimate
from carview.orientation.landmarks import LandmarkHead
from carview.orientation.trained import Trained, recipe_of
from carview.progress import track
from carview.settings import OrientationSettings
from carview.synthetic.practice import PRACTICE
from carview.training.loop import Epoch, fit

BATCH_SIZE = 64
_STEPS_PER_EPOCH = 100
_SET_ASIDE_EVERY = 3
_PRACTICE_REPEATS = 2


def train_head(
    train: pl.DataFrame, validation: pl.DataFrame, cache: FeatureCache, settings: OrientationSettings
) -> Trained:
    """In two rounds. The first sets a third of the vehicles aside, and its errors on them size the interval.

    The validation vehicles alone are too few for that, and have picked the checkpoint. The second round goes on
    with every training vehicle.
    """
    examples = Examples.of(train, training_views, partial(cache.features, description="Features for training"))
    unseen = Examples.of(validation, validation_views, partial(cache.features, description="Features for validation"))
    vehicles, is_practice, is_aside = (
        torch.tensor(column.to_list())[examples.pictures] for column in _vehicle_columns(train)
    )
    sample = examples.inputs[torch.tensor([0])]
    torch.manual_seed(settings.seed)
    head = LandmarkHead(sample.shape[2]).to(sample.device)

    def validate() -> float:
        return unseen.estimate(head.estimate, BATCH_SIZE).errors(unseen.angles).mean().item()

    def train_on(chosen: Tensor, description: str) -> list[Epoch]:
        positions = chosen.nonzero()[:, 0]
        drawn = positions.repeat_interleave(torch.where(is_practice[positions], _PRACTICE_REPEATS, 1))
        recipe = replace(recipe_of(settings), least_steps=_STEPS_PER_EPOCH * settings.epochs)
        epochs = fit(head, len(drawn), lambda batch: head.loss(*examples.batch(drawn[batch])), validate, recipe)
        history = list(track(epochs, description, recipe.epochs))
        head.remember(examples.batches(BATCH_SIZE, positions), vehicles[positions])
        return history

    history = train_on(~is_aside, "Training, first round")
    estimates = [unseen.estimate(head.estimate, BATCH_SIZE)]
    if is_aside.any():
        estimates.append(examples.estimate(head.estimate, BATCH_SIZE, is_aside.nonzero()[:, 0]))
    sources = pl.concat([unseen.sources(validation), examples.sources(train).filter(is_aside.numpy())])
    scale = calibrate(Estimate.joined(estimates), torch.cat([unseen.angles, examples.angles[is_aside]]), sources)

    last = train_on(torch.ones_like(is_aside), "Training, second round")
    last = [epoch._replace(epoch=len(history) + epoch.epoch) for epoch in last]
    weights = {"interval_scale": torch.tensor(scale), **head.state_dict(prefix="head.")}
    return Trained(weights, history + last, min(last, key=lambda epoch: epoch.validation_error), len(examples))


def _vehicle_columns(train: pl.DataFrame) -> pl.DataFrame:
    """Each picture's vehicle number, whether it is a practice render, and whether the first round leaves it out."""
    vehicle, is_practice = pl.col("vehicle"), pl.col("collection") == PRACTICE
    is_aside = vehicle.rank("dense").over("collection") % _SET_ASIDE_EVERY == 0
    # A vehicle in two collections is set aside only if both would.
    return train.with_columns(is_aside=is_aside & ~is_practice).select(
        vehicle.rank("dense"), is_practice, pl.col("is_aside").all().over("vehicle")
    )
