from collections import Counter

import numpy as np
import polars as pl
import pytest
from PIL import ImageOps

from carview.dataset.likeness import perceptual_hash
from carview.dataset.split import build_split, find_leaks, split_pictures, too_few_vehicles
from carview.dataset.vehicles import group_vehicles
from carview.errors import CarviewError
from carview.media.photo import encode_jpeg
from carview.settings import DatasetSettings
from carview.storage.store import Output
from tests.scenes import draw_car, opened


def pictures(files, likeness=None):
    """One picture for each (collection, file, vehicle id)."""
    table = pl.DataFrame(files, dict.fromkeys(["collection", "content", "vehicle"], pl.String), orient="row")
    random = np.random.default_rng(0)
    table = table.with_columns(
        source="content",
        anchor=pl.lit("key"),
        picture="content",
        likeness=pl.Series(likeness or [random.bytes(32) for _ in files]),
    )
    return table.with_columns(given_vehicle="vehicle", vehicle=group_vehicles(table))


def split(store, files):
    table = pictures(files)
    dataset = store.step("orientation_dataset", 1, {}, {"files": files}, lambda: Output({"orientation_dataset": table}))
    return build_split(store, dataset, DatasetSettings())


def places(version):
    return dict(version.table().select("content", "split").iter_rows())


def cars(collection, count):
    return [(collection, f"{collection}-file-{number}", f"{collection}-{number}") for number in range(count)]


def test_each_collection_is_split_by_the_shares(store):
    table = split(store, cars("videos", 30) + cars("photos", 100)).table()
    assert Counter(table.filter(collection="videos")["split"]) == {"train": 21, "test": 6, "validation": 3}
    assert Counter(table.filter(collection="photos")["split"]) == {"train": 70, "test": 20, "validation": 10}


def test_a_new_video_moves_no_vehicle_between_splits(store):
    earlier = {}
    for count in range(1, 21):
        now = places(split(store, cars("videos", count)))
        assert earlier.items() <= now.items()
        earlier = now
    assert Counter(earlier.values()) == {"train": 14, "test": 4, "validation": 2}


def test_a_vehicle_keeps_its_split_through_removal_and_renaming(store):
    files = cars("videos", 10)
    before = places(split(store, files))
    split(store, cars("others", 7))
    assert places(split(store, [("videos", file, f"renamed-{vehicle}") for _, file, vehicle in files])) == before


def test_vehicles_that_turn_out_to_be_one_go_to_train_for_good(store):
    files = cars("videos", 10)
    before = places(split(store, files))
    joined = [next(file for file in before if before[file] == name) for name in ("test", "validation")]
    merged = split(store, [("videos", file, "golf" if file in joined else vehicle) for _, file, vehicle in files])
    assert places(merged) == before | dict.fromkeys(joined, "train")
    assert "Vehicle golf" in merged.summary["notices"][0]
    assert places(split(store, files)) == places(merged)


def test_one_file_under_two_names_and_one_id_in_two_cases_are_one_vehicle():
    table = pictures(
        [("videos", "a", "golf"), ("videos", "a", "copy"), ("photos", "b", "GOLF"), ("photos", "c", "polo")]
    )
    assert table["vehicle"].to_list() == ["GOLF", "GOLF", "GOLF", "polo"]


def test_a_no_break_space_does_not_make_another_vehicle():
    assert pictures([("videos", "a", "golf 2"), ("photos", "b", "golf\u00a02")])["vehicle"].n_unique() == 1


def test_photos_without_an_id_join_their_near_duplicates():
    original = draw_car(50, seed=1)
    smaller = opened(encode_jpeg(original.resize((144, 96)), quality=70))
    hashes = [perceptual_hash(photo) for photo in (original, smaller, ImageOps.mirror(original), draw_car(200, seed=2))]
    table = pictures([("photos", "a", "golf"), *(("photos", file, None) for file in "bcd")], hashes)
    assert table["vehicle"].to_list() == ["golf", "golf", "golf", "photo-d"]


def test_a_leak_is_found_and_stops_every_reader(store):
    table = pictures([("videos", "a", "golf"), ("videos", "b", "golf")]).with_columns(
        split=pl.Series(["train", "test"])
    )
    assert find_leaks(table) == ["golf"]
    with pytest.raises(CarviewError, match="golf is in two splits"):
        split_pictures(store.step("vehicle_split", 1, {}, {}, lambda: Output({"vehicle_split": table})))


def test_three_vehicles_are_enough_to_train(store):
    assert "needs at least 3 vehicles" in too_few_vehicles(split(store, cars("videos", 2)))
    assert too_few_vehicles(split(store, cars("videos", 3))) is None
