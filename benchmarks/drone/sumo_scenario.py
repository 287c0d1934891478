"""A seeded road with its drivers, as SUMO's input files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

import numpy as np

from carview.synthetic.flight.carriageway import SIZES
from carview.synthetic.flight.line import BEND_PERIOD, Line
from carview.synthetic.surfaces import Array

Element = ElementTree.Element

WARM_UP_SECONDS = 120
# Each is one direction of travel, with an edge into the centre node and an edge out of it.
WAYS = ("east", "west", "north", "south")
_MAIN = WAYS[:2]
_KINDS = ("junction", "crossing", "highway")
_LENGTH, _SIDE_ROAD = 1000, 150
_DRIVER_CLASSES = ["car"] * 90 + ["truck"] * 7 + ["bus"] * 3


@dataclass(frozen=True)
class Scenario:
    seed: int
    kind: str
    """A `junction` or a pedestrian `crossing` with lights, or a `highway` on which a vehicle breaks down."""
    road: Line
    lanes: int
    lane_width: float
    median_strip: float
    speed_limit: float

    @classmethod
    def random(cls, seed: int) -> Self:
        chance, kind = np.random.default_rng([seed, 0]), _KINDS[seed % len(_KINDS)]
        curvature = chance.choice([0, 1, -1]) / chance.uniform(*((350, 800) if kind == "highway" else (180, 500)))
        lanes = int(chance.choice([2, 3, 3, 4, 4]))
        ranges = ((3.5, 1.5, 22), (3.75, 4, 31)) if kind == "highway" else ((3.1, 0.4, 13), (3.6, 2.5, 19))
        # SUMO crosses a junction in a straight line, so there the road is between two bends.
        skipped = BEND_PERIOD // 2 if kind == "junction" else 0
        road = Line(Line.winding(_LENGTH + skipped, curvature).points[skipped:])
        return cls(seed, kind, road, lanes, *np.round(chance.uniform(*ranges), 2).tolist())

    @property
    def ways(self) -> tuple[str, ...]:
        return WAYS if self.kind == "junction" else _MAIN

    def lanes_of(self, way: str) -> int:
        return self.lanes if way in _MAIN else 2

    def write(self, folder: Path, end: float) -> None:
        """`nodes.xml`, `edges.xml`, `lights.xml` and `routes.xml`, with traffic until the second `end`."""
        chance = np.random.default_rng([self.seed, 1])
        middle = self.road.at(_LENGTH / 2)
        side_road = Line(middle + np.linspace(-1, 1, 3)[:, None] * (chance.uniform(-0.2, 0.2), 1) * _SIDE_ROAD)
        lines = [Line(line.points[::order]) for line in (self.road, side_road) for order in (1, -1)]
        paths = dict(zip(self.ways, lines, strict=False))
        control = "priority" if self.kind == "highway" else "traffic_light"
        nodes = [_node("centre", middle, control)]
        nodes += [_node(f"{way}_end", line.points[-1], "dead_end") for way, line in paths.items()]
        _write(folder / "nodes.xml", nodes)
        _write(folder / "edges.xml", [edge for way, line in paths.items() for edge in self._edges(way, line)])
        _write(folder / "lights.xml", [self._crossing_lights(chance)] if self.kind == "crossing" else [])
        _write(folder / "routes.xml", [*_drivers(chance), *self._trips(chance, end)])

    def _edges(self, way: str, line: Line) -> Iterator[Element]:
        origin = WAYS[WAYS.index(way) ^ 1]
        for half, (name, start, end) in enumerate((("in", f"{origin}_end", "centre"), ("out", "centre", f"{way}_end"))):
            points = line.at((np.linspace(0, 1, 251) + half) * line.length / 2, -self.median_strip / 2)
            shape = " ".join(f"{x:.4f},{y:.4f}" for x, y in points)
            ends = {"id": f"{way}_{name}", "from": start, "to": end, "shape": shape, "priority": int(way in _MAIN)}
            yield _element("edge", **ends, numLanes=self.lanes_of(way), width=self.lane_width, speed=self.speed_limit)

    def _crossing_lights(self, chance: np.random.Generator) -> Element:
        """Red from about when the recording starts. A junction keeps the plan that netconvert gives it."""
        seconds = {"r": int(chance.integers(13, 20)), "G": int(chance.integers(30, 40)), "y": 4}
        offset = (WARM_UP_SECONDS + chance.integers(-10, 15)) % sum(seconds.values())
        plan = _element("tlLogic", id="centre", type="static", programID=0, offset=offset)
        plan.extend([_element("phase", duration=time, state=light * 2 * self.lanes) for light, time in seconds.items()])
        return plan

    def _trips(self, chance: np.random.Generator, end: float) -> Iterator[Element]:
        hourly = {"junction": (550, 750), "crossing": (850, 1150), "highway": (1350, 1750)}[self.kind]
        departures = []
        for way in self.ways:
            count = chance.uniform(*hourly) * (self.lanes if way in _MAIN else 0.7) * end / 3600
            departures += [(time, way) for time in chance.uniform(0, end, round(count))]
        is_highway = self.kind == "highway"
        breakdowns = {str(chance.choice(_MAIN)): WARM_UP_SECONDS - chance.uniform(35, 60)} if is_highway else {}
        for number, (time, way) in enumerate(sorted(departures)):
            turns = [other for other in self.ways if WAYS.index(other) // 2 != WAYS.index(way) // 2]
            is_turning = bool(turns) and chance.random() < (0.25 if way in _MAIN else 0.6)
            trip = {"id": number, "type": chance.integers(len(_DRIVER_CLASSES)), "depart": f"{time:.1f}"}
            route = {"from": f"{way}_in", "to": f"{chance.choice(turns) if is_turning else way}_out"}
            element = _element("trip", **trip, **route, departLane="free", departSpeed="max", arrivalLane="random")
            if way in breakdowns and time > breakdowns[way]:
                del breakdowns[way]
                lane, place = f"{way}_in_{chance.integers(self.lanes)}", _LENGTH / 2 - chance.uniform(5, 40)
                element.append(_element("stop", lane=lane, endPos=place, duration=chance.uniform(50, 90)))
            yield element


def _drivers(chance: np.random.Generator) -> Iterator[Element]:
    for number, kind in enumerate(_DRIVER_CLASSES):
        length, width = SIZES[kind] * chance.normal(1, (0.15 if kind == "truck" else 0.07, 0.035))
        habits = {
            "id": number,
            "vClass": "passenger" if kind == "car" else kind,
            "length": length,
            "width": width,
            "speedFactor": f"normc({1.05 if kind == 'car' else 0.85},0.17,0.6,1.5)",
            "tau": chance.uniform(0.9, 1.4),
            "minGap": chance.uniform(1.4, 3),
            "sigma": chance.uniform(0.2, 0.5),
            "latAlignment": f"{chance.uniform(-0.35, 0.35):.2f}",
            "lcSigma": chance.uniform(0, 0.15),
            "minGapLat": 0.35,
            "maxSpeedLat": chance.uniform(0.8, 1.5),
            "lcAccelLat": chance.uniform(0.6, 1.4),
            # SUMO's vehicles otherwise slide sideways while they stand.
            "lcMaxSpeedLatStanding": 0,
            "lcMaxSpeedLatFactor": 0.35,
            "lcSpeedGain": chance.uniform(2, 10),
            "lcKeepRight": chance.uniform(0.5, 4),
            "lcAssertive": chance.uniform(1.2, 2.5),
        }
        yield _element("vType", **habits)


def _node(name: str, place: Array, control: str) -> Element:
    return _element("node", id=name, x=place[0], y=place[1], type=control)


def _element(tag: str, **attributes: object) -> Element:
    return Element(tag, {name: str(value) for name, value in attributes.items()})


def _write(path: Path, elements: list[Element]) -> None:
    root = Element(path.stem)
    root.extend(elements)
    ElementTree.ElementTree(root).write(path)
