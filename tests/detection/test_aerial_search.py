"""The search, around a stand-in network that finds white patches of the lengths that it knows."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from carview.detection.aerial_search import AerialSearch
from carview.detection.boxes import Box, Detection
from carview.detection.tiling import joined, one_for_each_vehicle, tiles

UHD = 3840, 2160


def drawn(size, boxes):
    picture = Image.new("RGB", size)
    for x1, y1, x2, y2 in boxes:
        ImageDraw.Draw(picture).rectangle((x1, y1, x2 - 1, y2 - 1), "white")
    return picture


def search(picture, *, detail=3840, trained_side=640, lengths=(1, 9999)):
    """The boxes found, and the size of each tile that the network was given."""
    given = []

    def detect_tile(pixels):
        given.append(pixels.shape[1::-1])
        patches = cv2.connectedComponentsWithStats((pixels[..., 0] > 127).astype(np.uint8))[2][1:, :4].tolist()
        known = [patch for patch in patches if lengths[0] <= max(patch[2:]) <= lengths[1]]
        return [Detection("car", 0.9, Box(x, y, x + width, y + height)) for x, y, width, height in known]

    return sorted(each.box for each in AerialSearch(detect_tile, detail, trained_side, 32).find(picture)), given


def grid(size, length, step):
    columns, rows = range(8, size[0] - length, step), range(8, size[1] - length, step)
    return [Box(x, y, x + length, y + length // 2) for x in columns for y in rows]


def test_each_of_thousands_of_small_cars_in_a_4k_frame_comes_out_once():
    cars = grid(UHD, 28, 46)
    assert len(cars) > 3000
    assert search(drawn(UHD, cars), lengths=(20, 60))[0] == cars


@pytest.mark.parametrize("length", [30, 120, 140, 400, 1500])
def test_a_vehicle_is_whole_wherever_the_seams_cut_it(length):
    parts = tiles((2400, 2400))
    assert len(parts) == 4
    for start in range(1130 - length, 1290, 7):
        for vehicle in (Box(start, 1190, start + length, 1210), Box(start, start, start + length, start + length)):
            vehicle = vehicle.clipped((2400, 2400))
            shown = {tile: vehicle.intersection(tile) for tile in parts}
            seen = {tile: [Detection("bus", 0.8, part)] if part.area else [] for tile, part in shown.items()}
            assert [each.box for each in joined(seen)] == [vehicle]


def test_a_confident_part_gives_way_to_the_whole_and_queued_buses_stay_apart():
    left, right = tiles((2400, 400))
    first, second = Box(1000, 100, 1190, 130), Box(1194, 100, 1384, 130)
    found = {
        left: [Detection("bus", 0.5, first), Detection("car", 0.9, second.intersection(left))],
        right: [Detection("car", 0.9, first.intersection(right)), Detection("bus", 0.6, second)],
    }
    assert joined(found) == [Detection("bus", 0.6, second), Detection("bus", 0.5, first)]


def test_a_truck_is_not_also_a_car_or_its_own_trailer_but_a_car_beside_a_slanting_bus_is_kept():
    truck, bus = Detection("truck", 0.9, Box(0, 0, 90, 20)), Detection("bus", 0.8, Box(200, 0, 280, 80))
    beside = Detection("car", 0.7, Box(248, 0, 280, 32))
    doubles = [Detection("car", 0.5, Box(2, 0, 88, 21)), Detection("truck", 0.3, Box(50, 0, 90, 20))]
    assert one_for_each_vehicle([*doubles, beside, bus, truck]) == [truck, bus, beside]


def test_tiles_add_under_a_fifth_to_a_4k_frame_and_nothing_to_a_small_one():
    assert sum(tile.area for tile in tiles(UHD)) < 1.2 * 3840 * 2160
    assert tiles((1280, 720)) == [Box(0, 0, 1280, 720)]


def test_vehicles_of_a_known_length_take_one_look_at_the_trained_size():
    cars = grid((1280, 720), 64, 200)
    assert search(drawn((1280, 720), cars)) == (cars, [(640, 360)])


def test_vehicles_that_are_too_large_are_looked_at_from_further_away():
    cars = grid((1280, 720), 128, 200)
    assert search(drawn((1280, 720), cars)) == (cars, [(640, 360), (320, 180)])


def test_a_lone_large_car_is_not_lost_to_a_closer_look():
    car = Box(100, 100, 200, 150)
    assert search(drawn((1280, 720), [car]), lengths=(20, 60)) == ([car], [(640, 360), (1280, 720)])


def test_detail_bounds_the_search_of_an_empty_frame():
    assert search(Image.new("L", UHD), detail=1280) == ([], [(640, 360), (1280, 720)])
