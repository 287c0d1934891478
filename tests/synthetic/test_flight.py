import io

import av
import cv2
import numpy as np
import polars as pl
import pytest

from carview.drone import LANE_CHANGE, SAFE, STATES, STOP
from carview.errors import CarviewError
from carview.media.video import index_frames, is_render
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.film import film_flight, mot_detections
from carview.synthetic.flight.script import Script, scripted_traffic
from carview.synthetic.flight.simulation import simulate
from carview.synthetic.flight.states import with_states

SIZE = (320, 180)
BOX = ["x1", "y1", "x2", "y2"]


def steady(**options):
    """Five pixels to a metre, over the 150th metre of the road."""
    return Drone(**{"across": 64, "speed": 0, "start": 150, "turn": 0, "climb": 0, "shake": 0, **options})


def filmed(path, traffic, camera, seed=1):
    truth = film_flight(traffic, path, seed=seed, size=SIZE, rate=4, camera=camera)
    with av.open(path) as video:
        return truth, [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]


def states(script, seconds=12):
    return scripted_traffic([script], seconds).vehicles


def test_a_lane_change_lasts_from_the_start_to_the_end_of_the_move():
    rows = states(Script(20, lane=[(3, 0), (7, 1)])).filter(state=LANE_CHANGE)
    assert (rows["time"].min(), rows["time"].max()) == pytest.approx((3, 7), abs=0.25)
    assert rows["crossed_at"].unique().to_list() == pytest.approx([5], abs=0.06)
    assert rows["lane"].unique(maintain_order=True).to_list() == [0, 1]


@pytest.mark.parametrize("furthest", [0.4, 0.52])
def test_a_swerve_that_comes_back_within_a_second_is_safe(furthest):
    assert set(states(Script(20, lane=[(3, 0), (5, furthest), (7, 0)]))["state"]) == {SAFE}


def test_a_sweep_over_two_lanes_is_two_changes():
    rows = states(Script(20, lane=[(2, 0), (8, 2)])).drop_nulls("change")
    assert rows["change"].n_unique() == 2
    assert rows["crossed_at"].unique().sort().to_list() == pytest.approx([4, 6], abs=0.06)


def test_a_stop_takes_a_second_and_wins_over_a_lane_change():
    assert set(states(Script(20, speed=[(2, 9), (3, 0), (3.3, 0), (4.3, 9)]))["state"]) == {SAFE}
    rows = states(Script(20, speed=[(2, 0), (2.1, 0.1)], lane=[(0, 0.3), (12, 0.9)]))
    assert set(rows["state"]) == {STOP}
    assert rows["change"].count() > 50


def test_a_turn_is_no_lane_change():
    rows = pl.DataFrame({"time": np.arange(60) / 10, "lane": [0] * 20 + [None] * 20 + [1] * 20})
    assert set(with_states(rows.with_columns(vehicle=0, speed=8.0, left=pl.col("time")))["state"]) == {SAFE}


def test_traffic_keeps_to_the_right():
    rows = scripted_traffic([Script(20, lane=1), Script(20, is_oncoming=True)], 2).vehicles.filter(time=1)
    expected = [(30, -5.65, 0, 10, 1), (270, 2.15, np.pi, 10, 3)]
    assert rows.select("x", "y", "heading", "speed", "lane").to_numpy() == pytest.approx(np.array(expected))


def test_simulated_traffic_has_every_state_and_no_collisions():
    rows = simulate(2, 20).vehicles
    assert all(rows.filter(state=state)["vehicle"].n_unique() >= 5 for state in STATES)
    assert rows.filter(pl.col("class") == "car")["length"].median() == pytest.approx(4.5, abs=0.15)
    sampled = rows.filter(pl.col("time") % 1 == 0)
    pairs = sampled.join(sampled, on=["time", "lane"]).filter(pl.col("vehicle") < pl.col("vehicle_right"))
    apart = np.hypot(pairs["x"] - pairs["x_right"], pairs["y"] - pairs["y_right"])
    assert (apart > (pairs["length"] + pairs["length_right"]) / 2).all()


def test_a_seed_gives_the_same_flight_again(tmp_path):
    truths = [filmed(tmp_path / f"{name}.mp4", simulate(3, 1), Drone())[0] for name in "ab"]
    assert truths[0].equals(truths[1])
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()


def test_the_video_has_the_frames_and_boxes_of_its_truth(tmp_path):
    truth, _ = filmed(tmp_path / "a.mp4", scripted_traffic([Script(150, speed=16)], 3), steady())
    video = (tmp_path / "a.mp4").read_bytes()
    assert is_render(io.BytesIO(video), "a")
    assert index_frames(io.BytesIO(video), "a")["time"].to_list() == [frame / 4 for frame in range(12)]
    assert truth["x"].to_list() == pytest.approx([150 + 4 * frame for frame in range(9)])
    # 4.5 by 1.8 m, 2.15 m to the right of the middle; its height brings it a little nearer to the camera.
    assert truth.select(BOX).row(0) == pytest.approx((148.75, 96.25, 171.25, 105.25), abs=0.4)
    assert truth["is_whole"].to_list() == [True] * 8 + [False]
    assert truth["x2"][-1] == 320


@pytest.mark.parametrize("tilt", [0, 50])
def test_a_vehicle_is_drawn_in_its_box(tmp_path, tilt):
    camera = steady(yaw=30, tilt=tilt)
    truth, with_bus = filmed(tmp_path / "a.mp4", scripted_traffic([Script(155, kind="bus")], 0.5), camera)
    empty, without = filmed(tmp_path / "b.mp4", scripted_traffic([Script(0)], 0.5), camera)
    assert empty.is_empty()
    assert empty.schema == truth.schema
    rows, columns = np.nonzero(cv2.medianBlur(cv2.absdiff(with_bus[0], without[0]), 3) > 20)
    beyond = (np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) - truth.select(BOX).row(0)) * (
        -1,
        -1,
        1,
        1,
    )
    # The shadow reaches out of the box on the two sides that face away from the sun.
    assert beyond.min() > -2
    assert np.sort(beyond)[1] < 2


def test_the_ground_moves_as_the_drone_flies(tmp_path):
    _, pictures = filmed(tmp_path / "a.mp4", scripted_traffic([Script(0)], 1), steady(speed=6))
    corners = cv2.goodFeaturesToTrack(pictures[0], 200, 0.01, 5)
    moved = cv2.calcOpticalFlowPyrLK(pictures[0], pictures[1], corners, None)[0]
    assert len(corners) == 200
    assert np.median(moved - corners, axis=(0, 1)) == pytest.approx((-7.5, 0), abs=0.1)


def test_turning_and_climbing_move_a_parked_car(tmp_path):
    truth, _ = filmed(tmp_path / "a.mp4", scripted_traffic([Script(170, speed=0)], 1), steady(turn=90, climb=1))
    x1, y1, x2, y2 = truth.select(BOX).row(-1)
    assert ((x1 + x2) / 2, (y1 + y2) / 2) == pytest.approx((160 - 2.15 * 2.5, 90 + 20 * 2.5), abs=0.5)


def test_detections_are_dropped_and_jittered_as_asked():
    truth = pl.DataFrame({"frame": range(2000), "x1": 100.0, "y1": 50.0, "x2": 140.0, "y2": 70.0})
    assert mot_detections(truth.head(1), seed=0) == "1,-1,100.00,50.00,40.00,20.00,1\n"
    rows = np.loadtxt(io.StringIO(mot_detections(truth, seed=0, dropped=0.1, jitter=0.05)), delimiter=",")
    assert len(rows) == 1800
    assert rows[:, 2:6].std(axis=0) == pytest.approx([2, 1, 2 * 2**0.5, 2**0.5], rel=0.06)


def test_impossible_flights_are_refused(tmp_path):
    with pytest.raises(CarviewError, match="even"):
        film_flight(scripted_traffic([Script(0)], 1), tmp_path / "a.mp4", seed=0, size=(321, 180))
    with pytest.raises(CarviewError, match="tilt"):
        Drone(tilt=80)
    with pytest.raises(CarviewError, match="lanes"):
        simulate(0, 5, lanes=0)
