"""Where a video cuts from one scene to another."""

import numpy as np

from carview.walkaround.path.flow import Array, thumbnail

_LEAST_LIKENESS = 0.5
_BLANK_DEVIATION = 6


class Shots:
    def __init__(self) -> None:
        self._last: tuple[int, Array] | None = None
        self._changes: list[tuple[int, int]] = []

    def see(self, frame: int, grey: Array) -> None:
        """A blank picture, as from a covered lens or a fade, is no scene of its own."""
        if grey[::8, ::8].std() >= _BLANK_DEVIATION:
            look = thumbnail(grey)
            if self._last and self._last[1] @ look < _LEAST_LIKENESS:
                self._changes.append((self._last[0], frame))
            self._last = frame, look

    def numbers(self, frames: int, tracked_steps: set[tuple[int, int]]) -> Array:
        """Each frame's shot. A change that points were tracked through is a quick pan, and no cut."""
        starts = np.zeros(frames, int)
        for before, after in set(self._changes) - tracked_steps:
            # The frames in between were not looked at, so they make a shot that is neither of the two.
            starts[[before + 1, after]] = 1
        return starts.cumsum()
