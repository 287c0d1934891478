"""A flat land without end, with the road in it. Any square of it can be painted alone, and squares fit together."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np
from scipy.spatial import KDTree

from carview.synthetic.canvas import Canvas, Colour, circle, pick, shaded
from carview.synthetic.flight.line import towards
from carview.synthetic.flight.markings import strokes
from carview.synthetic.flight.traffic import Lane
from carview.synthetic.surfaces import Array

Shape = tuple[Array, Colour]

_FIELDS = [(88, 116, 58), (112, 128, 66), (70, 98, 52), (150, 140, 92), (126, 104, 78), (140, 138, 130)]
_ASPHALTS = [(70, 71, 75), (92, 92, 96), (112, 111, 110), (142, 139, 133)]
_ROOFS = [(160, 84, 62), (96, 98, 104), (178, 178, 174), (120, 78, 62), (70, 96, 130)]
_LEAVES = [(48, 80, 40), (66, 96, 44), (40, 66, 42), (104, 108, 50)]
_PLOT = 48
# How far the things on a plot may reach over its border.
_OVERHANG = 22
# Each grain repeats after its own distance, so that their sum never does.
_MOTTLE = {13.0: 0.045, 3.1: 0.035, 0.83: 0.03, 0.29: 0.035, 0.13: 0.03}
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


class Landscape:
    def __init__(self, lanes: Sequence[Lane], seed: int) -> None:
        chance = np.random.default_rng(seed)
        self.shadow: Array = towards(chance.uniform(0, 2 * np.pi)) * chance.uniform(0.25, 0.9)
        """Where the shadow of a point one metre up falls."""
        self.shade = chance.uniform(0.25, 0.6)
        """The share of the light that a shadow takes."""
        self.light: Array = chance.uniform(0.82, 1.12) * (1 + chance.uniform(-0.06, 0.06) * np.array([1, 0, -1]))
        self._seed, self._grass, self._built_up = seed, pick(chance, _FIELDS[:4]), chance.uniform(0.1, 0.9)
        self._field_heading = chance.uniform(0, np.pi)
        centres = [lane.centre.at(lane.centre.stations(2)) for lane in lanes]
        self._lane_centres = KDTree(np.vstack([np.empty((0, 2)), *centres]))
        self._road = list(_road(lanes, chance))
        self._road_bounds = _bounds(self._road)
        self._plots: dict[tuple[int, int], tuple[list[Shape], Array]] = {}

    def paint(self, corner: Array, side: float, density: float) -> Array:
        """The square north-east of `corner`, at `density` texels to a metre."""
        canvas = Canvas((side, side), density, self._lit(self._grass), (corner[0], corner[1]))
        first, last = ((corner - _OVERHANG) // _PLOT).astype(int), ((corner + side + _OVERHANG) // _PLOT).astype(int)
        places = list(product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)))
        # The next square is mostly a neighbour, which shares some of these plots.
        self._plots = {place: self._plots.get(place) or self._plot(*place) for place in places}
        for shapes, _ in self._plots.values():
            canvas.fill(shapes[0][0], self._lit(shapes[0][1]))
        layers = [(self._road, self._road_bounds), *((shapes[1:], at[1:]) for shapes, at in self._plots.values())]
        for shapes, bounds in layers:
            for index in np.flatnonzero(((bounds[:, 0] < corner + side) & (bounds[:, 1] > corner)).all(axis=1)):
                canvas.fill(shapes[index][0], self._lit(shapes[index][1]))
        canvas.brighten(1 + canvas.noise(self._seed, _MOTTLE))
        return canvas.pixels

    def _lit(self, colour: Colour) -> Colour:
        return [*(self.light * colour[:3]).tolist(), 0]

    def _plot(self, column: int, row: int) -> tuple[list[Shape], Array]:
        """A field and then what stands on it, clear of the road."""
        chance = np.random.default_rng([self._seed, column % 2**32, row % 2**32])
        corner, ground = np.array([column, row]) * _PLOT, pick(chance, _FIELDS)
        heading = self._field_heading + chance.normal(0, 0.1)
        shapes = [(_rectangle(corner + _PLOT / 2, chance.uniform(0.9, 1.25, 2) * _PLOT, heading), ground)]
        for place in self._clear_places(chance, corner, 70, 6):
            tuft = circle(chance.uniform(0.2, 0.9))[::6] * chance.uniform(0.6, 1.4, (8, 1))
            shapes.append((place + tuft, shaded(ground, chance.uniform(0.65, 1.25))))
        for place in self._clear_places(chance, corner, chance.binomial(4, self._built_up), 17):
            shapes += self._house(chance, place, heading)
        for place in self._clear_places(chance, corner, chance.integers(3, 16), 9):
            shapes += self._tree(chance, place, ground)
        return shapes, _bounds(shapes)

    def _clear_places(self, chance: np.random.Generator, corner: Array, tries: int | np.integer, clear: float) -> Array:
        places = corner + chance.uniform(0, _PLOT, (tries, 2))
        kept: Array = places[self._lane_centres.query(places, distance_upper_bound=clear)[0] > clear]
        return kept

    def _house(self, chance: np.random.Generator, place: Array, heading: float) -> Iterator[Shape]:
        size, roof = chance.uniform((8, 6), (17, 10)), pick(chance, _ROOFS)
        yield _rectangle(place, size + 3, heading), (yard := pick(chance, _ASPHALTS[2:]))
        yield _rectangle(place + self.shadow * 2.5, size, heading), shaded(yard, 1 - self.shade)
        for slope in towards([heading + np.pi / 2, heading - np.pi / 2]):
            half = _rectangle(place + slope * size[1] / 4, size * (1, 0.5), heading)
            yield half, shaded(roof, 1 - 0.25 * slope @ self.shadow)
        for spot in chance.uniform(-2, 2, (3, 2)):
            yield _rectangle(place + spot, chance.uniform(0.5, 1.3, 2), heading), pick(chance, _ROOFS)

    def _tree(self, chance: np.random.Generator, place: Array, ground: Colour) -> Iterator[Shape]:
        radius, leaves = chance.uniform(1.2, 3.8), pick(chance, _LEAVES)
        crown = circle(radius)[::2] * chance.uniform(0.82, 1.1, (24, 1))
        yield place + crown + self.shadow * radius, shaded(ground, 1 - self.shade)
        yield place + crown, leaves
        for clump in chance.uniform(-0.6, 0.6, (9, 2)):
            brightness = chance.uniform(0.75, 1.35) - 0.4 * clump @ self.shadow
            yield place + clump * radius + crown[::2] * chance.uniform(0.2, 0.4), shaded(leaves, brightness)


def _road(lanes: Sequence[Lane], chance: np.random.Generator) -> Iterator[Shape]:
    asphalt, verge = pick(chance, _ASPHALTS), pick(chance, [(150, 146, 136), (128, 118, 92), (100, 120, 66)])
    for colour, extra in ((verge, chance.uniform(4, 7)), (asphalt, chance.uniform(1.2, 3))):
        for lane in lanes:
            for start, end in pairwise(lane.centre.stations(30)):
                yield lane.centre.band(start - 0.2, end + 0.2, 0, lane.width + extra), colour
    for lane in lanes:
        for start in chance.uniform(0, lane.centre.length, int(lane.centre.length / 45)):
            patch = start, start + chance.uniform(1, 12), chance.uniform(-0.5, 0.5), chance.uniform(0.8, 2.8)
            yield lane.centre.band(*patch), shaded(asphalt, chance.uniform(0.84, 1.14))
        count = int(lane.centre.length / 7)
        for place in lane.centre.at(chance.uniform(0, lane.centre.length, count), chance.uniform(-1.6, 1.6, count)):
            stain = circle(chance.uniform(0.08, 0.35))[::6] * chance.uniform(0.5, 1.5, (8, 1))
            yield place + stain, shaded(asphalt, chance.uniform(0.7, 1.2))
    paint, (dash, period) = pick(chance, [(222, 222, 216)]), chance.choice([(3, 12), (6, 18), (3, 9), (2, 6), (6, 15)])
    for outline in strokes(lanes, dash=dash, period=period, width=chance.uniform(0.05, 0.12)):
        yield outline, shaded(paint, chance.uniform(0.88, 1))


def _rectangle(centre: Array, size: Array, heading: float) -> Array:
    corners: Array = centre + (_SQUARE * size) @ towards([heading, heading + np.pi / 2])
    return corners


def _bounds(shapes: Sequence[Shape]) -> Array:
    """(shape, least or greatest, x or y)."""
    return np.array([(outline.min(axis=0), outline.max(axis=0)) for outline, _ in shapes]).reshape(-1, 2, 2)
