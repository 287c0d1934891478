"""All that decides how one state model is built and trained."""

from dataclasses import dataclass
from typing import Literal

CLIP, ZOOM = "clip", "zoom"


@dataclass(frozen=True, kw_only=True)
class Design:
    network: str
    """`clip`, `zoom`, or one of the paper's."""
    epochs: int
    learning_rate: float
    batch_size: int
    weight_decay: float
    schedule: Literal["one_cycle", "constant"]
    seed: int
    least_steps: int = 0
    architecture: str | None = None
    """timm's name for the backbone of `zoom`."""
    image_size: int | None = None
    """This and the next two are for the paper's networks."""
    colour: bool | None = None
    smoothing: float | None = None
    """Of the mosaics' labels. None trains without mosaics."""
    most_crops: int | None = None
    """For each of training and validation, in a trial at reduced size."""

    @property
    def column(self) -> str:
        """That of a table of crops which the network sees."""
        return "clip" if self.network == CLIP else "picture"


def clip_design(epochs: int, seed: int) -> Design:
    return Design(
        network=CLIP,
        epochs=epochs,
        learning_rate=0.004,
        batch_size=32,
        weight_decay=0.05,
        schedule="one_cycle",
        seed=seed,
        least_steps=25 * epochs,
    )


def zoom_design(architecture: str | None, epochs: int | None, seed: int) -> Design:
    epochs = epochs or 10
    return Design(
        network=ZOOM,
        architecture=architecture,
        epochs=epochs,
        least_steps=15 * epochs,
        learning_rate=0.001,
        batch_size=32,
        weight_decay=0.05,
        schedule="one_cycle",
        seed=seed,
    )


def paper_design(
    network: str, epochs: int | None, seed: int, *, image_size: int, colour: bool, smoothing: float | None
) -> Design:
    # AdamW without weight decay is the paper's Adam.
    return Design(
        network=network,
        epochs=epochs or 200,
        learning_rate=0.001,
        batch_size=16,
        weight_decay=0,
        schedule="constant",
        seed=seed,
        image_size=image_size,
        colour=colour,
        smoothing=smoothing,
    )
