"""A whole car: body, cabin, wheels, mirrors and plates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from carview.synthetic.canvas import BLACK, Canvas, Colour, pick, plain, shaded
from carview.synthetic.car_paint import PLASTIC, BodyPaint, cabin_texture, paint_colour
from carview.synthetic.car_shape import END_COLUMNS, CarShape
from carview.synthetic.plates import PlateDesign
from carview.synthetic.surfaces import Array, Surface, blob, block, grid_normals, lathe_grid, panel, sheet


@dataclass(frozen=True)
class Car:
    shape: CarShape
    surfaces: list[Surface]
    plates: list[Surface]
    """The front one and the back one."""
    plate_text: str

    @classmethod
    def random(cls, chance: np.random.Generator, density: float) -> Self:
        """Centred on the origin. `density` is in texels to a metre."""
        shape, colour, plate = CarShape.random(chance), paint_colour(chance), PlateDesign.random(chance)
        paint = BodyPaint(shape, colour, chance, density)
        normals = grid_normals(_both_halves(shape.body))
        body = sheet(_both_halves(shape.with_arches(shape.body)), paint.texture, _both_halves(paint.places), normals)
        rings, columns = shape.cabin.shape[:2]
        on_glass = np.dstack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rings)))
        cabin = sheet(_both_halves(shape.cabin), cabin_texture(shape, colour, chance, density), _both_halves(on_glass))
        fittings = [*_wheels(shape, chance), *_fittings(shape, colour, chance)]
        return cls(shape, [body, cabin, *fittings], _plates(shape, plate, chance), plate.text)

    def parked(self, x: float, y: float, heading: float) -> Self:
        surfaces, plates = (
            [part.moved((x, y, 0), turn=heading) for part in parts] for parts in (self.surfaces, self.plates)
        )
        return type(self)(self.shape, surfaces, plates, self.plate_text)


def _both_halves(left: Array) -> Array:
    """A grid from the top down and all the way round, from a left half of points or of places on a texture."""
    right = left[:, :0:-1] * ((1, -1, 1) if left.shape[-1] == 3 else 1)
    return np.hstack([right, left])[::-1]


def _wheels(shape: CarShape, chance: np.random.Generator) -> list[Surface]:
    radius, rim = shape.size.wheel_radius, chance.uniform(0.62, 0.76)
    face = Canvas((2, 2), 128, (30, 30, 32, 0), origin=(-1, -1))
    metal = pick(chance, [(205, 207, 212)] * 3 + [(120, 122, 128), (48, 48, 52)])
    for share, colour in (
        (rim + 0.12, (40, 40, 42, 0)),
        (rim, metal),
        (rim - 0.05, BLACK),
        (rim * 0.62, (62, 60, 60, 0)),
    ):
        face.disc(0, 0, share, colour)
    spokes, fork = int(chance.choice([5, 5, 5, 6, 7, 10, 14])), chance.choice([0, 0.14])
    width = chance.uniform(0.45, 1.0) / spokes * (0.45 if fork else 1)
    for turn in np.linspace(0, 2 * np.pi, spokes, endpoint=False):
        for tip in (turn - fork, turn + fork):
            face.line([(0, 0), ((rim - width / 2) * np.cos(tip), (rim - width / 2) * np.sin(tip))], metal, width)
    face.disc(0, 0, 0.19, metal)
    face.disc(0, 0, 0.08, shaded(metal, 0.45))

    shares = np.array([0.001, 0.2, rim - 0.06, rim, rim + 0.1, 0.93, 1, 1, 0.9, 0.001])
    depths = np.array([-0.015, -0.012, -0.025, -0.005, 0, -0.008, -0.04, -0.19, -0.22, -0.22])
    grid = lathe_grid(shares * radius, depths, 28)
    # The inner side shows tyre all over.
    places = face.places(lathe_grid(np.where(depths < -0.1, 0.95, shares), depths, 28)[..., :2])
    wheel, track = sheet(grid, face.pixels, places), shape.size.width / 2 - 0.012
    steering = chance.choice([0, 0, 1]) * chance.uniform(-20, 20)
    return [
        wheel.moved(turn=chance.uniform(0, 360)).moved((axle, side * track, radius), tilt=90, turn=90 * side + steer)
        for axle, steer in zip(shape.axles, (steering, 0), strict=True)
        for side in (1, -1)
    ]


def _fittings(shape: CarShape, colour: Colour, chance: np.random.Generator) -> list[Surface]:
    size, dark = shape.size, plain(BLACK)
    # Without it, the wheel arches would let the daylight through.
    chassis = block((size.length - 0.75, size.width - 0.46, 2 * size.wheel_radius + 0.06 - size.clearance), dark)
    parts = [part.moved((0, 0, size.clearance - 0.02)) for part in chassis]
    mirror = blob((0.055, 0.105, 0.062), plain(colour if chance.random() < 0.7 else PLASTIC), squareness=2.6)
    x, y, z = shape.cabin[1, END_COLUMNS + 1]
    for side in (1, -1):
        parts.append(mirror.moved((x, side * (y + 0.14), z + 0.03), turn=12 * side))
        parts.append(blob((0.03, 0.08, 0.02), dark, steps=6).moved((x + 0.01, side * (y + 0.04), z - 0.025)))
    roof_front, roof_back = shape.along(size.cabin[1]), shape.along(size.cabin[2])
    if shape.style in ("estate", "suv", "people carrier") and chance.random() < 0.6:
        rail, edge = (
            blob((0.42 * (roof_front - roof_back), 0.02, 0.03), plain(PLASTIC), squareness=4),
            shape.cabin[-5, 40],
        )
        parts += [rail.moved((0.5 * (roof_front + roof_back), side * edge[1], edge[2]), tilt=-0.8) for side in (1, -1)]
    if size.cabin[3] > 0.95:
        x, _, z = shape.cabin[8, -1]
        parts.append(blob((0.16, size.width / 2 - 0.36, 0.025), plain(colour), squareness=4).moved((x + 0.04, 0, z)))
    return parts


def _plates(shape: CarShape, design: PlateDesign, chance: np.random.Generator) -> list[Surface]:
    width, height = design.size
    plate = panel((0, -width / 2, height / 2), (0, width, 0), (0, 0, -height), design.texture)
    plates = []
    for end, rise, turn in ((0, chance.uniform(0.3, 0.45), 0), (-1, chance.choice([0.33, 0.6, 0.66]), 180)):
        x, _, z = shape.body[:13, end].T
        middle = z[0] + rise * (z[-1] - z[0])
        # Clear of the panel all the way up, so that no part of the plate sinks into it.
        reach = np.interp(middle + np.linspace(-height, height, 9) / 2, z, np.abs(x)).max() + 0.008
        plates.append(plate.moved((np.sign(x[0]) * reach, 0, middle), turn=turn))
    return plates
