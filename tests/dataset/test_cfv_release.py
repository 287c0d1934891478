"""The release is not at hand, so these tests run on generated files of its shape."""

import hashlib
import io
import math
import shutil
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from upath import UPath

from carview.dataset.assembly import build_dataset
from carview.dataset.catalog import build_catalog
from carview.dataset.export import export_cfv
from carview.dataset.photo_sets import EvaluationSet, PhotoSet
from carview.dataset.release_archives import read_archive
from carview.dataset.split import build_split, find_leaks
from carview.errors import InputError
from carview.status import workspace_status
from carview.storage.inputs import InputFile
from carview.storage.places import fingerprint
from carview.storage.store import Store
from carview.workspace import Workspace
from tests.dataset.releases import (
    BOX,
    as_converted_parquet,
    as_csv,
    as_parquet,
    as_unpacked_zip,
    as_zip,
    cars,
    jpeg,
    record,
    write,
)
from tests.pipelines.conftest import run
from tests.scenes import detectors_for

FORMS = [as_csv, as_zip, as_unpacked_zip, as_parquet, as_converted_parquet]
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 350000000\n"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def folder(home):
    return home / "inputs" / "photos" / "cfv"


def release(home):
    detectors = detectors_for(home)
    return PhotoSet(detectors.workspace, detectors, "cfv")


def imported(home):
    source = release(home)
    return sorted(source.finish().table().select("vehicle", "angle").rows()), source.errors()


def split(home):
    detectors = detectors_for(home)
    workspace = detectors.workspace
    for source in PhotoSet.all(workspace, detectors):
        source.finish()
    dataset = build_dataset(workspace.store, build_catalog(workspace, detectors, allow_removal=True))
    version = build_split(workspace.store, dataset, workspace.settings.dataset)
    assert find_leaks(version.table()) == []
    return dict(version.table().select("vehicle", "split").iter_rows()), version.summary["notices"]


@pytest.mark.parametrize("form", FORMS)
def test_each_published_form_gives_its_labels_and_pictures(home, folder, form):
    form(folder / "CFV-Dataset", "train", [record(0, 15), record(0, 360)])
    form(folder / "CFV-Dataset", "test", [record(14, 15, (60, 20, 140, 100))])
    write(folder / "CFV-Dataset" / "README.md", b"# CFV")
    source = release(home)
    table = source.finish().table().sort("vehicle", "angle")
    assert table.select("vehicle", "angle", "x1", "y1", "x2", "y2").rows() == [
        ("cfv#0", 0, *BOX),
        ("cfv#0", 15, *BOX),
        ("cfv#14", 15, 60, 20, 140, 100),
    ]
    assert table["picture"].to_list() == [hashlib.sha256(jpeg(*of)).hexdigest() for of in ((360, 0), (15, 0), (15, 14))]
    assert source.errors() == []


def test_a_run_keeps_the_published_split_and_a_second_one_reads_no_picture(home, folder, monkeypatch):
    as_parquet(folder, "train", cars(range(8)))
    as_zip(folder, "test", cars([14, 15, 16]))
    report = run(home, until_dataset=True)
    assert (report.errors, report.notices) == ([], [])
    pictures = Workspace.open(home).store.require_current("vehicle_split").table()
    assert set(pictures.filter(split="test")["vehicle"]) == {"cfv#14", "cfv#15", "cfv#16"}
    assert Counter(pictures["split"]) == {"train": 14, "validation": 2, "test": 6}

    monkeypatch.delattr(InputFile, "open")
    monkeypatch.delattr(Store, "read_picture")
    assert run(home, until_dataset=True).ran == []
    (status,) = workspace_status(Workspace.open(home))["photo_sets"]
    assert (status["state"], status["images"]) == ("ready", 22)


def test_validation_is_an_eighth_of_the_train_part_however_large_the_test_part(home, folder):
    as_parquet(folder, "train", cars(range(24), [0]))
    as_parquet(folder, "test", cars(range(24, 48), [0]))
    assert Counter(split(home)[0].values()) == {"train": 21, "validation": 3, "test": 24}


def test_a_stored_split_outlives_a_published_one(home, folder):
    for part, identity in (("train", 1), ("val", 2), ("test", 3)):
        as_csv(folder, part, cars([identity]))
    before = {"cfv#1": "train", "cfv#2": "validation", "cfv#3": "test"}
    assert split(home) == (before, [])
    as_csv(folder, "train", cars([3]))
    as_csv(folder, "test", cars([1, 4]))
    places, notices = split(home)
    assert places == before | {"cfv#4": "test"}
    assert notices[0].startswith("Published in test, but kept in train, where an earlier run put them: cfv#1.")
    assert notices[1].startswith("Published in train, but kept in test, where an earlier run put them: cfv#3.")


def test_a_vehicle_in_both_parts_goes_to_train(home, folder):
    as_csv(folder, "train", cars([1, 2]))
    as_csv(folder, "test", [record(1, 0), record(1, 90), record(3, 0)])
    places, (notice,) = split(home)
    assert places == {"cfv#1": "train", "cfv#2": "validation", "cfv#3": "test"}
    assert notice.startswith("Published in both test and train, but kept in train alone: cfv#1.")
    assert release(home).photos.summary["pictures"] == 6


def test_a_renamed_release_in_another_form_keeps_its_vehicles_where_they_were(home, folder):
    as_csv(folder, "train", cars(range(8), [0]))
    before, _ = split(home)
    shutil.rmtree(folder)
    as_zip(folder.with_name("full-view"), "train", cars(range(8), [0]))
    assert split(home) == ({name.replace("cfv", "full-view"): place for name, place in before.items()}, [])


def test_a_bare_number_is_not_the_same_number_in_another_set(home, folder):
    as_csv(folder, "test", [record(3, 0), record("3.0", 50, seed=3)])
    write(folder.with_name("dealer") / "a.jpg", jpeg(0, 99))
    write(folder.with_name("dealer") / "labels.csv", b"image,angle,vehicle\na.jpg,0,3\n")
    assert split(home) == ({"cfv#3": "test", "3": "train"}, [])


def test_an_export_imports_again_with_its_ids_and_all_three_parts(home, folder, tmp_path):
    as_csv(folder, "train", cars(range(8), [0]))
    as_csv(folder, "test", [record("=golf", 0, seed=20)])
    before, _ = split(home)
    export_cfv(Workspace.open(home).store, UPath(tmp_path / "other" / "inputs" / "photos" / "exported"))
    assert split(tmp_path / "other") == (before, [])
    assert before["=golf"] == "test"


def test_an_evaluation_set_takes_every_part(home):
    as_parquet(home / "inputs" / "evaluation" / "cfv", "train", cars([0]))
    as_parquet(home / "inputs" / "evaluation" / "cfv", "test", cars([14]))
    detectors = detectors_for(home)
    assert EvaluationSet(detectors.workspace, detectors, "cfv").finish().table().height == 4


@pytest.mark.parametrize("form", [as_csv, as_zip, as_parquet])
def test_where_the_authors_found_no_car_our_detector_looks(home, folder, form):
    boxes = [[value] * 4 for value in (None, math.nan, 0.0, -1.0)]
    form(folder, "train", [record(identity, 0, box) for identity, box in enumerate(boxes)])
    source = release(home)
    # The drawn car's body starts 48 pixels left of the middle.
    assert source.finish().table()["x1"].to_list() == pytest.approx([48] * 4, abs=2)
    assert source.errors() == []


@pytest.mark.parametrize(
    ("form", "place"),
    [(as_csv, "train.csv, line 3"), (as_zip, "train.zip/metadata.jsonl, line 2"), (as_parquet, "5f1c.parquet, row 2")],
)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"angle": math.nan}, "angle 'nan' is not a number"),
        ({"identity": None}, "identity is empty"),
        ({"identity": math.nan}, "identity is nan"),
        ({"x2": math.nan}, "x2 'nan' is not a number"),
        ({"x1": 300.0, "x2": 400.0}, "the box lies outside"),
        ({"data": None}, "no p"),
    ],
)
def test_a_faulty_row_stops_only_itself(home, folder, form, place, change, cause):
    form(folder, "train", [record(1, 0), record(1, 50) | change, record(2, 90)])
    rows, (error,) = imported(home)
    assert rows == [("cfv#1", 0), ("cfv#2", 90)]
    assert error.startswith("photos/cfv/")
    assert cause in error.partition(f"{place}: ")[2]


@pytest.mark.parametrize(
    ("form", "name"), [(as_csv, "images/1/50.jpg"), (as_zip, "train.zip/1/50.jpg"), (as_parquet, ".parquet/row-2")]
)
def test_a_broken_picture_stops_only_itself(home, folder, form, name):
    form(folder, "train", [record(1, 0), record(1, 50) | {"data": jpeg(50, 1)[:900]}])
    rows, (error,) = imported(home)
    assert rows == [("cfv#1", 0)]
    assert f"{name}: the photo is truncated" in error


def test_a_broken_line_of_metadata_stops_only_itself(home, folder):
    metadata = as_unpacked_zip(folder, "train", cars([1]))
    metadata.write_text(metadata.read_text()[:-20])
    assert imported(home) == (
        [("cfv#1", 0)],
        ["photos/cfv/train/metadata.jsonl, line 2: this is not a JSON object. Correct or remove the line."],
    )


@pytest.mark.parametrize("form", [as_zip, as_parquet])
def test_a_file_that_is_cut_short_stops_only_itself_and_is_not_read_again(home, folder, form, monkeypatch):
    form(folder, "train", cars([1], [0]))
    path = form(folder, "test", cars([2]))
    path.write_bytes(path.read_bytes()[:3000])
    rows, (error,) = imported(home)
    assert rows == [("cfv#1", 0)]
    assert f"{path.name}: the file is truncated or damaged" in error
    monkeypatch.delattr(InputFile, "open")
    assert imported(home) == (rows, [error])


def test_a_damaged_row_group_stops_only_its_rows(home, folder):
    path = as_parquet(folder, "train", cars([1, 2, 3]), row_group_size=2)
    start, data = pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset, path.read_bytes()
    path.write_bytes(data[:start] + b"\xff" * 40 + data[start + 40 :])
    rows, (error,) = imported(home)
    assert rows == [("cfv#1", 0), ("cfv#1", 50), ("cfv#3", 0), ("cfv#3", 50)]
    assert "rows 3 to 4: the file is truncated or damaged" in error


def test_a_failing_connection_is_not_taken_for_damage(folder):
    class Dropped(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise ConnectionResetError
            return super().read(size)

    with pytest.raises(ConnectionResetError):
        list(read_archive(Dropped(as_parquet(folder, "train", cars(range(30))).read_bytes()), "train.parquet", []))


def test_a_missing_shard_is_named(home, folder):
    as_parquet(folder, "train", cars([1], [0]), "data/{}-00001-of-00002-ab12.parquet")
    assert imported(home)[1] == ["photos/cfv/data/train-00000-of-00002: this file is missing. Download it."]


@pytest.mark.parametrize("name", ["train.zip", "data/train-00000-of-00001.parquet", "train.csv", "images/1/0.jpg"])
def test_a_clone_without_git_lfs_says_what_to_run(home, folder, name):
    if name.endswith(".jpg"):
        as_csv(folder, "train", cars([1], [0]))
    write(folder / name, POINTER)
    with pytest.raises(InputError, match=f"photos/cfv/{name}: this is a Git LFS pointer.*`git lfs pull`"):
        release(home).finish()


def test_a_part_in_several_forms_is_read_once_from_one_that_works(home, folder):
    for form in FORMS:
        form(folder, "train", cars([1], [0]))
    shutil.rmtree(folder / "images")
    as_zip(folder, "test", cars([2], [0]))
    assert imported(home) == ([("cfv#1", 0), ("cfv#2", 0)], [])


def test_a_labels_csv_adds_to_a_release_and_only_a_contradiction_is_an_error(home, folder):
    as_parquet(folder, "train", cars([1]))
    for name, data in {"same.jpg": jpeg(0, 1), "other.jpg": jpeg(50, 1), "own.jpg": jpeg(90, 7)}.items():
        write(folder / name, data)
    write(folder / "labels.csv", b"image,angle,vehicle\nsame.jpg,0,1\nother.jpg,55,1\nown.jpg,90,1\n")
    rows, (error,) = imported(home)
    assert rows == [("cfv#1", 0), ("cfv#1", 90)]
    assert error.startswith("photos/cfv/labels.csv, line 3: other.jpg has another label in photos/cfv/data/train-")


def test_files_that_only_look_like_a_release_leave_a_labels_csv_its_version(home, folder):
    write(folder / "a.jpg", jpeg(0, 1))
    write(folder / "labels.csv", b"image,angle\na.jpg,0\n")
    write(folder / "train.csv", b"image,price\na.jpg,9000\n")
    write(folder / "test.zip", b"")
    labelled = fingerprint("photos/cfv", [["a.jpg", 0.0, None, None, hashlib.sha256(jpeg(0, 1)).hexdigest()]], [])
    photos = release(home).photos
    assert photos.manifest["inputs"] == {"labelled_photos": labelled}
    assert list(photos.manifest["outputs"]) == ["photos.parquet"]


def test_one_large_row_group_is_never_held_whole(folder):
    random = np.random.default_rng(0)
    rows = [record(0, 0) | {"data": random.bytes(40_000)} for _ in range(1000)]
    path = as_parquet(folder, "train", rows, write_batch_size=20)
    before = pa.total_allocated_bytes()
    with path.open("rb") as stream:
        held = [pa.total_allocated_bytes() - before for _ in read_archive(stream, "train.parquet", [])]
    assert len(held) == 1000
    assert max(held) < 40_000_000 / 4
