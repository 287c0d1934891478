"""PNG charts of a state model. They hold figures, and never a crop's pixels."""

import io
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from carview.drone import STATES

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def training_curve(history: pl.DataFrame) -> bytes:
    axes = (figure := _figure(7)).add_subplot(xlabel="epoch")
    for column, label in (("validation_error", "share wrong on validation"), ("train_loss", "training loss")):
        axes.plot(history["epoch"], history[column], label=label)
    axes.set_ylim(bottom=0)
    axes.legend()
    return _png(figure)


def confusion_chart(confusion: list[list[int]]) -> bytes:
    counts, places = np.array(confusion), range(len(STATES))
    axes = (figure := _figure(4.5)).add_subplot(xlabel="predicted", ylabel="label")
    # The darkest blue would hide its number.
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max(), aspect="auto")
    axes.set(xticks=places, xticklabels=STATES, yticks=places, yticklabels=STATES)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, f"{count:,}", ha="center", va="center")
    return _png(figure)


def _figure(width: float) -> "Figure":
    # It is slow to load, and planning draws nothing.
    from matplotlib.figure import Figure

    return Figure(figsize=(width, 2.8), dpi=90, layout="tight")


def _png(figure: "Figure") -> bytes:
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
