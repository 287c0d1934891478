"""Traffic from SUMO's sublane model, and flights over it. It needs the `eclipse-sumo` package."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from benchmarks.drone.filming import film_once
from benchmarks.drone.sumo_scenario import WARM_UP_SECONDS, Scenario
from carview.errors import CarviewError
from carview.synthetic.flight.carriageway import STEPS_A_SECOND, rate_of
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.film import film_flight
from carview.synthetic.flight.line import Line
from carview.synthetic.flight.traffic import Lane, Traffic

# Seconds recorded before and after, which settle the states at the two ends.
_MARGIN = 8
_LANE_NUMBERS_A_WAY = 10
# Lane changes are the rare class: of a few flights, the first that sees this many is filmed, or else the best.
_DRONES_TRIED, _CHANGES_A_SECOND = 12, 0.5
_NETCONVERT = """--node-files nodes.xml --edge-files edges.xml --tllogic-files lights.xml --output-file net.xml
    --offset.disable-normalization --no-turnarounds --junctions.internal-link-detail 25 --tls.cycle.time 60"""
_SUMO = """--net-file net.xml --route-files routes.xml --xml-validation.net never --xml-validation.routes never
    --lateral-resolution 0.4 --step-method.ballistic --time-to-teleport -1 --collision.action warn --no-step-log
    --fcd-output fcd.csv --fcd-output.attributes id,type,x,y,angle,lane,pos,posLat --output.column-header plain"""


def sumo_traffic(seed: int, seconds: float) -> Traffic:
    """Lanes count from 0 at the kerb. Those of the oncoming side count from 10, and a side road's from 20 and 30."""
    scenario, end = Scenario.random(seed), WARM_UP_SECONDS + seconds + _MARGIN
    with tempfile.TemporaryDirectory() as name:
        scenario.write(folder := Path(name), end)
        _run("netconvert", _NETCONVERT, folder)
        timing = f"--step-length {1 / STEPS_A_SECOND} --device.fcd.begin {WARM_UP_SECONDS - _MARGIN} --end {end}"
        _run("sumo", f"{_SUMO} {timing} --seed {seed}", folder)
        network, routes = (ElementTree.parse(folder / file).getroot() for file in ("net.xml", "routes.xml"))
        records = pl.read_csv(folder / "fcd.csv", separator=";").drop_nulls("id")
    shapes = {lane.attrib["id"]: _points(lane.attrib["shape"]) for lane in network.iter("lane")}
    through = {
        (way, index): Line(np.array([*shapes[f"{way}_in_{index}"][:-1], *shapes[f"{way}_out_{index}"][1:]]))
        for way in scenario.ways
        for index in range(scenario.lanes_of(way))
    }
    places = _straight_lanes(network, through)
    turns = [Line(np.array(points)) for name, points in shapes.items() if name not in set(places["sumo_lane"])]
    lanes = (
        *(Lane(line, scenario.lane_width) for line in through.values()),
        *(Lane(line, scenario.lane_width + 1, is_marked=False) for line in turns),
    )
    rows = _bumpers(records, routes).join(places, on="sumo_lane", how="left")
    rows = pl.concat(
        _on_lanes(part, scenario, through.get((way, 0))) for (way,), part in rows.group_by("way", maintain_order=True)
    )
    return Traffic.labelled(_centres(rows), lanes, scenario.road, seconds)


def film_sumo(
    seed: int, folder: Path, seconds: float = 40, size: tuple[int, int] = (1280, 720), rate: float = 15
) -> Path:
    """Write `sumo-<seed>.mp4` and `sumo-<seed>.truth.parquet` unless they exist, and give the video's path."""

    def film(path: Path) -> pl.DataFrame:
        traffic, chance = sumo_traffic(seed, seconds), np.random.default_rng([seed, 2])
        drones = [_random_drone(chance, traffic, seconds) for _ in range(_DRONES_TRIED)]
        enough = _CHANGES_A_SECOND * seconds
        drone = max(drones, key=lambda drone: min(enough, _changes_in_view(traffic, drone, size)))
        return film_flight(traffic, path, seed=seed, size=size, rate=rate, camera=drone)

    return film_once(folder, f"sumo-{seed}", film)


def _random_drone(chance: np.random.Generator, traffic: Traffic, seconds: float) -> Drone:
    """It passes the lights or the breakdown, and its view stays 110 to 150 m across."""
    across, sense = chance.uniform(110, 130), chance.choice([-1, 1], 2)
    speed, turn = sense * chance.uniform((3, 20), (7, 70))
    return Drone(
        across=across,
        speed=speed,
        start=traffic.road.length / 2 - speed * seconds * chance.uniform(0.1, 0.9),
        yaw=chance.choice([0, 180]) - turn * chance.uniform(0.3, 0.7),
        turn=turn,
        climb=chance.uniform(0.08, 150 / across - 1),
    )


def _changes_in_view(traffic: Traffic, drone: Drone, size: tuple[int, int]) -> int:
    views = drone.views(traffic, np.arange(traffic.seconds + 1), size, seed=0)
    crossings = traffic.vehicles.filter(pl.col("time") >= pl.col("crossed_at")).unique("change", keep="first")
    return sum(
        views[round(time)].shows(np.array([(x, y)])) for time, x, y in crossings.select("time", "x", "y").iter_rows()
    )


def _run(program: str, arguments: str, folder: Path) -> None:
    if not (path := Path(sysconfig.get_path("scripts"), program)).exists():
        raise CarviewError(f"{path} is missing. Install SUMO with `pip install eclipse-sumo`.")
    # With validation on, SUMO may fetch its XML schemas from the web.
    command = [str(path), *arguments.split(), "--xml-validation", "never", "--precision", "4"]
    if (result := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
        raise CarviewError(f"{program} failed: {result.stderr[-2000:]}")


def _points(shape: str) -> list[list[float]]:
    return [[float(value) for value in point.split(",")] for point in shape.split()]


def _straight_lanes(network: ElementTree.Element, through: dict[tuple[str, int], Line]) -> pl.DataFrame:
    """Each `sumo_lane` that is no part of a turn, and how a position on it maps to one along its way's kerb lane."""
    named = {f"{way}_{half}_{index}": (way, index) for way, index in through for half in ("in", "out")}
    for link in (element.attrib for element in network.iter("connection")):
        if "via" in link and link["from"].replace("_in", "_out") == link["to"]:
            named[link["via"]] = link["from"].removesuffix("_in"), int(link["fromLane"])
    rows = []
    for lane in (element.attrib for element in network.iter("lane") if element.attrib["id"] in named):
        way, index = named[lane["id"]]
        start, end = through[way, 0].locate(np.array(_points(lane["shape"]))[[0, -1]])[0]
        rows.append((lane["id"], way, index, start, (end - start) / float(lane["length"])))
    return pl.DataFrame(rows, ["sumo_lane", "way", "index", "start", "scale"], orient="row")


def _bumpers(records: pl.DataFrame, routes: ElementTree.Element) -> pl.DataFrame:
    """SUMO gives the middle of the front bumper, and degrees clockwise from north."""
    builds = pl.DataFrame([kind.attrib for kind in routes.iter("vType")]).select(
        pl.col("id").cast(pl.Int64).alias("type"),
        pl.col("vClass").replace("passenger", "car").alias("class"),
        pl.col("length", "width").cast(pl.Float64),
    )
    rows = records.join(builds, on="type").rename({"id": "vehicle", "lane": "sumo_lane"})
    return rows.with_columns(time=(pl.col("time") - WARM_UP_SECONDS).round(3), heading=(90 - pl.col("angle")).radians())


def _on_lanes(rows: pl.DataFrame, scenario: Scenario, kerb_lane: Line | None) -> pl.DataFrame:
    """For the rows on one way: the bumper's `x, y`, and the `left` and `lane` of the centre, which follows it."""
    if kerb_lane is None:
        return rows.with_columns(left=pl.lit(0.0), lane=pl.lit(None, pl.Int64))
    way, width = rows["way"][0], scenario.lane_width
    along, across = rows["start"] + rows["pos"] * rows["scale"], rows["index"] * width + rows["posLat"]
    # On a bend SUMO's own x and y jump by up to 2 m as a vehicle takes its position along to a lane of another length.
    x, y = kerb_lane.at(along, across).T
    steering = rows["heading"] - pl.Series(kerb_lane.heading(along - rows["length"] / 2))
    left = across - rows["length"] / 2 * steering.sin()
    index = (left / width).round().clip(0, scenario.lanes_of(way) - 1).cast(pl.Int64)
    return rows.with_columns(x=x, y=y, left=left, lane=index + _LANE_NUMBERS_A_WAY * scenario.ways.index(way))


def _centres(bumpers: pl.DataFrame) -> pl.DataFrame:
    heading, half = pl.col("heading"), pl.col("length") / 2
    travelled = (pl.col("speed") / STEPS_A_SECOND).cum_sum()
    since_turn = (travelled - pl.when(pl.col("lane").is_null()).then(travelled).forward_fill()).over("vehicle")
    return (
        bumpers.sort("vehicle", "time")
        .filter(pl.len().over("vehicle") > 1)
        .with_columns(x=pl.col("x") - half * heading.cos(), y=pl.col("y") - half * heading.sin())
        # SUMO's own speed leaves out sideways motion, and is the same on the inside and the outside of a bend.
        .with_columns(speed=(rate_of("x") ** 2 + rate_of("y") ** 2).sqrt())
        # A turn lasts until the vehicle's tail is through it.
        .with_columns(lane=pl.when((since_turn > pl.col("length")).fill_null(True)).then("lane"))
    )
