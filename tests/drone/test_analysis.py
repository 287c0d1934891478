from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from carview.drone.camera.motion import Motion
from carview.drone.detections import DETECTIONS
from carview.drone.tracks.flight import track_vehicles
from carview.errors import InputError
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.script import Script
from tests.drone.flights import (
    CHANGES,
    FLYING,
    SCRIPTS,
    STOPS,
    SWERVES,
    TRUCK,
    analyse,
    detections_of,
    film,
    pictures_of,
    rows_of,
    write_detections,
    write_video,
)


@pytest.fixture(scope="module")
def found(flight):
    return analyse(flight[0])


def test_each_vehicle_has_one_track_with_its_dropped_boxes_filled(flight, found):
    assert found.summary["vehicles"] == len(SCRIPTS)
    rows, true = rows_of(found.states, flight[1], CHANGES), flight[1].filter(vehicle=CHANGES)
    assert rows["frame"].to_list() == list(range(rows["frame"][0], rows["frame"][-1] + 1))
    assert rows.height >= 98
    pairs = rows.join(true, on="frame")
    assert (pairs["x1"] - pairs["x1_right"]).abs().max() < 3


def test_speeds_are_over_the_ground_while_the_drone_flies_turns_and_climbs(flight, found):
    assert rows_of(found.states, flight[1], 4)["speed_mps"].to_list() == pytest.approx([7] * 100, abs=0.6)
    standing = rows_of(found.states, flight[1], STOPS).filter(pl.col("time").is_between(4.5, 7.5))
    assert standing["speed_mps"].max() < 0.25
    assert np.ptp(standing["x_m"].to_numpy()) < 0.3


def test_the_scripted_lane_change_and_stop_are_the_only_events(flight, found):
    change, stop = found.events.sort("state").to_dicts()
    assert change["track"] == rows_of(found.states, flight[1], CHANGES)["track"][0]
    assert (change["state"], change["to_lane"] - change["from_lane"]) == ("lane_change", 1)
    assert (change["start"], change["end"]) == pytest.approx((3, 7), abs=0.5)
    assert stop["track"] == rows_of(found.states, flight[1], STOPS)["track"][0]
    assert (stop["start"], stop["end"]) == pytest.approx((3.5, 8.45), abs=0.3)
    assert set(rows_of(found.states, flight[1], SWERVES)["state"].drop_nulls()) == {"safe"}


def test_lanes_follow_the_curve_and_each_direction_has_its_own(flight, found):
    lanes = [set(rows_of(found.states, flight[1], vehicle)["lane"].drop_nulls()) for vehicle in (4, 6, 8, 9, 11)]
    assert lanes == [{1}, {2}, {3}, {4}, {5}]


def test_a_long_vehicle_is_a_truck_when_the_file_names_no_classes(flight, found):
    assert rows_of(found.states, flight[1], TRUCK)["class"][0] == "truck"
    assert found.states.filter(pl.col("class") != "car")["track"].n_unique() == 1


def test_a_given_scale_replaces_that_of_the_cars(flight, found):
    assert found.summary["metres_per_pixel"] == pytest.approx(100 / 640, rel=0.05)
    doubled = analyse(flight[0], metres_per_pixel=200 / 640)
    assert rows_of(doubled.states, flight[1], 4)["speed_mps"].median() == pytest.approx(14, rel=0.03)


def test_flights_share_no_state(flight, found):
    assert analyse(flight[0]).states.equals(found.states)


def test_a_tilted_camera_is_levelled(tmp_path):
    truth = film(video := tmp_path / "ahead.mp4", camera=replace(FLYING, tilt=35, yaw=-60, speed=7, across=80))
    found = analyse(video)
    assert found.summary["tilt"] == pytest.approx(35, abs=4)
    assert sorted(found.events["state"]) == ["lane_change", "stop"]
    assert rows_of(found.states, truth, 4)["speed_mps"].median() == pytest.approx(7, rel=0.12)


def test_a_vehicle_that_the_drone_overtakes_keeps_its_track_when_it_catches_up(tmp_path):
    late = Script(start=125, speed=[(4, 2), (7, 16)], lane=2)
    scripts = [late, *(Script(start=start, speed=8, lane=lane) for start in (125, 140) for lane in (0, 1))]
    truth = film(video := tmp_path / "back.mp4", scripts, camera=Drone(across=50, speed=8, start=135), seconds=11)
    assert truth.filter(vehicle=0)["frame"].diff().max() > 31
    assert analyse(video).summary["vehicles"] == len(scripts)


def test_a_weak_box_on_a_lane_dash_is_no_vehicle(tmp_path):
    film(video := tmp_path / "dash.mp4", SCRIPTS[4:], camera=Drone(across=100, speed=0, turn=0, climb=0), seconds=2)
    with detections_of(video).open("a") as boxes:
        boxes.writelines(f"{frame},-1,300,30,16,3,0.45\n" for frame in range(1, 21))
    assert analyse(video).states["y1"].min() > 50


def test_a_lone_vehicles_sideways_move_gets_no_label(tmp_path):
    film(video := tmp_path / "lone.mp4", SCRIPTS[:1])
    states = analyse(video).states
    assert "lane_change" not in states["state"].to_list()
    assert states.filter(pl.col("time").is_between(4, 6))["state"].is_null().all()


def test_a_flight_without_vehicles_says_so(flight, tmp_path):
    write_video(video := tmp_path / "empty.mp4", pictures_of(flight[0])[:20])
    detections_of(video).write_text("")
    found = analyse(video)
    assert (found.states.height, found.events.height) == (0, 0)
    assert found.summary["notices"][0].startswith("no vehicle was found")


@pytest.mark.parametrize("camera", [replace(FLYING, yaw=70), Drone(across=100, speed=0, start=150, turn=0, climb=0)])
def test_no_track_or_event_crosses_a_cut(tmp_path, camera):
    """To another view, and to a later moment of a hovering drone's own."""
    steady = SCRIPTS[4:]
    first = film(tmp_path / "first.mp4", steady, camera=camera if not camera.speed else FLYING, seconds=4)
    moved = [replace(each, start=each.start + 12, lane=(each.lane + 1) % 3) for each in steady]
    second = film(tmp_path / "second.mp4", moved, camera=camera, seconds=4)
    write_video(
        video := tmp_path / "cut.mp4", pictures_of(tmp_path / "first.mp4") + pictures_of(tmp_path / "second.mp4")
    )
    write_detections(video, pl.concat([first, second.with_columns(pl.col("frame") + 40)]))
    found = analyse(video)
    assert found.summary["notices"] == ["there is a cut at frame 40. Tracks end there, and lanes begin anew."]
    assert found.states.group_by("track").agg((pl.col("frame") < 40).n_unique())["frame"].max() == 1
    assert found.events.height == 0


def test_where_the_ground_cannot_be_followed_there_are_tracks_but_no_states(flight, tmp_path):
    pictures = pictures_of(flight[0])
    pictures[40:60] = [np.full_like(pictures[0], 200)] * 20
    write_video(video := tmp_path / "cloud.mp4", pictures)
    write_detections(video, flight[1])
    found = analyse(video)
    (notice,) = found.summary["notices"]
    assert notice.startswith("stabilisation was lost in frames 40–59")
    lost = found.states.filter(pl.col("frame").is_between(40, 59))
    assert lost.height > 100
    assert lost.select(pl.all_horizontal(pl.col("x_m", "speed_mps", "lane", "state").is_null()).all()).item()


def test_a_frozen_picture_is_no_stop(flight, tmp_path):
    pictures, truth = pictures_of(flight[0]), flight[1]
    pictures[11:30] = [pictures[10]] * 19
    held = [truth.filter(frame=10).with_columns(frame=frame) for frame in range(11, 30)]
    write_video(video := tmp_path / "stall.mp4", pictures)
    write_detections(video, pl.concat([truth.filter(~pl.col("frame").is_between(11, 29)), *held]))
    found = analyse(video)
    assert found.summary["notices"][0].startswith("the picture is frozen in frames 11–29")
    assert found.events.filter(state="stop")["first_frame"].to_list() == [pytest.approx(35, abs=3)]


def test_one_white_frame_is_bridged(flight, found, tmp_path):
    pictures = pictures_of(flight[0])
    pictures[50] = np.full_like(pictures[0], 255)
    write_video(video := tmp_path / "flash.mp4", pictures)
    write_detections(video, flight[1])
    flashed = analyse(video)
    assert flashed.summary["notices"] == []
    assert flashed.events["state"].to_list() == found.events["state"].to_list()


def correct(flight, tmp_path, *rows):
    (table := tmp_path / "states.csv").write_text("\n".join(["flight,first_frame,last_frame,x,y,state", *rows]))
    return analyse(flight[0], corrections=table)


def pixel_on(truth, vehicle, frame):
    x1, y1, x2, y2 = truth.filter(vehicle=vehicle, frame=frame).select("x1", "y1", "x2", "y2").row(0)
    return f"{(x1 + x2) / 2:.0f},{(y1 + y2) / 2:.0f}"


def test_a_row_of_states_csv_overrides_its_stretch_and_nothing_else(flight, found, tmp_path):
    changed = correct(
        flight, tmp_path, f"RING,20,39,{pixel_on(flight[1], SWERVES, 20)},Lane change", "other,0,5,1,1,stop"
    )
    differing = changed.states.filter(changed.states["state"].ne_missing(found.states["state"]))
    assert differing["frame"].to_list() == list(range(20, 40))
    assert set(differing["track"]) == {rows_of(found.states, flight[1], SWERVES)["track"][0]}
    assert set(differing["state"]) == {"lane_change"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["ring,20,30,2,2,stop"], "line 2: no vehicle is tracked at 2, 2 in frame 20"),
        (["ring,20,100,{on},stop"], r"line 2: frame 100 is past the end of the flight \(100 frames\)"),
        (["ring,30,20,{on},stop"], "line 2: frames 30 to 20 are no stretch"),
        (["ring,20,30,{on},parked"], "line 2: 'parked' is no state"),
        (["ring,20,30,{on},stop", "ring,20,25,{on},safe"], "line 3: line 2 gives this vehicle another state"),
    ],
)
def test_a_faulty_row_of_states_csv_is_named(flight, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        correct(flight, tmp_path, *(row.format(on=pixel_on(flight[1], SWERVES, 20)) for row in rows))


def test_a_parked_car_is_known_again_minutes_later():
    """The drone hovers over it, looks away for two minutes, and comes back."""
    count, still = 1400, np.tile(np.eye(3), (1400, 1, 1))
    frames, yes = np.arange(count), np.ones(count, bool)
    motion = Motion((640, 360), frames, frames / 10, 0 * frames, yes, yes, ~yes, still)
    rows = [(frame, None, 1, x, 100, x + 30, 112) for frame in (*range(50), *range(1350, 1400)) for x in (100, 300)]
    boxes = pl.DataFrame(rows, DETECTIONS, orient="row").with_columns(colour=pl.Series(np.full((200, 3), 90, np.uint8)))
    assert track_vehicles(motion, boxes, 0, 4.5).lookalikes.rows() == [(3, 1), (4, 2)]
