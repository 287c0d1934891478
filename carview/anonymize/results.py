"""What was done to one file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from carview.privacy.flags import REASONS


def count_labels(labels: Iterable[str]) -> tuple[int, int, int]:
    counts = Counter(labels)
    return counts["plate"], counts["face"] + counts["head"], counts["bumper"]


@dataclass(frozen=True)
class Blanked:
    first_frame: int
    last_frame: int
    start: float
    end: float
    """Seconds from the first frame."""
    flag: str


@dataclass(frozen=True)
class Anonymized:
    source: str
    output: str
    plates: int
    faces: int
    """Faces and heads. In a video, all three count tracks."""
    bumpers: int
    flag: str | None = None
    """Why a photo is held."""
    frames: int | None = None
    blanked: list[Blanked] = field(default_factory=list)

    @property
    def blanked_frames(self) -> int:
        return sum(each.last_frame - each.first_frame + 1 for each in self.blanked)

    def describe(self) -> str:
        length = "" if self.frames is None else f"{self.frames:,} frames, "
        held = f"; held, as {REASONS[self.flag]}" if self.flag else ""
        counts = f"plates {self.plates}, faces {self.faces}, bumpers {self.bumpers}"
        lines = [f"{self.source} -> {self.output}: {length}{counts}{held}"]
        for each in self.blanked:
            place = f"frames {each.first_frame}–{each.last_frame} ({each.start:.1f}–{each.end:.1f} s)"
            lines.append(f"  {place} are blanked, as {REASONS[each.flag]}")
        return "\n".join(lines)
