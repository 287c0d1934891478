"""The numbers behind the report's charts, from a table of predictions."""

import math
from typing import Any

import numpy as np
import polars as pl

from carview.angles import VIEWS, view_index

SECTOR = 15
_MOST_VEHICLES = 20
_CALIBRATION_GROUPS = 5


def polar_errors(own: pl.DataFrame, rival: pl.DataFrame | None) -> dict[str, Any]:
    """Wedges in a circle of radius 100 with the front at the top, and the error that its rim stands for."""
    by_sector = [_by_sector(table) for table in (own, rival) if table is not None]
    rim = max(1, math.ceil(max(error for sectors in by_sector for _, error, _ in sectors)))

    def wedge(centre: float, error: float, pictures: int) -> dict[str, Any]:
        radius = 100 * error / rim
        start, end = (
            f"{radius * math.sin(turn):.1f},{-radius * math.cos(turn):.1f}"
            for turn in np.radians([centre - SECTOR / 2, centre + SECTOR / 2])
        )
        arc = f"{start} A{radius:.1f},{radius:.1f} 0 0 1 {end}"
        return {"arc": arc, "angle": round(centre), "error": error, "pictures": pictures}

    own_wedges, *rival_wedges = ([wedge(*sector) for sector in sectors] for sectors in by_sector)
    return {"rim": rim, "own": own_wedges, "rival": rival_wedges[0] if rival_wedges else []}


def _by_sector(predictions: pl.DataFrame) -> list[tuple[Any, ...]]:
    centre = (pl.col("angle") + SECTOR / 2) % 360 // SECTOR * SECTOR
    return predictions.group_by(centre).agg(pl.col("error").mean(), pl.len()).sort("angle").rows()


def worst_vehicles(predictions: pl.DataFrame) -> list[dict[str, Any]]:
    """Photos without an id go by their file's name."""
    by_vehicle = predictions.group_by("vehicle").agg(pl.col("error").mean(), pl.col("image").first(), pictures=pl.len())
    name = pl.when(pl.col("pictures") == 1).then(pl.coalesce("image", "vehicle")).otherwise("vehicle")
    return by_vehicle.with_columns(vehicle=name).sort("error", "vehicle", descending=True)[:_MOST_VEHICLES].to_dicts()


def confusion(predictions: pl.DataFrame) -> list[list[int]]:
    """Counts by true view, then by predicted view."""
    counts = np.zeros((len(VIEWS), len(VIEWS)), int)
    np.add.at(counts, tuple(view_index(predictions[name].to_numpy()).astype(int) for name in ("angle", "predicted")), 1)
    rows: list[list[int]] = counts.tolist()
    return rows


def calibration(predictions: pl.DataFrame) -> list[dict[str, Any]]:
    """In groups of equal size from the narrowest intervals to the widest: how often they hold the label."""
    group = (pl.col("interval").rank("ordinal") - 1) * _CALIBRATION_GROUPS // pl.len()
    groups = predictions.group_by(group.alias("group")).agg(
        narrowest=pl.col("interval").min(),
        widest=pl.col("interval").max(),
        coverage=(pl.col("error") <= pl.col("interval")).mean(),
    )
    return groups.sort("group").to_dicts()
