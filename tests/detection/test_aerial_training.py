import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
from PIL import Image, ImageDraw

from carview.detection.aerial_augmentation import cut_patch
from carview.detection.aerial_scale import training_sides
from carview.detection.boxes import Box
from carview.detection.detectors import Detectors
from carview.detection.registration import register
from carview.detection.steps import DetectorTraining
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace
from tests.detector_sets import write_recipe

COUNT_VANS = """
import sys, mlflow, pandas
found = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.DataFrame({"image": [open("frame.jpg", "rb").read()]}))
print((found.label == "Van").sum())
"""


def picture_row(size, lengths, x=0.5):
    boxes = [{"x": x, "y": 0.5, "width": length / size[0], "height": 0.001} for length in lengths]
    return {"width": size[0], "height": size[1], "boxes": boxes}


def test_pictures_are_scaled_until_their_median_vehicle_is_32_px_long():
    uhd = 3840, 2160
    rows = [
        picture_row(uhd, [60, 64, 200]),
        picture_row(uhd, [60, 64, 64, 64]),
        picture_row(uhd, [200]),
        picture_row(uhd, [10, 10, 10], x=0.001),
        picture_row((1000, 500), [16, 16, 16]),
        picture_row((800, 600), []),
    ]
    assert training_sides(pl.DataFrame(rows)) == [1920, 1920, 1920, 1920, 1000, 800]


def test_boxes_follow_their_vehicle_through_turns_mirrors_and_zooms():
    picture = Image.new("RGB", (400, 400))
    ImageDraw.Draw(picture).rounded_rectangle((170, 190, 229, 213), 7, "white")
    generator, aspects = np.random.default_rng(0), []
    for _ in range(100):
        patch, rows = cut_patch(
            np.asarray(picture), np.array([[2.0, 170, 190, 230, 214]]), (200, 160), generator, may_slant=True
        )
        if len(rows) and rows[0, 1:].min() > 0 and rows[0, 3] < 200 and rows[0, 4] < 160:
            white = np.argwhere(patch[..., 0] > 127)[:, ::-1]
            assert rows[0] == pytest.approx([2, *white.min(axis=0), *white.max(axis=0) + 1], abs=1.2)
            aspects.append((rows[0, 3] - rows[0, 1]) / (rows[0, 4] - rows[0, 2]))
    assert min(aspects) == pytest.approx(0.4)
    assert max(aspects) == pytest.approx(2.5)
    assert any(0.8 < aspect < 1.25 for aspect in aspects)


def car_park(size, seed):
    """White cars of 64 by 28 px, on noise that keeps the pictures from being near-duplicates."""
    generator = np.random.default_rng(seed)
    picture = Image.fromarray(generator.integers(0, 90, (8, 8, 3), np.uint8)).resize(size)
    cells = [(x, y) for x in range(0, size[0] - 127, 128) for y in range(0, size[1] - 127, 128)]
    cars = [Box(0, 0, 64, 28).moved(*(cell + generator.integers(8, 56, 2)).tolist()) for cell in cells]
    for car in cars:
        ImageDraw.Draw(picture).rounded_rectangle(car, 8, "white")
    return picture, cars


def test_a_detector_trained_on_small_pictures_finds_the_cars_of_a_4k_frame(tmp_path, monkeypatch):
    folder = tmp_path / "inputs" / "detectors" / "aerial"
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "classes.txt").write_text("person\nVan\n")
    for seed, site in enumerate(["graz"] * 6 + ["lyon"] * 2 + ["bonn"]):
        picture, cars = car_park((512, 512), seed)
        picture.save(folder / "images" / f"{site}-{seed}.png")
        rows = [" ".join(map(str, [1, *np.divide([*car.centre, car.width, car.height], 512)])) for car in cars]
        (folder / "labels" / f"{site}-{seed}.txt").write_text("\n".join(rows))
    write_recipe(tmp_path, epochs=16, more="[detectors]\naerial = 'trained.pt'")
    monkeypatch.setenv("CARVIEW_DETECTOR_TRAINING__IMAGE_SIZE", "128")
    workspace = Workspace.open(tmp_path)
    detectors = Detectors(workspace, Compute("cpu"))
    model = (training := DetectorTraining(workspace, detectors, "aerial")).model
    assert model.summary["scores"]["test"]["classes"]["Van"]["mAP50"] > 0.9
    recorded = torch.load(io.BytesIO(weights := model.read("weights.pt")), weights_only=False)["train_args"]
    assert recorded == {"task": "detect", "imgsz": 256, "vehicle_length": 32}

    (tmp_path / "trained.pt").write_bytes(weights)
    picture, cars = car_park((3840, 2160), 9)
    found = detectors.aerial.detect(picture)
    assert {each.label for each in found} == {"car"}
    assert len(cars) == 480
    assert sum(sum(car.overlap(each.box) > 0.5 for each in found) == 1 for car in cars) > 440

    registry = Registry(workspace)
    picture.save(tmp_path / "frame.jpg", quality=95)
    # In a process of its own, since loading it puts its copy of carview first on the path.
    command = [sys.executable, "-c", COUNT_VANS, registry.download(register(training, registry), "")]
    assert int(subprocess.check_output(command, cwd=tmp_path).splitlines()[-1]) > 400
