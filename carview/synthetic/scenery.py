"""Houses, trees, hedges, posts and signs, at distances that give a walk its parallax."""

from collections.abc import Iterator

import numpy as np

from carview.synthetic.canvas import Canvas, pick, plain, shaded
from carview.synthetic.plates import random_text
from carview.synthetic.surfaces import Array, Surface, block, lathe_grid, sheet

_WALLS = [(150, 85, 65), (205, 195, 175), (170, 172, 175), (222, 218, 210), (110, 115, 125), (190, 160, 120)]
_SIGNS = [(30, 75, 160), (175, 35, 35), (235, 235, 230), (30, 110, 70), (230, 190, 40)]


def scenery(chance: np.random.Generator, clear_radius: float) -> Iterator[list[Surface]]:
    """One list for each object. None comes within `clear_radius` of the origin."""
    leaves = [
        Canvas((8, 4), 48, pick(chance, [(62, 96, 44), (88, 112, 50), (48, 74, 44)])).mottled(
            chance, {0.6: 0.16, 0.17: 0.22, 0.05: 0.25}
        )
        for _ in range(2)
    ]

    def placed(parts: list[Surface], bearing: float, beyond: float) -> list[Surface]:
        turn = chance.uniform(-15, 15)
        return [part.moved((clear_radius + beyond, 0, 0), turn=turn).moved(turn=bearing) for part in parts]

    built_up = chance.uniform(0.3, 1)
    for bearing in np.arange(0, 360, 30) + chance.uniform(0, 30):
        if chance.random() < built_up:
            yield placed(_house(chance), bearing, chance.uniform(9, 20))
    for bearing in chance.uniform(0, 360, round(34 - 24 * built_up)):
        yield placed(_tree(chance, leaves[chance.integers(2)]), bearing, chance.uniform(3, 18))
    wall = Canvas((8, 1.5), 48, pick(chance, _WALLS)).mottled(chance, {0.4: 0.07, 0.1: 0.1})
    for bearing in chance.uniform(0, 360, 7):
        size = 0.6, chance.uniform(4, 8), chance.uniform(0.7, 1.8)
        yield placed(block(size, wall if chance.random() < 0.4 else leaves[0]), bearing, chance.uniform(1.5, 4))
    for bearing in chance.uniform(0, 360, 7):
        yield placed(_post(chance), bearing, chance.uniform(0.3, 2))


def _house(chance: np.random.Generator) -> list[Surface]:
    width, storeys, colour = chance.uniform(8, 15), int(chance.integers(1, 5)), pick(chance, _WALLS)
    height = 3 * storeys + 0.8
    front = Canvas((width, height), 28, colour)
    front.rectangle(0, 0, width, 0.5, shaded(colour, 0.6))
    front.rectangle(0, height - 0.35, width, height, shaded(colour, 0.5))
    spacing, frame = chance.uniform(1.8, 3), pick(chance, [(230, 230, 225), (60, 55, 50)])
    half = spacing * chance.uniform(0.22, 0.42)
    for sill in range(1, 3 * storeys, 3):
        for x in np.arange(spacing / 2 + 0.3, width - half, spacing):
            bottom = 0.1 if sill == 1 and chance.random() < 0.25 else sill
            front.rectangle(x - half, bottom, x + half, sill + 1.5, frame)
            for left, right in ((x - half + 0.07, x - 0.04), (x + 0.04, x + half - 0.07)):
                front.rectangle(left, bottom + 0.07, right, sill + 1.43, pick(chance, [(38, 46, 56), (92, 112, 132)]))
    if chance.random() < 0.5:
        left = chance.uniform(0.5, width - 4.5)
        front.rectangle(left, 2.7, left + 4, 3.5, pick(chance, _SIGNS))
        front.text(random_text(chance, "AAAAAA"), left + 0.3, 2.85, left + 3.7, 3.35, pick(chance, _SIGNS))
    texture = front.mottled(chance, {1.5: 0.04, 0.3: 0.04, 0.08: 0.05})
    return block((9, width, height), texture, plain(shaded(colour, 0.5)))


def _tree(chance: np.random.Generator, leaves: Array) -> list[Surface]:
    radius, stem = chance.uniform(1.2, 2.6), chance.uniform(1.5, 3)
    polar = np.linspace(0.01, np.pi - 0.01, 14)
    crown = lathe_grid(np.sin(polar), np.cos(polar) * chance.uniform(0.9, 1.5), 22) * radius
    lumps = chance.uniform(0.8, 1.12, (14, 23, 1))
    lumps[:, -1] = lumps[:, 0]
    trunk = sheet(lathe_grid([0.12, 0.2], [stem + radius, 0], 6), plain((72, 58, 46, 0)))
    return [trunk, sheet(crown * lumps, leaves).moved((0, 0, stem + radius))]


def _post(chance: np.random.Generator) -> list[Surface]:
    height = chance.choice([1.0, 2.4, 6.0])
    pole = sheet(lathe_grid([0.04, 0.06], [height, 0], 6), plain(pick(chance, [(130, 133, 138), (45, 48, 52)])))
    if height != 2.4:
        return [pole]
    sign = Canvas((0.6, 0.6), 100, pick(chance, _SIGNS))
    sign.text(random_text(chance, str(chance.choice(["A", "00"]))), 0.12, 0.12, 0.48, 0.48, pick(chance, _SIGNS))
    return [pole, *(part.moved((0, 0, height - 0.6)) for part in block((0.13, 0.6, 0.6), sign.pixels))]
