import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from carview.synthetic.car_shape import STYLES, CarShape
from carview.synthetic.cars import Car
from carview.synthetic.walk import WANDER, Walk

seeds = st.integers(0, 2**32)


def travelled(seed):
    cameras = Walk.random(np.random.default_rng(seed), 4.5).cameras(301, (640, 360))
    angles = np.unwrap([camera.angle for camera in cameras], period=360)
    return cameras, angles - angles[0]


@given(seeds)
def test_a_walk_is_one_uneven_lap_of_an_oval_with_a_stop(seed):
    cameras, angles = travelled(seed)
    assert abs(abs(angles[-1]) - 360) < 1
    pace = np.abs(angles[5:] - angles[:-5]) / 5
    assert pace.min() < 0.1
    assert pace.max() > 1.4
    radii = [np.hypot(*camera.position[:2]) for camera in cameras]
    assert max(radii) - min(radii) > 0.2
    assert max(radii) < max(Walk.random(np.random.default_rng(seed), 4.5).radii) + WANDER
    assert np.ptp([camera.roll for camera in cameras]) > 0.5


def test_walks_go_both_ways():
    assert {np.sign(travelled(seed)[1][-1]) for seed in range(8)} == {-1, 1}


def test_every_body_style_occurs():
    assert {CarShape.random(np.random.default_rng(seed)).style for seed in range(60)} == set(STYLES)


@settings(max_examples=25)
@given(seeds)
def test_a_car_stands_on_the_origin_with_its_plates_clear_of_the_body(seed):
    car = Car.random(np.random.default_rng(seed), density=40)
    points = np.concatenate([surface.points.reshape(-1, 3) for surface in car.surfaces])
    assert np.abs(points.min(axis=0) + points.max(axis=0))[:2].max() < 0.02
    assert abs(points[:, 2].min()) < 0.005
    for plate, forwards in zip(car.plates, (1, -1), strict=True):
        low, high = plate.points.min(axis=(0, 1)), plate.points.max(axis=(0, 1))
        behind = points[((points[:, 1:] >= low[1:]) & (points[:, 1:] <= high[1:])).all(axis=1)]
        assert 0 < low[0] * forwards - (behind[:, 0] * forwards).max() < 0.06
