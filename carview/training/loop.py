"""The training loop that all models share."""

import io
import math
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from carview.errors import DivergedError

# Saving a large model takes seconds, which an epoch on a GPU may not.
_SECONDS_BETWEEN_SAVES = 60
# Batch norm needs several examples at once.
_LEAST_PART = 8


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    learning_rate: float
    batch_size: int = 128
    weight_decay: float = 0.05
    schedule: Literal["one_cycle", "step", "constant"] = "one_cycle"
    """`step` is the orientation paper's: 5% less after every ten epochs."""
    seed: int = 0
    least_steps: int = 0
    """A small dataset gets several passes in each epoch, where a few steps would leave the model untrained."""
    part_size: int | None = None
    """The most examples that go through the model at once. A larger batch adds up its parts' gradients."""


class Epoch(NamedTuple):
    epoch: int
    train_loss: float
    validation_error: float


class SavedState(Protocol):
    def read(self) -> bytes | None: ...

    def write(self, data: bytes) -> None: ...


def fit(
    model: nn.Module,
    examples: int,
    loss_of: Callable[[Tensor], Tensor],
    validation_error: Callable[[], float],
    recipe: Recipe,
    saved: SavedState | None = None,
) -> Iterator[Epoch]:
    """Train with AdamW, yielding each epoch. The model ends with its best epoch's weights.

    `loss_of` takes the positions of some examples, so the caller decides where the data lives. A training that was
    killed carries on from `saved`.
    """
    batches = max(1, examples // recipe.batch_size)
    passes = max(1, math.ceil(recipe.least_steps / (batches * recipe.epochs)))
    optimizer = torch.optim.AdamW(
        model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = _schedule(optimizer, recipe, batches * passes)
    gradients = _Gradients(model, loss_of, recipe.part_size or recipe.batch_size)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "schedule": schedule}
    history: list[Epoch] = []
    best_weights, last_save = model.state_dict(), time.monotonic()
    if saved and (data := saved.read()):
        state = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(state[name])
        history, best_weights = [Epoch(*row) for row in state["history"]], state["best"]
        del state, data
    yield from history

    for epoch in range(len(history) + 1, recipe.epochs + 1):
        torch.manual_seed(hash((recipe.seed, epoch)))
        model.train()
        losses = []
        for _ in range(passes):
            # Batches of one size, since another would be compiled anew. Other examples are left over each time.
            for batch in torch.randperm(examples)[: batches * recipe.batch_size].view(batches, -1):
                losses += gradients.compute(batch)
                optimizer.step()
                schedule.step()
        model.eval()
        with torch.no_grad():
            result = Epoch(epoch, torch.stack(losses).mean().item(), validation_error())
        if not math.isfinite(result.train_loss + result.validation_error):
            raise DivergedError(
                f"Training diverged in epoch {epoch}. Lower learning_rate from {recipe.learning_rate:g}."
            )
        if all(result.validation_error < earlier.validation_error for earlier in history):
            best_weights = deepcopy(model.state_dict())
        history.append(result)
        if saved and time.monotonic() - last_save >= _SECONDS_BETWEEN_SAVES:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save({**state, "history": list(map(tuple, history)), "best": best_weights}, buffer := io.BytesIO())
            saved.write(buffer.getvalue())
            last_save = time.monotonic()
        yield result
    model.load_state_dict(best_weights)


@dataclass
class _Gradients:
    model: nn.Module
    loss_of: Callable[[Tensor], Tensor]
    part_size: int

    def compute(self, batch: Tensor) -> list[Tensor]:
        """Leave the batch's gradients in the model, and give its parts' losses. Parts shrink until they fit the GPU."""
        while True:
            self.model.zero_grad()
            try:
                parts = batch.tensor_split(math.ceil(len(batch) / self.part_size))
                return [self._add(part, len(part) / len(batch)) for part in parts]
            except torch.OutOfMemoryError:
                self.part_size //= 2
                if self.part_size < _LEAST_PART:
                    raise

    def _add(self, positions: Tensor, share: float) -> Tensor:
        loss = self.loss_of(positions)
        (loss * share).backward()
        return loss.detach()


def _schedule(
    optimizer: torch.optim.Optimizer, recipe: Recipe, steps_per_epoch: int
) -> torch.optim.lr_scheduler.LRScheduler:
    if recipe.schedule == "constant":
        return torch.optim.lr_scheduler.ConstantLR(optimizer, factor=1)
    if recipe.schedule == "step":
        return torch.optim.lr_scheduler.StepLR(optimizer, 10 * steps_per_epoch, 0.95)
    # It divides by the length of its warm-up, which must therefore be more than a step.
    steps = max(4, steps_per_epoch * recipe.epochs)
    return torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe.learning_rate, total_steps=steps)
