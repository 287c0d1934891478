import polars as pl
import pytest

from carview.detection.boxes import Box
from carview.privacy.flags import View, flags_along, flags_of
from carview.privacy.masks import Mask
from carview.privacy.spans import find_spans

CAR = Box(100, 20, 300, 120)


def plate(x, score=0.9, origin="detected", label="plate"):
    box = Box(x - 10, 90, x + 10, 100)
    return Mask(label, score, origin, box, box)


@pytest.mark.parametrize(
    ("angle", "vehicle", "masks", "flags"),
    [
        (0, CAR, [plate(200)], []),
        (0, CAR, [plate(200, origin="carried")], []),
        (90, None, [plate(200)], ["no_vehicle"]),
        (0, CAR, [], ["no_plate"]),
        (None, CAR, [], ["no_plate"]),
        (0, CAR, [plate(20)], ["no_plate"]),
        (0, CAR, [plate(200, origin="carried")._replace(box=Box(170, 70, 230, 120))], ["no_plate"]),
        (0, CAR, [plate(200, score=0.1)], ["no_plate"]),
        (0, CAR, [plate(200, label="face")], ["no_plate"]),
        (0, CAR, [plate(200, origin="checked")], ["still_found", "no_plate"]),
        (0, CAR, [plate(200), plate(20, 0.1, "checked")], []),
        *((angle, CAR, [], []) for angle in (75, 105, 255, 285)),
        *((angle, CAR, [], ["no_plate"]) for angle in (74.9, 105.1, 254.9, 285.1)),
    ],
)
def test_the_flags_of_one_picture(angle, vehicle, masks, flags):
    assert flags_of(View(vehicle, angle, masks), 0.25) == flags


@pytest.mark.parametrize(("angle", "end", "door"), [(50, 280, 170), (130, 120, 230), (230, 280, 170), (310, 120, 230)])
def test_lettering_on_a_door_does_not_pass_for_the_plate(angle, end, door):
    assert flags_of(View(CAR, angle, [plate(end)]), 0.25) == []
    assert flags_of(View(CAR, angle, [plate(door)]), 0.25) == ["no_plate"]


@pytest.mark.parametrize(("last_seen_at", "flags"), [(295, []), (260, ["no_plate"])])
def test_frames_are_excused_only_past_where_the_plate_went_round_the_corner(last_seen_at, flags):
    views = [View(CAR, 55, []), View(CAR, 45, [plate(last_seen_at)]), View(CAR, 65, []), View(CAR, 115, [])]
    assert flags_along([*views, View(CAR, 10, [plate(210)])], 0.25) == [["no_plate"], [], flags, ["no_plate"], []]


def test_a_neighbours_plate_at_the_cars_end_excuses_nothing():
    views = [View(CAR, 10, []), View(CAR, 41, [plate(295)]), View(CAR, 60, [])]
    assert flags_along(views, 0.25)[-1] == ["no_plate"]


def spans_of(flag_at):
    angles = range(360)
    columns = {"timestamp": angles, "frame": angles, "angle": angles, "time": [angle / 10 for angle in angles]}
    table = pl.DataFrame({**columns, "flag": pl.Series(map(flag_at, angles), dtype=pl.String)})
    spans = find_spans(table.with_columns(content=pl.lit("a"), name=pl.lit("golf.mp4")))
    return [(span.flag, span.end, span.stretches) for span in spans]


def test_a_car_with_no_front_plate_is_one_span():
    assert spans_of(lambda angle: None if 75 <= angle <= 285 else "no_plate") == [
        ("no_plate", "front", [(0, 74), (286, 359)])
    ]


def test_a_span_has_one_reason_and_bridges_only_short_gaps():
    flags = {10: "no_vehicle", 11: "no_vehicle", 12: "still_found", 15: "no_vehicle", 99: "no_vehicle"}
    assert spans_of((flags | {200: "outdated_masks"}).get) == [
        ("no_vehicle", None, [(10, 11), (15, 15)]),
        ("still_found", None, [(12, 12)]),
        ("no_vehicle", None, [(99, 99)]),
    ]
