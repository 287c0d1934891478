"""Small PNG charts. They hold figures and never pixels of an input."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl


@contextmanager
def _axes(png: io.BytesIO, x_label: str, y_label: str) -> Iterator[Any]:
    # Imported here because most commands draw nothing, and it is slow to load.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 2.8), dpi=90)
    axes = figure.add_axes((0.1, 0.17, 0.87, 0.78), xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    figure.savefig(png, format="png")


def angle_curve(frame_angles: pl.DataFrame, keys: pl.DataFrame) -> bytes:
    with _axes(png := io.BytesIO(), "seconds", "angle (°)") as axes:
        for method, colour in (("path", "C0"), ("interpolation", "C3")):
            if len(frames := frame_angles.filter(method=method)):
                axes.plot(frames["time"], frames["angle"], ".", markersize=2, color=colour, label=f"by {method}")
        axes.plot(keys["time"], keys["angle"], "o", color="C1", label="anchors")
        axes.set(yticks=range(0, 361, 90), xlim=(0, frame_angles["time"][-1]))
        axes.legend()
    return png.getvalue()


def ground_plan(path: pl.DataFrame) -> bytes:
    """The camera's path seen from above, with the car at the cross and each piece starting at the top."""
    with _axes(png := io.BytesIO(), "", "usual distances") as axes:
        for _, piece in path.drop_nulls("piece").group_by("piece", maintain_order=True):
            turn = piece["travelled"].radians()
            axes.plot(piece["distance"] * turn.sin(), piece["distance"] * turn.cos(), "-o", markevery=[0])
        axes.plot(0, 0, "k+")
        axes.set_aspect("equal", "datalim")
    return png.getvalue()


def capture_curves(degrees: pl.DataFrame) -> bytes:
    """Pace and sharpness by degree, over bands where there is no frame or the car is cut off."""
    with _axes(png := io.BytesIO(), "angle (°)", "share of the usual") as axes:
        filmed = degrees.filter(pl.col("frames") > 0)
        usual_pace = float(np.median(filmed["pace"].to_numpy())) or 1
        axes.plot(filmed["degree"], filmed["pace"] / usual_pace, ".", markersize=3, label=f"pace ({usual_pace:.0f}°/s)")
        axes.plot(filmed["degree"], filmed["sharpness"], ".", markersize=3, label="sharpness")
        bands = {"no frame": (degrees["frames"] == 0, -0.2, "grey"), "car cut off": (degrees["is_cut_off"], -0.4, "C3")}
        for label, (marked, bottom, colour) in bands.items():
            tops = bottom + 0.18 * marked.fill_null(False).to_numpy()
            axes.stairs(tops, np.arange(361) - 0.5, baseline=bottom, fill=True, color=colour, label=label)
        axes.set(xticks=range(0, 361, 45), xlim=(-0.5, 360), ylim=(-0.4, 2.8), yticks=[0, 1, 2])
        axes.legend(ncols=4, loc="upper center")
    return png.getvalue()


def angle_histogram(groups: Mapping[str, Sequence[float] | pl.Series]) -> bytes:
    """Pictures in each 5°, stacked by group."""
    with _axes(png := io.BytesIO(), "angle (°)", "pictures per 5°") as axes:
        edges, below = np.arange(0, 361, 5), np.zeros(72)
        for label, angles in groups.items():
            top = below + np.histogram(np.asarray(angles), edges)[0]
            axes.stairs(top, edges, baseline=below, fill=True, label=label)
            below = top
        axes.set(xticks=range(0, 361, 45), xlim=(0, 360), ylim=(0, below.max() * 1.3 or 1))
        if groups:
            axes.legend(ncols=len(groups), loc="upper right")
    return png.getvalue()


def training_curve(history: pl.DataFrame) -> bytes:
    with _axes(png := io.BytesIO(), "epoch", "") as axes:
        axes.plot(history["epoch"], history["validation_error"], label="validation CMAE (°)")
        axes.plot(history["epoch"], history["train_loss"], label="training loss")
        axes.set_ylim(bottom=0)
        axes.legend()
    return png.getvalue()


def detector_curve(history: pl.DataFrame) -> bytes:
    with _axes(png := io.BytesIO(), "epoch", "on validation") as axes:
        for metric in ("mAP50", "mAP50-95"):
            axes.plot(history["epoch"], history[metric], ".-", label=metric)
        axes.set_ylim(0, 1)
        axes.legend()
    return png.getvalue()


def error_curve(predictions: pl.DataFrame) -> bytes:
    by_angle = predictions.group_by(pl.col("angle") // 15 * 15).agg(pl.col("error").mean())
    with _axes(png := io.BytesIO(), "true angle (°)", "CMAE (°)") as axes:
        axes.bar(by_angle["angle"], by_angle["error"], width=14, align="edge")
        axes.set(xticks=range(0, 361, 45), xlim=(0, 360))
    return png.getvalue()
