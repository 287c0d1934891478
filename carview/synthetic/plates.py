"""Number plates with made-up text."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from carview.synthetic.canvas import BLACK, Canvas, pick
from carview.synthetic.surfaces import Array

_LETTERS, _DIGITS = list("ABCDEFGHJKLMNPRSTUVWXYZ"), list("0123456789")
# In a pattern, A stands for a letter and 0 for a digit.
_LONG_PATTERNS = ["AA00 AAA", "AA-000-AA", "A AA 0000", "0000 AAA", "AA 00 AAA"]
_SHORT_PATTERNS = ["0AAA000", "AAA 0000", "000 AAA"]


@dataclass(frozen=True)
class PlateDesign:
    text: str
    size: tuple[float, float]
    texture: Array

    @classmethod
    def random(cls, chance: np.random.Generator) -> Self:
        """A long European plate, or a short American one."""
        is_long = chance.random() < 0.7
        width, height = size = (0.52, 0.11) if is_long else (0.305, 0.152)
        text = random_text(chance, str(chance.choice(_LONG_PATTERNS if is_long else _SHORT_PATTERNS)))
        canvas = Canvas(size, 800, pick(chance, [(245, 245, 240)] * 4 + [(240, 200, 40)]))
        if is_long:
            canvas.rectangle(0, 0, 0.045, height, (20, 55, 160, 0))
            canvas.text(text, 0.06, 0.018, width - 0.018, height - 0.018, BLACK)
        else:
            canvas.text(text, 0.018, 0.03, width - 0.018, 0.105, pick(chance, [(15, 15, 15), (20, 35, 110)]))
            canvas.text(random_text(chance, "AAAAAAA"), 0.08, 0.118, width - 0.08, 0.14, (170, 40, 40, 0))
        canvas.line([(0, 0), (width, 0), (width, height), (0, height)], BLACK, 0.008, closed=True)
        return cls(text, size, canvas.pixels)


def random_text(chance: np.random.Generator, pattern: str) -> str:
    return "".join(str(chance.choice({"A": _LETTERS, "0": _DIGITS}.get(mark, [mark]))) for mark in pattern)
