"""Angles: degrees in [0, 360) at which the camera stands, clockwise seen from above, with 0 at the car's front."""

from typing import Any, TypeVar

VIEWS = ("front", "front_right", "right", "back_right", "back", "back_left", "left", "front_left")

# A number, array, tensor or Polars expression: the arithmetic is the same for all.
Degrees = TypeVar("Degrees", bound=Any)


def wrap(angle: Degrees) -> Degrees:
    """The same direction in [0, 360)."""
    # Once is not enough: a tiny negative angle rounds up to exactly 360.
    wrapped: Degrees = angle % 360 % 360
    return wrapped


def signed_difference(angle: Degrees, reference: Any) -> Degrees:
    """Degrees from `reference` to `angle` the short way round, in [-180, 180)."""
    difference: Degrees = wrap(angle - reference + 180) - 180
    return difference


def mirrored(angle: Degrees) -> Degrees:
    """The angle that a picture shows once it is flipped left to right."""
    flipped: Degrees = wrap(-angle)
    return flipped


def view_index(angle: Degrees) -> Degrees:
    """The position in `VIEWS` of the 45° view that holds `angle`."""
    index: Degrees = wrap(angle + 22.5) // 45
    return index


def view_name(angle: float) -> str:
    return VIEWS[int(view_index(angle))]
