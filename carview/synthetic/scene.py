"""One car in its surroundings, and what each picture of it truly shows."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from carview.detection.boxes import Box
from carview.synthetic.camera import Camera
from carview.synthetic.cars import Car
from carview.synthetic.ground import Ground
from carview.synthetic.people import Person
from carview.synthetic.renderer import SCENERY, SKY, Owned, Renderer
from carview.synthetic.scenery import scenery
from carview.synthetic.sky import weather
from carview.synthetic.surfaces import Array, Surface
from carview.synthetic.walk import WANDER, Walk

_WALKING_SPEED = 1.3


@dataclass(frozen=True)
class Thing:
    label: Literal["car", "plate", "person", "face"]
    """A face is the whole head, from any side."""
    parts: int = 0
    """How many of the things that are numbered next belong to this one, as plates do to a car."""
    is_main: bool = False
    """The car that is filmed, or one of its plates."""
    text: str | None = None
    corners: Array | None = None
    """A plate's, clockwise from its top left."""


class Sighting(NamedTuple):
    thing: int
    """The same in every picture of a scene."""
    label: str
    is_main: bool
    box: Box
    """Round the part that shows."""
    pixels: float
    """The area that shows."""
    text: str | None
    corners: Array | None
    """Of the whole plate, even where it is hidden or leaves the picture."""


class Shot(NamedTuple):
    picture: Array
    sightings: list[Sighting]


class Scene:
    """All that a seed stands for. The main car is at the origin."""

    def __init__(self, seed: int, clearing: float = 0) -> None:
        """`clearing` keeps all else this far from the main car, for cameras that stand further out than the walk."""
        # A stream for each part, so that a change to one leaves the others as they were.
        main, path, others, setting, passer_by = np.random.default_rng(seed).spawn(5)
        self.car = Car.random(main, density=320)
        self.walk = Walk.random(path, self.car.shape.size.length)
        # The passer-by circles outside the walk and the other cars stand further out, so that nothing collides.
        self._footpath = max(*self.walk.radii, clearing) + WANDER + 0.6
        cars = [self.car, *_parked_cars(others, self._footpath + 0.5)]
        self._person, self._person_start = Person.random(passer_by), passer_by.uniform(0, 2 * math.pi)

        ground = Ground.random(setting)
        daylight, dome = weather(setting, ground.colour)
        objects = list(scenery(setting, self._footpath + 6.5))
        yard = ground.surfaces(daylight, [*(car.surfaces for car in cars), *objects])
        self._things = [Thing("person", parts=1), Thing("face")]
        still: list[Owned] = []
        for car in cars:
            still += self._add(Thing("car", parts=len(car.plates), is_main=car is self.car), car.surfaces)
            for plate in car.plates:
                corners = plate.points.reshape(-1, 3)[[0, 5, 2, 1]]
                still += self._add(
                    Thing("plate", is_main=car is self.car, text=car.plate_text, corners=corners), [plate]
                )
        still += [(SCENERY, part) for parts in (*objects, yard) for part in parts]
        self._renderer = Renderer([*still, (SKY, dome)], daylight, [part.texture for _, part in self._passer_by(0)])

    def shoot(self, camera: Camera, time: float = 0) -> Shot:
        picture, owners = self._renderer.render(camera, self._passer_by(time))
        scale = np.divide(camera.size, owners.shape[::-1])
        windows, sightings = ndimage.find_objects(owners, len(self._things)), []
        for number, thing in enumerate(self._things, start=1):
            shown = {part: window for part in range(number, number + thing.parts + 1) if (window := windows[part - 1])}
            if not shown:
                continue
            ends = np.array([[(across.start, down.start), (across.stop, down.stop)] for down, across in shown.values()])
            box = Box(*(ends[:, 0].min(axis=0) * scale).tolist(), *(ends[:, 1].max(axis=0) * scale).tolist())
            pixels = sum(np.count_nonzero(owners[window] == part) for part, window in shown.items()) * scale.prod()
            corners = None if thing.corners is None else camera.to_pixels(camera.to_view(thing.corners))
            sightings.append(Sighting(number, thing.label, thing.is_main, box, float(pixels), thing.text, corners))
        return Shot(picture, sightings)

    def _add(self, thing: Thing, surfaces: list[Surface]) -> list[Owned]:
        self._things.append(thing)
        return [(len(self._things), surface) for surface in surfaces]

    def _passer_by(self, time: float) -> list[Owned]:
        walked = _WALKING_SPEED * time
        bearing = self._person_start + walked / self._footpath
        x, y = self._footpath * math.cos(bearing), self._footpath * math.sin(bearing)
        head, body = self._person.posed(x, y, math.degrees(bearing) + 90, walked)
        return [*((1, part) for part in body), (2, head)]


def _parked_cars(chance: np.random.Generator, clear_radius: float) -> list[Car]:
    cars = []
    for bay in chance.choice(9, chance.integers(3, 7), replace=False):
        car, bearing = Car.random(chance, density=110), math.radians(40 * bay + chance.uniform(-2, 2))
        distance = clear_radius + car.shape.size.length / 2 + chance.uniform(0.4, 1)
        heading = math.degrees(bearing) + chance.choice([0, 180]) + chance.uniform(-50, 50)
        cars.append(car.parked(distance * math.cos(bearing), distance * math.sin(bearing), heading))
    return cars
