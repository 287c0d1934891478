"""Real trajectories from NGSIM's US-101, and flights over them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares

from benchmarks.drone.filming import film_once
from carview.errors import CarviewError
from carview.synthetic.flight.carriageway import steering
from carview.synthetic.flight.drone import Drone, View
from carview.synthetic.flight.film import film_flight
from carview.synthetic.flight.line import Line
from carview.synthetic.flight.traffic import Lane, Traffic
from carview.synthetic.surfaces import Array

TRAJECTORIES = Path(__file__).parents[3] / "shared/data/drone/trajectories/us101-scenes.csv"
SIZE, RATE = (1920, 1080), 30
# The data names no classes.
_LONGEST_CAR = 6.5
# Metres of road beyond the trajectories, and of picture beyond a vehicle's centre.
_RUN_OUT, _VIEW_MARGIN = 300, 9
_SLOWEST_FLIGHT = 5
_SMOOTHING_ROWS = 3
_KNOT_SPACING = 25


def ngsim_scenes() -> dict[str, Traffic]:
    """Positions, speeds and lanes are the data's own. Headings, classes and the painted lanes are estimates."""
    if not TRAJECTORIES.exists():
        raise CarviewError(f"{TRAJECTORIES} is missing. The real data in ../shared is not part of the repository.")
    scenes = pl.read_csv(TRAJECTORIES).sort("scene", "vehicle", "time").group_by("scene", maintain_order=True)
    return {name: _scene(rows) for (name,), rows in scenes}


def lane_crossings(traffic: Traffic) -> pl.DataFrame:
    """`vehicle, crossed_at, from_lane, to_lane, change` each time a lane id changes. `change` is null if incomplete."""
    rows = traffic.vehicles.sort("vehicle", "time").select(
        "vehicle",
        crossed_at=pl.col("time").rolling_mean(2).over("vehicle"),
        from_lane=pl.col("lane").shift().over("vehicle"),
        to_lane="lane",
        change=pl.when((pl.col("time") - pl.col("crossed_at")).is_between(0, pl.col("time").diff())).then("change"),
    )
    return rows.filter(pl.col("from_lane") != pl.col("to_lane"))


def film_ngsim(folder: Path) -> list[Path]:
    """Write `<scene>.mp4` and `<scene>.truth.parquet` for each scene unless they exist, and give the videos' paths."""
    return [
        film_once(folder, name, partial(_film, traffic, seed))
        for seed, (name, traffic) in enumerate(ngsim_scenes().items())
    ]


def _film(traffic: Traffic, seed: int, path: Path) -> pl.DataFrame:
    return film_flight(traffic, path, seed=seed, size=SIZE, rate=RATE, camera=_drone(traffic, seed))


def _drone(traffic: Traffic, seed: int) -> Drone:
    """It flies with the middle of the scene, at the least height that shows every vehicle all the time."""
    steps = traffic.vehicles.sort("time").partition_by("time")
    times, places = np.array([step["time"][0] for step in steps]), [step.select("x", "y").to_numpy() for step in steps]
    reaches = [traffic.road.locate(step)[0] for step in places]
    middles = np.array([(along.min() + along.max()) / 2 for along in reaches])
    speed = max(_SLOWEST_FLIGHT, np.polyfit(times, middles, 1)[0])
    start = (middles - speed * times).mean()
    turn = (-1) ** seed * 4 * traffic.seconds
    drone = Drone(across=80, speed=speed, start=start, yaw=-turn / 2, turn=turn, climb=0.02 * traffic.seconds)
    while not all(map(View.shows, drone.views(traffic, times, SIZE, seed), places)):
        drone = replace(drone, across=drone.across + 4)
    return replace(drone, across=drone.across + 2 * _VIEW_MARGIN)


def _scene(rows: pl.DataFrame) -> Traffic:
    road, offsets = _road(rows)
    along, left = road.locate(rows.select("x", "y").to_numpy())
    tracks = rows.with_columns(along=along, left=left).partition_by("vehicle")
    kind = pl.when(pl.col("length") > _LONGEST_CAR).then(pl.lit("truck")).otherwise(pl.lit("car"))
    steered = pl.concat(_steered(track, road) for track in tracks).with_columns(kind.alias("class"))
    width = float(np.median(np.diff(offsets)))
    even = offsets.mean() + width * (np.arange(len(offsets)) - (len(offsets) - 1) / 2)
    lanes = tuple(Lane(Line(road.at(road.distances, offset)), width) for offset in even)
    return Traffic.labelled(steered, lanes, road, rows["time"].to_numpy().max())


def _steered(track: pl.DataFrame, road: Line) -> pl.DataFrame:
    """Only the heading and the extent of a sideways move come from smoothed positions."""
    time, along = track["time"].to_numpy(), track["along"].to_numpy()
    sideways = gaussian_filter1d(np.gradient(track["left"].to_numpy(), time), _SMOOTHING_ROWS, mode="nearest")
    left = cumulative_trapezoid(sideways, time, initial=0)
    return track.with_columns(heading=road.heading(along) + steering(sideways, track["speed"].to_numpy()), left=left)


def _road(rows: pl.DataFrame) -> tuple[Line, Array]:
    """The middle of the road, fitted as one shape that all lanes share, and their offsets from it in order."""
    places = rows.select("x", "y").to_numpy()
    travel = rows.select(pl.col("x", "y").diff().over("vehicle").sum()).to_numpy()[0]
    axis = Line(places.mean(axis=0) + np.outer([-1, 1], travel) / np.linalg.norm(travel) * 2 * _RUN_OUT)
    along, left = axis.locate(places)
    knots = np.linspace(along.min(), along.max(), round(np.ptp(along) / _KNOT_SPACING) + 2)
    shapes = np.array([np.interp(along, knots, weights) for weights in np.eye(len(knots))]).T
    is_in_lane = rows.select("lane").to_dummies().to_numpy()
    design = np.hstack([shapes, is_in_lane])
    # A robust loss, so that vehicles that change lanes do not bend the road.
    fit = least_squares(lambda terms: design @ terms - left, np.zeros(design.shape[1]), loss="soft_l1", f_scale=0.3).x
    bends, offsets = fit[: len(knots)], np.sort(fit[len(knots) :])
    stations = np.arange(knots[0] - _RUN_OUT, knots[-1] + _RUN_OUT)
    middle = gaussian_filter1d(np.interp(stations, knots, bends), _KNOT_SPACING / 3) + offsets.mean()
    return Line(axis.at(stations, middle)), offsets - offsets.mean()
