import pytest
from hypothesis import given
from hypothesis import strategies as st

from carview.angles import mirrored, signed_difference, view_name, wrap

degrees = st.floats(-1000, 1000)


@pytest.mark.parametrize(("angle", "reference", "expected"), [(1, 359, 2), (359, 1, -2), (180, 0, -180), (90, 45, 45)])
def test_the_difference_takes_the_short_way(angle, reference, expected):
    assert signed_difference(angle, reference) == expected


@given(degrees | st.just(-1e-20))
def test_a_wrapped_angle_is_below_360(angle):
    assert 0 <= wrap(angle) < 360


@pytest.mark.parametrize(
    ("angle", "view"), [(0, "front"), (22.4, "front"), (22.5, "front_right"), (90, "right"), (337.5, "front")]
)
def test_views_are_centred_on_multiples_of_45(angle, view):
    assert view_name(angle) == view


def test_a_mirror_swaps_the_sides_and_keeps_the_ends():
    assert [mirrored(angle) for angle in (0, 30, 90, 180)] == [0, 330, 270, 180]
