"""What is painted on a car's shells: lamps, grilles, doors and windows. Both halves share one texture."""

import cv2
import numpy as np

from carview.synthetic.canvas import BLACK, Canvas, Colour, circle, pick, plain, rounded, shaded
from carview.synthetic.car_shape import CABIN_HEIGHTS, END_COLUMNS, CarShape
from carview.synthetic.surfaces import Array

CHROME: Colour = (200, 203, 208, 200)
PLASTIC: Colour = (36, 37, 40, 25)
_PAINTS = [
    *[(235, 235, 235), (175, 178, 183), (105, 108, 114), (26, 27, 31)] * 2,
    *[(170, 22, 26), (105, 22, 32), (26, 62, 145), (26, 38, 72), (95, 145, 190), (32, 78, 55), (225, 180, 35)],
    *[(205, 95, 25), (180, 165, 135), (85, 62, 45)],
]
_AMBER: Colour = (240, 150, 30, 120)


def paint_colour(chance: np.random.Generator) -> Colour:
    return pick(chance, _PAINTS, gloss=chance.uniform(170, 255))


class BodyPaint:
    """The body unrolled: across is the way round it from the middle of the nose, and up is the height."""

    def __init__(self, shape: CarShape, colour: Colour, chance: np.random.Generator, density: float) -> None:
        self._shape, self._colour, self._chance = shape, colour, chance
        body = shape.body
        self._waist = body[5]
        self._way_round = np.append(0, np.linalg.norm(np.diff(self._waist[:, :2], axis=0), axis=1).cumsum())
        self._end = float(self._way_round[-1])
        # Where the body curves over into the bonnet, its height no longer grows, so the way in is added.
        inwards = (np.linalg.norm(body[..., :2] - self._waist[:, :2], axis=2) - 0.07).clip(0)
        inwards[:5] = 0
        self._canvas = Canvas((self._end, 1.45), density, colour)
        upwards = shape.with_arches(body)[..., 2] + inwards
        self.places = self._canvas.places(np.dstack(np.broadcast_arrays(self._way_round, upwards)))
        self._flank()
        self._front(body[0, 0, 2], body[11, 0, 2])
        self._back(body[0, -1, 2], body[11, -1, 2])
        # Less light reaches the lower panels, and more dirt.
        heights = np.linspace(1.45, 0, len(self._canvas.pixels), dtype=np.float32)[:, None]
        self._canvas.brighten(np.minimum(1, 0.66 + 0.45 * heights) + self._canvas.noise(0, {0.25: 0.012}))
        self.texture = self._canvas.pixels

    def _at(self, x: float) -> float:
        return float(np.interp(-x, -self._waist[:, 0], self._way_round))

    def _flank(self) -> None:
        canvas, chance, shape, size = self._canvas, self._chance, self._shape, self._shape.size
        seam, has_cladding = shaded(self._colour, 0.35), shape.style == "suv" or chance.random() < 0.15
        canvas.rectangle(0, 0, self._end, size.clearance + (0.13 if has_cladding else 0.025), PLASTIC)
        front_axle, back_axle = map(self._at, shape.axles)
        first, sill = front_axle + shape.arch_radius + 0.13, size.clearance + 0.1
        doors = [first, first + 1.35] if shape.style == "coupe" else [first, (first + back_axle) / 2 + 0.13, back_axle]
        canvas.line([(first, sill), (back_axle, sill)], seam, 0.005)
        for edge in doors:
            canvas.line([(edge, sill), (edge - 0.03, 0.62), (edge + 0.06, size.tail + 0.1)], seam, 0.005)
        handle = CHROME if chance.random() < 0.35 else shaded(self._colour, 1.15)
        for count, edge in enumerate(doors[1:]):
            height = size.belt - 0.13 + 0.03 * count
            canvas.disc(edge - 0.17, height - 0.008, 0.035, shaded(self._colour, 0.5), stretch=1.8)
            canvas.line([(edge - 0.27, height), (edge - 0.08, height)], handle, 0.022)
        if chance.random() < 0.3:
            canvas.line([(first, sill + 0.22), (back_axle, sill + 0.24)], PLASTIC, 0.04)
        canvas.line(
            rounded(circle(0.09)[6::12], 0.2) + np.array([back_axle + 0.3, size.tail - 0.2]), seam, 0.004, closed=True
        )
        for axle in (front_axle, back_axle):
            canvas.disc(axle, size.wheel_radius, shape.arch_radius + (0.06 if has_cladding else 0.012), PLASTIC)

    def _front(self, bottom: float, top: float) -> None:
        canvas, chance, cut = self._canvas, self._chance, self._chance.uniform(0.05, 0.2)
        grille_width, grille_bottom = (
            chance.uniform(0.3, 0.46),
            top - chance.choice([0.13, 0.18, 0.24, top - bottom - 0.08]),
        )
        intake, lip = chance.uniform(0.35, 0.55), bottom + 0.05
        self._grille(
            [(-1, lip), (intake + 0.06, lip), (intake, lip + chance.uniform(0.09, 0.16)), (-1, lip + 0.13)], cut / 2
        )
        inner = 0.035 if chance.random() < 0.2 else -grille_width
        lower_width = grille_width * chance.uniform(0.75, 1.1)
        grille = [
            (inner, grille_bottom),
            (lower_width, grille_bottom),
            (grille_width, top - 0.035),
            (inner, top - 0.035),
        ]
        self._grille(grille, cut, CHROME if chance.random() < 0.6 else BLACK)
        canvas.disc(0, top - 0.09, 0.05, CHROME, stretch=chance.uniform(1, 1.5))
        canvas.disc(0, top - 0.09, 0.025, PLASTIC)
        fog = intake + 0.14
        canvas.fill(
            rounded(
                [
                    (fog, lip + 0.02),
                    (fog + 0.24, lip + 0.02),
                    (fog + 0.26, lip + chance.uniform(0.11, 0.22)),
                    (fog, lip + 0.11),
                ],
                cut,
            ),
            PLASTIC,
        )
        canvas.disc(fog + 0.13, lip + 0.07, chance.uniform(0, 0.04), CHROME)
        canvas.line([(0, top + 0.02), (grille_width + 0.3, top + 0.06)], shaded(self._colour, 0.4), 0.004)

        start, depth, sweep = (
            grille_width + chance.uniform(0.01, 0.07),
            chance.uniform(0.09, 0.16),
            chance.uniform(0.02, 0.1),
        )
        end, upper = start + chance.uniform(0.42, 0.66), top - 0.025
        if chance.random() < 0.12:
            lamp = circle(0.095) + np.array([start + 0.17, upper - 0.06])
        else:
            lamp = rounded(
                [
                    (start + 0.05, upper - depth),
                    (end - 0.14, upper - depth + sweep / 3),
                    (end, upper + sweep),
                    (start, upper - 0.01),
                ],
                cut,
            )
        canvas.fill(lamp, pick(chance, [(205, 210, 218), (150, 156, 165), (70, 74, 82)], gloss=255))
        for offset in (0.13, 0.27)[: 1 if np.ptp(lamp[:, 0]) < 0.3 else 2]:
            for radius, colour in ((0.42, (45, 48, 55, 255)), (0.3, (235, 240, 248, 255))):
                canvas.disc(start + offset + 0.02, upper - depth / 2 + offset * sweep, radius * depth, colour)
        if chance.random() < 0.4:
            canvas.disc(lamp[:, 0].max() - 0.12, upper - depth / 3 + sweep / 2, 0.025, _AMBER, stretch=1.8)
        canvas.line(lamp, BLACK, 0.008, closed=True)

    def _grille(self, outline: list[tuple[float, float]], cut: float, frame: Colour = BLACK) -> None:
        canvas, edge = self._canvas, rounded(outline, cut)
        canvas.fill(edge, BLACK)
        (left, bottom), (right, top) = edge.min(axis=0), edge.max(axis=0)
        bars = shaded(frame, 0.7) if frame is CHROME else (52, 53, 57, 40)
        for height in np.arange(bottom + 0.03, top - 0.015, self._chance.uniform(0.025, 0.05)):
            canvas.line([(left + 0.03, height), (right - 0.07, height)], bars, 0.006)
        canvas.line(edge, frame, 0.012, closed=True)

    def _back(self, bottom: float, top: float) -> None:
        canvas, chance, end, cut = self._canvas, self._chance, self._end, self._chance.uniform(0.05, 0.2)
        seam, bumper, lid = shaded(self._colour, 0.4), bottom + 0.42 * (top - bottom), chance.uniform(0.5, 0.62)
        canvas.line(
            [(end, bumper), (end - lid + 0.08, bumper), (end - lid, bumper + 0.1), (end - lid, top + 0.2)], seam, 0.005
        )
        canvas.line([(end - lid, bumper + 0.06), (end - 1.35, bumper + 0.06)], seam, 0.004)
        skirt = bottom + chance.uniform(0.05, 0.16)
        canvas.fill([(end, 0), (end, skirt), (end - 0.65, skirt), (end - 0.9, bottom), (end - 0.9, 0)], PLASTIC)
        if chance.random() < 0.6:
            for radius, colour in ((0.036, CHROME), (0.026, BLACK)):
                canvas.disc(end - 0.55, bottom + 0.045, radius, colour, stretch=1.5)
        red = pick(chance, [(190, 18, 22), (140, 12, 20)], gloss=200)
        canvas.line([(end - 0.52, skirt + 0.04), (end - 0.7, skirt + 0.04)], red, 0.022)
        inner, outer = end - chance.uniform(0.33, 0.6), end - chance.uniform(0.9, 1.2)
        upper, depth = top - chance.uniform(0.02, 0.07), chance.uniform(0.1, 0.22)
        lamp = rounded(
            [
                (inner, upper - depth * chance.uniform(0.5, 1)),
                (outer + 0.16, upper - depth),
                (outer, upper + 0.02),
                (inner - 0.03, upper),
            ],
            cut,
        )
        canvas.fill(lamp, red)
        canvas.line([(inner - 0.08, upper - 0.035), (outer + 0.16, upper - 0.03)], shaded(red, 1.4), 0.018)
        signal = _AMBER if chance.random() < 0.3 else (215, 200, 200, 200)
        canvas.line([(inner - 0.08, upper - depth / 2), (inner - 0.26, upper - depth * 0.55)], signal, 0.022)
        canvas.line(lamp, shaded(red, 0.25), 0.007, closed=True)
        if chance.random() < 0.5:
            canvas.line([(end, upper - 0.07), (inner, upper - 0.07)], red if chance.random() < 0.35 else CHROME, 0.02)
        canvas.disc(end, top - 0.05, 0.04, CHROME)


def cabin_texture(shape: CarShape, colour: Colour, chance: np.random.Generator, density: float) -> Array:
    """Glass and pillars, on the rings and columns of the cabin's own grid."""
    rings, columns = shape.cabin.shape[:2]
    ring, column = np.meshgrid(
        np.linspace(0, rings - 1, round(density), dtype=np.float32),
        np.linspace(0, columns - 1, round(4 * density), dtype=np.float32),
        indexing="ij",
    )
    x, y, _ = cv2.split(cv2.remap(shape.cabin.astype(np.float32), column, ring, cv2.INTER_LINEAR))
    height, from_back = np.interp(ring, range(len(CABIN_HEIGHTS)), CABIN_HEIGHTS), columns - 1 - column
    has_boot = shape.size.cabin[3] < 0.95
    last_pillar = END_COLUMNS * (chance.uniform(0.8, 1.05) if has_boot else chance.uniform(0.75, 1.2))
    sides = (column > 0.68 * END_COLUMNS) & (from_back > last_pillar) & (height > 0.08) & (height < 0.88)
    front = (column < 0.54 * END_COLUMNS) & (height < 0.92)
    back = (from_back < 0.46 * END_COLUMNS) & (height > 0.17) & (height < 0.88)
    sides, ends = (cv2.GaussianBlur(mask.astype(np.float32), (0, 0), density / 50) for mask in (sides, front | back))

    texture = np.tile(plain(colour)[:1, :1], (*x.shape, 1))
    texture[height > 0.97] = (22, 23, 26, 255) if chance.random() < 0.15 else plain(colour)[0, 0]
    texture[sides > 0.3] = CHROME if chance.random() < 0.4 else BLACK
    texture[ends > 0.3] = BLACK
    middle = shape.along((shape.size.cabin[1] + min(shape.size.cabin[2], 0.76)) / 2 - 0.025) - 0.1 * height
    pillars = (np.abs(x - middle) < 0.05) | (
        np.abs(x - shape.axles[1] - 0.12 - 0.1 * height) < (0.02 if has_boot else 0.05)
    )
    is_glass = ((sides > 0.6) & ~pillars) | (ends > 0.6)
    # The glass is opaque, so the seats that would show through it are painted on.
    seats = np.where(sides > 0.5, np.abs(x - middle - 0.16) * 1.6, np.abs(y - 0.36))
    is_seat = (np.hypot(seats / 0.12, (height - 0.5) / 0.16) < 1) | ((seats < 0.22) & (height < 0.33)) | (height < 0.2)
    tint = np.array(pick(chance, [(24, 28, 32), (48, 60, 64), (66, 82, 86)], gloss=255))
    dimming = cv2.GaussianBlur(np.where(is_seat, 0.5, 1.15 - 0.5 * height), (0, 0), density / 120)[is_glass, None]
    texture[is_glass] = tint * np.hstack([dimming, dimming, dimming, np.ones_like(dimming)])
    texture[(sides > 0.6) & pillars] = (14, 14, 16, 140)
    return texture
