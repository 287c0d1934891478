"""States from exact paths, for what the renderer's roads do not have."""

import numpy as np
import polars as pl
import pytest

from carview.drone.smoothing import smoothed
from carview.drone.states.events import find_events
from carview.drone.states.rules import label_states

TIMES = np.arange(150) / 10


def label(paths):
    """Each path is a complex place for each of `TIMES`."""
    parts = []
    for track, places in enumerate(paths, 1):
        velocity = np.gradient(places, TIMES)
        own = {"x_m": places.real, "y_m": places.imag, "seen_x": places.real, "seen_y": places.imag}
        own |= {"speed_mps": np.abs(velocity), "heading": np.unwrap(np.angle(velocity))}
        constants = {"track": track, "is_sure": True, "class": "car", **dict.fromkeys(("x1", "y1", "x2", "y2"), 0.0)}
        parts.append(pl.DataFrame({"frame": np.arange(len(TIMES)), "time": TIMES, **own, **constants}))
    return label_states(pl.concat(parts), pl.DataFrame({"shot": np.zeros(len(TIMES), int), "travel": 0 * TIMES}))


def straight(lane, start=-60.0, speed=8):
    return start + speed * TIMES - 3.5j * lane + 0j


def ramp(values, start, end):
    return ((values - start) / (end - start)).clip(0, 1)


def turning(lane, radius, speed):
    """Along the x axis, and then a quarter turn to the left that starts at x = 0."""
    metres = speed * (TIMES - 5)
    turn = (metres / radius).clip(0, np.pi / 2)
    arc = radius * (np.sin(turn) + 1j * (1 - np.cos(turn)))
    return metres.clip(max=0) + arc + 1j * (metres - radius * np.pi / 2).clip(0) - 3.5j * lane


THROUGH = [straight(lane, start) for lane in range(3) for start in (-70, -55)]


@pytest.mark.parametrize(("radius", "speed"), [(10, 5), (25, 4), (25, 9)])
@pytest.mark.parametrize("turners", [1, 8])
def test_a_turn_across_other_lanes_at_a_junction_is_no_lane_change(radius, speed, turners):
    northwards = [(straight(lane) - 20) * 1j + radius - 3.5 for lane in range(3)]
    states = label([*[turning(2, radius, speed)] * turners, *THROUGH, *northwards])
    assert find_events(states).height == 0
    assert (states.filter(track=1)["state"] == "safe").sum() > 0.8 * len(TIMES)


def test_turning_wide_of_the_other_turning_vehicles_is_no_lane_change():
    wide = [turning(0, radius, 5) + 18 - radius for radius in (17, 18, 18, 19, 19, 26, 27)]
    assert find_events(label([*wide, turning(0, 18, 5) + 4 * ramp(TIMES, 7, 10)])).height == 0


def test_a_car_that_stands_on_a_side_street_is_in_no_lane_of_the_road():
    states = label([np.full(len(TIMES), 8j), *THROUGH])
    assert states.filter(track=1).select("lane", "state").unique().rows() == [(None, "stop")]
    assert set(states["lane"].drop_nulls()) == {1, 2, 3}


def test_a_lane_change_on_a_tight_curve_is_found_from_start_to_end():
    def bent(path):
        return (60 - path.imag) * np.exp(1j * path.real / 60)

    changer = straight(0) - 3.5j * ramp(TIMES, 5, 8)
    (event,) = find_events(label(map(bent, [changer, *THROUGH]))).to_dicts()
    assert (event["track"], event["from_lane"], event["to_lane"]) == (1, 1, 2)
    assert (event["start"], event["end"]) == pytest.approx((5, 8), abs=0.25)


def test_a_move_that_returns_within_a_second_is_no_lane_change():
    over_the_line = straight(0) - 2.1j * (ramp(TIMES, 5, 7) - ramp(TIMES, 7, 9))
    assert find_events(label([over_the_line, *THROUGH])).height == 0


def test_a_move_whose_end_is_out_of_view_stays_unlabelled():
    states = label([straight(0) - 3.5j * ramp(TIMES, 13.2, 16.2), *THROUGH]).filter(track=1)
    assert set(states.filter(pl.col("time") < 13)["state"]) == {"safe"}
    assert states.filter(pl.col("time") > 13.4)["state"].is_null().all()


def test_a_lane_that_shifts_with_all_of_its_vehicles_holds_no_lane_change():
    shifted = [(path := straight(3, start)) - 3.5j * ramp(path.real, -10, 15) for start in range(-75, -50, 5)]
    assert find_events(label([*shifted, *THROUGH, *THROUGH])).height == 0


@pytest.mark.parametrize(("speed", "seconds", "stops"), [(0.4, 1.3, 1), (0.4, 0.7, 0), (0.6, 5, 0)])
def test_a_stop_is_a_second_under_half_a_metre_a_second(speed, seconds, stops):
    speeds = np.where((TIMES >= 5) & (5 + seconds > TIMES), speed, 6)
    assert find_events(label([np.cumsum(speeds) / 10 - 60 + 0j, *THROUGH])).height == stops


def test_smoothing_keeps_an_even_speed_over_uneven_frames_and_gaps():
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.1, 100))
    weights = np.where((times > 2) & (times < 3), 0, 1.0)
    assert smoothed(times, 20 * times + 99 * (1 - weights), weights, 0.3) == pytest.approx(20 * times, abs=0.01)
