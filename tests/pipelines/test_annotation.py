"""`predict` with each car, arrows and GradCAM."""

import numpy as np
import pytest
from PIL import Image

from carview.detection.boxes import Box, Detection
from carview.orientation.annotation import Annotator
from carview.orientation.versions import load_champion
from carview.training.registry import Registry
from carview.workspace import Workspace
from tests.scenes import ColourNetwork, body_pixels, detectors_for, draw_car, plate_pixels


@pytest.fixture
def annotate(finished_home, tmp_path):
    champion = load_champion(Registry(Workspace.open(finished_home)))

    def one(picture, **options):
        picture.save(tmp_path / "car.png")
        annotator = Annotator(champion, detectors_for(finished_home), out=tmp_path / "out", **options)
        (answer,) = annotator.annotate([tmp_path / "car.png"])
        return answer

    return one


def test_each_car_gets_the_answer_of_its_own_crop(annotate, monkeypatch):
    street = Image.new("RGB", (384, 128))
    street.paste(draw_car(90), (0, 0))
    street.paste(draw_car(270), (192, 0))
    # Sides whose margins are whole pixels, so that a crop holds the very pixels that the network is given.
    boxes = [Box(238, 16, 338, 116), Box(46, 16, 146, 116)]
    monkeypatch.setattr(ColourNetwork, "detect", lambda *_: [Detection("vehicle", 0.9, box) for box in boxes])
    cars = annotate(street, each_car=True).predictions
    assert [car.box for car in cars] == boxes
    alone = [annotate(street.crop(car.box.grown(*[0.03] * 4))).predictions[0].angle for car in cars]
    assert [car.angle for car in cars] == pytest.approx(alone, abs=10)
    assert abs(alone[0] - alone[1]) > 45


def test_a_photo_of_no_car_gets_no_car(annotate):
    assert annotate(draw_car(0, car=False), each_car=True).predictions == []


def test_copies_are_masked_and_replace_no_file(annotate, tmp_path):
    files = [file for _ in range(2) for file in annotate(draw_car(0), draw=True, explain=True).files]
    names = "car-drawn.jpg", "car-explained.jpg", "car-drawn-2.jpg", "car-explained-2.jpg"
    assert files == [tmp_path / "out" / name for name in names]
    drawn, explained = (Image.open(file) for file in files[:2])
    assert body_pixels(drawn).any()
    assert not plate_pixels(drawn).any()
    assert np.abs(np.asarray(drawn, float) - np.asarray(explained)).mean() > 3


def test_a_copy_whose_plate_was_not_found_is_set_apart(annotate, tmp_path):
    answer = annotate(draw_car(0, plate=False), draw=True)
    assert (answer.flag, answer.files) == ("no_plate", [tmp_path / "out-held" / "car-drawn.jpg"])
