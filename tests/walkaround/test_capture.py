import numpy as np
import polars as pl

from carview.walkaround.capture import report_capture


def report(travelled, sharpness=100.0, cut_off=(), anchor="key"):
    """At 30 frames a second, with the vehicle sighted in every tenth."""
    numbers = np.arange(len(travelled))
    labels = pl.DataFrame(
        {"timestamp": numbers, "time": numbers / 30, "angle": travelled % 360, "sharpness": sharpness}
    )
    sightings = pl.DataFrame({"timestamp": numbers, "x1": 5.0, "is_cut_off": np.isin(numbers, cut_off)}).gather_every(
        10
    )
    return report_capture(labels.with_columns(anchor=pl.lit(anchor)), sightings).summary


def test_a_good_lap_needs_no_advice():
    summary = report(np.arange(0, -360, -0.5))
    assert summary["advice"] == []
    assert (summary["degrees_covered"], summary["degrees_per_second"]) == (360, 15)
    assert summary["direction"] == "counter-clockwise"


def test_an_open_lap_names_the_part_to_film_across_the_front():
    assert report(np.arange(30, 320.1, 0.5))["advice"] == [
        "The lap is not closed: it covers 290°. Walk on until you are past where you began.",
        "No frame is labelled from 321° to 29° (front). Film that part again.",
    ]


def test_no_side_is_named_while_the_front_is_unknown():
    assert (
        "from 200° to 359°, counting clockwise from where you began"
        in report(np.arange(200.0), anchor="first_frame")["advice"][1]
    )


def test_a_quick_walk_is_told_its_limit():
    (advice,) = report(np.arange(0, 360, 2.0))["advice"]
    assert advice.startswith("180 degrees fall between frames, at up to 60° a second. Stay under 30° a second")


def test_a_frame_every_twenty_degrees_is_a_closed_lap():
    summary = report(np.arange(0, 360, 22.5))
    assert summary["is_lap_closed"]
    assert len(summary["advice"]) == 1


def test_blur_and_a_cut_off_car_are_placed():
    angles = np.arange(360.0)
    blurred, cut_off = report(angles, np.where((angles >= 80) & (angles < 100), 20, 100.0), [170, 180])["advice"]
    assert blurred.startswith("The frames are blurred from 80° to 99° (right).")
    assert cut_off.startswith("The car is cut off from 166° to 185° (back).")
