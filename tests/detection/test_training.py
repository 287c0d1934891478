import errno
import io
import os
import random
import re
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from PIL import Image

from carview.detection.scratch import lay_out
from carview.detection.steps import DetectorTraining
from carview.errors import CarviewError, InputError
from tests.detector_sets import add_detector_set, write_recipe
from tests.scenes import detectors_for, draw_car, plate_pixels


def training(home, name="cars", say=lambda line: None):
    if not (folder := home / "inputs" / "detectors" / name).exists():
        add_detector_set(folder)
    detectors = detectors_for(home)
    return DetectorTraining(detectors.workspace, detectors, name, say)


def test_the_weights_tell_nothing_of_where_or_when_they_were_made(tmp_path):
    first, second = (training(write_recipe(tmp_path / name)).model.read("weights.pt") for name in ("one", "other"))
    assert first == second
    with zipfile.ZipFile(io.BytesIO(first)) as archive:
        pickled = archive.read(next(name for name in archive.namelist() if name.endswith("data.pkl")))
    for secret in (str(tmp_path), "/tmp", "git", "tiny.yaml", date.today().isoformat()):
        assert secret.encode() not in pickled
    model = torch.load(io.BytesIO(first), weights_only=False)["model"]
    assert {weight.dtype for weight in model.parameters()} == {torch.float16}


def test_training_leaves_the_process_and_the_folders_as_they_were(tmp_path, monkeypatch):
    import carview.detection.yolo.training  # noqa: F401

    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), torch.are_deterministic_algorithms_enabled(), dict(os.environ)

    monkeypatch.chdir(tmp_path)
    cars = training(write_recipe(tmp_path / "home", epochs=1))
    _ = cars.start
    before = state()
    _ = cars.model
    assert state() == before
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert list((tmp_path / "home" / "scratch").rglob("*.jpg")) == []


def test_after_a_full_disk_training_carries_on_from_the_last_whole_epoch(tmp_path, monkeypatch):
    home, lines, write_bytes = write_recipe(tmp_path, epochs=4), [], Path.write_bytes

    def fill_up_after_two_epochs(path, data):
        if lines and lines[-1].startswith("epoch 2/4"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up_after_two_epochs)
        with pytest.raises(CarviewError, match="disk is full"):
            _ = training(home, say=lines.append).model
    loss_of_epoch_two, lines = re.search(r"loss ([\d.]+)", lines[-1])[1], []

    history = training(home, say=lines.append).model.table("history")
    assert [line.partition(":")[0] for line in lines[1:]] == ["carrying on after epoch 2", "epoch 3/4", "epoch 4/4"]
    assert history["epoch"].to_list() == [1, 2, 3, 4]
    assert f"{history['train_loss'][1]:.2f}" == loss_of_epoch_two
    assert list((home / "data" / "caches" / "checkpoints").iterdir()) == []


def test_a_role_s_yolo_is_fine_tuned_and_its_lost_classes_are_named(tmp_path, untrained_yolo):
    role = f"[detectors]\nplate = '{untrained_yolo('face', 'License_Plate')}'"
    plate = training(write_recipe(tmp_path, start="", epochs=1, more=role), "plate")
    assert plate.model.summary["start"] == "untrained.pt"
    assert plate.notices() == [
        "detectors/plate: untrained.pt finds face, which classes.txt lacks, so the new model will not."
    ]
    assert str(tmp_path.parent).encode() not in plate.model.read("weights.pt")
    assert b"carview-yolo" not in plate.model.read("weights.pt")


@pytest.mark.parametrize("name", ["cars", "vehicle"])
def test_with_no_yolo_to_fine_tune_a_nano_one_starts_from_scratch(tmp_path, name):
    found = training(write_recipe(tmp_path, start="", more="[detectors]\nvehicle = 'facebook/detr-resnet-50'"), name)
    assert found.start.summary["name"] == "yolo11n.yaml"
    assert "trained from scratch" in found.notices()[0]
    assert not (tmp_path / "data" / "pins").exists()


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("yolo99n.yaml", "a YOLO detector cannot be trained from this"),
        ("yolo11n-seg.yaml", "its last layer is Segment"),
        ("layouts/mine.yaml", "there is no such file"),
        ("yolo11n.pt", "there is no such file"),
        ("carview.toml", "it is not a .pt file"),
        ("models:/detector-plate/1", "which has no versions"),
        ("models:/detector-plate@champion", "is named by its number"),
    ],
)
def test_a_start_that_cannot_be_used_stops_that_detector_and_names_the_setting(tmp_path, start, cause):
    with pytest.raises(InputError, match=rf"{cause}.*detector_training\.start"):
        _ = training(write_recipe(tmp_path, start=start)).model


def test_a_photo_is_trained_on_upright(store, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    draw_car(0).transpose(Image.Transpose.ROTATE_90).save(sideways := io.BytesIO(), "JPEG", exif=exif, quality=95)
    row = {"image": "a.jpg", "picture": store.add_picture(sideways.getvalue()), "split": "train", "boxes": []}
    lay_out(store, pl.DataFrame([row]), tmp_path, 96)
    (written,) = map(Image.open, (tmp_path / "images" / "train").iterdir())
    assert written.size == (96, 64)
    assert plate_pixels(written)[51, 48]


def test_test_pictures_without_labels_are_not_scored_as_zero(tmp_path):
    cars = training(write_recipe(tmp_path, epochs=1))
    for labels in tmp_path.glob("inputs/detectors/cars/labels/test/*"):
        labels.unlink()
    assert list(cars.model.summary["scores"]) == ["validation"]
    assert "so they are not scored" in " ".join(cars.labelled.dataset.summary["notices"])
