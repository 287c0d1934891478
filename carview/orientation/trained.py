"""What both ways of training take and give."""

from typing import NamedTuple

from torch import Tensor

from carview.settings import OrientationSettings
from carview.training.loop import Epoch, Recipe


class Trained(NamedTuple):
    weights: dict[str, Tensor]
    """The network's state, less any frozen backbone."""
    history: list[Epoch]
    best: Epoch
    views: int


def recipe_of(settings: OrientationSettings) -> Recipe:
    return Recipe(
        epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        batch_size=settings.batch_size,
        weight_decay=settings.weight_decay,
        schedule="step" if settings.recipe == "paper" else "one_cycle",
        seed=settings.seed,
    )
