"""The training loop that all models share."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from carview.errors import CarviewError


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    learning_rate: float
    batch_size: int = 128
    weight_decay: float = 0.05
    least_steps: int = 300
    """A small dataset gets several passes in each epoch, since a few steps would leave the model untrained."""


class Epoch(NamedTuple):
    epoch: int
    train_loss: float
    validation_error: float


def fit(
    model: nn.Module,
    examples: int,
    loss_of: Callable[[Tensor], Tensor],
    validation_error: Callable[[], float],
    recipe: Recipe,
) -> Iterator[Epoch]:
    """Train with AdamW on a one-cycle schedule, yielding each epoch. The model ends with its best epoch's weights.

    `loss_of` takes the positions of a batch of examples, so the caller decides where the data lives.
    """
    batches = math.ceil(examples / recipe.batch_size)
    passes = math.ceil(recipe.least_steps / (batches * recipe.epochs))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=recipe.weight_decay, fused=True)
    steps = batches * passes * recipe.epochs
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe.learning_rate, total_steps=steps)
    best_error, best_weights = math.inf, model.state_dict()

    for epoch in range(1, recipe.epochs + 1):
        model.train()
        losses = []
        for _ in range(passes):
            for positions in torch.randperm(examples).split(recipe.batch_size):
                loss = loss_of(positions)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                losses.append(loss.detach())
        model.eval()
        with torch.no_grad():
            result = Epoch(epoch, torch.stack(losses).mean().item(), validation_error())
        if not math.isfinite(result.train_loss + result.validation_error):
            raise CarviewError(
                f"Training diverged in epoch {epoch}. Lower learning_rate from {recipe.learning_rate:g}."
            )
        if result.validation_error < best_error:
            best_error, best_weights = result.validation_error, deepcopy(model.state_dict())
        yield result
    model.load_state_dict(best_weights)
