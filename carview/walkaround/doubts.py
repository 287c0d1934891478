"""Which keys a camera path contradicts, in words."""

from itertools import pairwise

import numpy as np

from carview.angles import signed_difference
from carview.walkaround.keys import Key
from carview.walkaround.path.table import CameraPath

# People pick a key to about 5°, and the path drifts by a share of the way.
_TOLERANCE_DEGREES, _TOLERANCE_SHARE = 12, 0.05
_MOST_DOUBTS = 8


def tolerance(step: float = 0) -> float:
    """By how many degrees the path may miss a step between two keys."""
    return _TOLERANCE_DEGREES + _TOLERANCE_SHARE * abs(step)


def doubts(keys: list[Key], path: CameraPath, misfits: list[float | None]) -> list[str]:
    """`misfits` has an entry for each step from a key to the next, which is None where the path fits it."""
    contradicted = {position for position, misfit in enumerate(misfits) if misfit}
    places = path.table[[key.frame for key in keys]]
    pieces, travelled = places["piece"].to_numpy(), places["travelled"].to_numpy()
    angles = np.array([key.angle for key in keys])
    if len(contradicted) > max(1, len(misfits) / 2) and _fit_when_mirrored(angles, travelled, pieces):
        return ["The keys go round the other way than the camera does. Angles grow clockwise, seen from above."]

    found, explained = list[str](), set[int]()
    for position, key in enumerate(keys):
        if not (sides := {position - 1, position} & contradicted) or len(found) == _MOST_DOUBTS:
            continue
        # Where each other key on the same piece would put this one.
        others = (pieces == pieces[position]) & (np.arange(len(keys)) != position)
        opinions = (angles + travelled[position] - travelled)[others]
        middle = np.angle(np.exp(1j * np.radians(opinions)).sum(), deg=True)
        usual = middle + np.median(signed_difference(opinions, middle)) if len(opinions) else key.angle
        support = (np.abs(signed_difference(opinions, usual)) <= tolerance()).sum()
        if support > max(1, len(opinions) / 2) and abs(signed_difference(key.angle, usual)) > tolerance():
            found.append(
                f"The key at frame {key.frame} says {key.angle:g}°, but the camera's path and the other keys put that "
                f"frame at {round(usual) % 360}°. Correct the key, or remove it."
            )
            explained |= sides
    return (
        found
        + [
            f"The keys at frames {start.frame} ({start.angle:g}°) and {stop.frame} ({stop.angle:g}°) miss the camera's "
            f"path by {abs(misfit):.0f}°. Check both."
            for position, ((start, stop), misfit) in enumerate(zip(pairwise(keys), misfits, strict=True))
            if misfit and position not in explained
        ][: _MOST_DOUBTS - len(found)]
    )


def _fit_when_mirrored(angles: np.ndarray, travelled: np.ndarray, pieces: np.ndarray) -> bool:
    steps = np.diff(travelled)
    misfits = signed_difference(-np.diff(angles), steps)
    return all(abs(misfits) <= list(map(tolerance, steps))) and all(pieces == pieces[0])
