import io
import itertools

import cv2
import numpy as np
import polars as pl
import pytest

from carview.angles import signed_difference
from carview.errors import CarviewError
from carview.media.video import index_frames, is_render, read_frames
from carview.synthetic.film import PLATE_CORNERS, film_walkaround, key_angles
from carview.synthetic.truth_sheet import truth_sheet


@pytest.fixture(scope="module")
def film():
    return film_walkaround(3, size=(640, 360), seconds=8, rate=2)


def decoded(film):
    frames = index_frames(io.BytesIO(film.video), "film")
    return [np.asarray(picture) for _, picture in read_frames(io.BytesIO(film.video), "film", frames["timestamp"])]


def main_plates(film):
    return film.objects.filter(label="plate", is_main=True).join(film.frames, on="frame")


def test_the_video_has_the_frames_and_times_of_its_truth(film):
    frames = index_frames(io.BytesIO(film.video), "film")
    assert frames["time"].to_list() == film.frames["time"].to_list() == [frame / 2 for frame in range(16)]
    assert is_render(io.BytesIO(film.video), "film")


def test_a_seed_gives_the_same_film_again_and_another_seed_another(film):
    again, other = (film_walkaround(seed, size=(640, 360), seconds=8, rate=2) for seed in (3, 4))
    assert again.video == film.video
    assert again.objects.equals(film.objects)
    assert main_plates(other)["text"][0] != main_plates(film)["text"][0]


def test_the_angles_follow_the_projects_convention(film):
    """From the right side the nose points right, so the front plate lies right of the middle from 0° to 90°."""
    cars = film.objects.filter(label="car", is_main=True).select("frame", middle=(pl.col("x1") + pl.col("x2")) / 2)
    plates = main_plates(film).join(cars, on="frame")
    front = plates.filter(object=plates["object"][0])
    assert abs(signed_difference(front["angle"][0], 0)) < 1
    assert (front.filter(pl.col("angle").is_between(15, 90)).select(pl.col("x1") > pl.col("middle")).to_series()).all()
    assert front.filter(pl.col("angle").is_between(15, 90)).height > 0
    assert front.filter(pl.col("angle").is_between(90, 270)).is_empty()


def test_the_true_corners_cut_the_same_plate_out_of_every_frame(film):
    pictures, flat = decoded(film), np.float32([[0, 0], [96, 0], [96, 24], [0, 24]])
    cuts = []
    for row in main_plates(film).filter(pl.col("x2") - pl.col("x1") > 30).iter_rows(named=True):
        corners = np.float32([row[name] for name in PLATE_CORNERS]).reshape(4, 2)
        assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx(
            [row[end] for end in ("x1", "y1", "x2", "y2")], abs=1.5
        )
        cut = cv2.warpPerspective(pictures[row["frame"]], cv2.getPerspectiveTransform(corners - 0.5, flat), (96, 24))
        cuts.append(cut[4:-4, 12:-6].mean(axis=2).ravel())
    assert len(cuts) >= 5
    # The lettering alone decides this: a shift of two pixels would bring it near zero.
    assert np.corrcoef(cuts).min() > 0.75


def test_other_cars_and_a_passer_by_are_seen(film):
    others = film.objects.filter(is_main=False)
    assert set(others["label"]) == {"car", "plate", "person", "face"}
    assert others.filter(label="car")["object"].n_unique() >= 3
    assert film.objects.filter(label="car", is_main=True).height == 16


@pytest.mark.parametrize("size", [(1920, 1080), (181, 321), (900, 100), (16, 16)])
def test_any_size_shows_the_same_walk(film, size):
    other = film_walkaround(3, size=size, seconds=2, rate=2)
    assert decoded(other)[0].shape == (size[1], size[0], 3)
    assert other.frames["angle"].to_list() == pytest.approx(film.frames["angle"].gather_every(5).to_list())
    car, reference = (each.objects.filter(label="car", is_main=True).row(0, named=True) for each in (other, film))
    zoom = other.frames["focal"][0] / film.frames["focal"][0]
    assert car["x2"] - car["x1"] == pytest.approx((reference["x2"] - reference["x1"]) * zoom, abs=4)


def test_key_angles_are_true_and_in_the_order_of_the_walk(film):
    keys = key_angles(film.frames, 90)
    assert (keys["frame"][0], keys["frame"][-1], keys.height) == (0, 15, 5)
    assert all(50 < abs(signed_difference(after, before)) < 130 for before, after in itertools.pairwise(keys["angle"]))
    assert truth_sheet(film).size == (2560, 720)


@pytest.mark.parametrize("options", [{"size": (0, 100)}, {"size": (9000, 100)}, {"seconds": 0}, {"rate": -1}])
def test_an_impossible_film_is_refused(options):
    with pytest.raises(CarviewError, match=r"each side must be|at least 2 frames"):
        film_walkaround(0, **options)
