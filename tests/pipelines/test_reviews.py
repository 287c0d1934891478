"""From a flag to a decision, and on to the next dataset and detector."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image
from upath import UPath

from carview.dataset.detector_set import DetectorSet
from carview.dataset.export import export_cfv
from carview.dataset.review import Review
from carview.detection.boxes import Box
from carview.errors import CarviewError
from carview.workspace import Workspace
from tests.detector_sets import write_recipe
from tests.pipelines.commands import carview
from tests.pipelines.conftest import run
from tests.scenes import add_photos, add_walkaround, detectors_for

CORNER = Box(4, 4, 30, 24)


@pytest.fixture(scope="module")
def flagged(tmp_path_factory):
    home = tmp_path_factory.mktemp("reviews") / "home"
    add_walkaround(home / "inputs", "golf.mp4", 1, without_plate=[*range(9), *range(28, 36)])
    add_walkaround(home / "inputs", "polo.mp4", 2)
    add_photos(home / "inputs" / "photos" / "dealer", [10])
    assert run(home, until_dataset=True).errors == []
    return home


@pytest.fixture
def home(flagged, tmp_path):
    return shutil.copytree(flagged, tmp_path / "home")


def review(home):
    return Review(Workspace.open(home))


def rerun(home):
    report = run(home, until_dataset=True)
    assert report.errors == []
    return report, Workspace.open(home).store.require_current("orientation_dataset").table()


def export(home, name="out"):
    return export_cfv(Workspace.open(home).store, UPath(home.parent / name))


def test_a_car_with_no_front_plate_is_cleared_by_one_decision_which_can_be_undone(home):
    (span,) = json.loads(carview(home, "review", "list", "--json").stdout)["spans"]
    assert (span["name"], span["flag"], span["reason"][-12:]) == ("golf.mp4", "no_plate", "at the front")
    assert carview(home, "review", "clear", span["span"]).returncode == 0
    report, pictures = rerun(home)
    assert report.ran == ["golf.mp4", "dataset"]
    assert (pictures["flag"].count(), pictures["is_reviewed"].sum()) == (0, span["pictures"])

    review(home).undo(review(home).decisions()[0].id)
    assert rerun(home)[1]["flag"].count() == span["pictures"] > 10
    assert len(list((home / "data" / "reviews").rglob("*.json"))) == 2


def test_a_decision_outlives_a_new_name_and_a_changed_key(home):
    review(home).clear(review(home).spans[0].id)
    folder = home / "inputs" / "walkarounds"
    (folder / "golf.mp4").rename(folder / "mine.mp4")
    keys = (folder / "key_angles.csv").read_text()
    (folder / "key_angles.csv").write_text(keys.replace("golf.mp4", "mine.mp4").replace(",18,180", ",18,184"))
    report, pictures = rerun(home)
    assert pictures["flag"].count() == 0
    assert not [notice for notice in report.notices if "decision" in notice]


def test_a_drawn_mask_is_carried_along_the_video_and_holds_it_until_the_next_run(home):
    before = export(home, "before")
    (name,) = (path.name for path in (home.parent / "before" / "images").glob("polo_180_*"))
    assert carview(home, "review", "mask", name, "--box", *CORNER).returncode == 0
    waiting = export(home, "waiting")
    assert (waiting.exported, "`carview run`" in waiting.notices[-1]) == (before.exported - 36, True)
    rerun(home)
    assert export(home).exported == before.exported
    for degree in (140, 180, 220):
        (path,) = (home.parent / "out" / "images").glob(f"polo_{degree}_*")
        assert np.abs(np.asarray(Image.open(path).crop(CORNER), int) - 114).max() < 8
    assert json.loads((home.parent / "out" / "audit.json").read_text())["masks"]["by_origin"]["drawn"] > 8


def test_a_mask_is_moved_and_pictures_are_dropped(home):
    review(home).mask("dealer/10-0.png", Box(70, 90, 120, 115), instead_of=(90, 100))
    review(home).drop("polo.mp4@5")
    review(home).drop((span := review(home).spans[0]).id)
    _, pictures = rerun(home)
    (mask,) = pictures.filter(image="10-0.png")["masks"].item()
    assert (mask["origin"], mask["found"]) == ("drawn", [70, 90, 120, 115])
    assert pictures.filter(source="polo.mp4")["frame"].to_list() == [n for n in range(36) if n != 5]
    assert pictures.filter(source="golf.mp4").height == 36 - span.describe()["pictures"]
    assert pictures["flag"].count() == 0


def test_a_set_whose_pictures_are_all_dropped_is_counted_and_not_reported(home):
    for angle in (0, 50, 90, 200):
        review(home).drop(f"dealer/10-{angle}.png")
    report, pictures = rerun(home)
    assert ("dealer" in pictures["source"], [line for line in report.notices if "decision" in line]) == (False, [])
    export(home)
    assert json.loads((home.parent / "out" / "audit.json").read_text())["pictures"]["dropped"] == 4


def test_a_dropped_picture_does_not_leave_through_a_copy_of_its_video(home):
    folder = home / "inputs" / "walkarounds"
    (folder / "copy.mp4").write_bytes((folder / "polo.mp4").read_bytes() + b"\0\0\0\x08free")
    keys = (folder / "key_angles.csv").read_text().splitlines(keepends=True)
    (folder / "key_angles.csv").write_text(
        "".join(keys + [key.replace("polo", "copy") for key in keys if "polo" in key])
    )
    picture = rerun(home)[1].filter(source="copy.mp4", frame=5)["picture"].item()
    review(home).drop("polo.mp4@5")
    assert picture not in rerun(home)[1]["picture"]


def test_a_decision_that_no_longer_matches_is_reported(home):
    decision = review(home).drop("polo.mp4@5")
    add_walkaround(home / "inputs", "polo.mp4", 3, keys=False)
    report, _ = rerun(home)
    assert any(f"decision {decision.id} (drop for polo.mp4@5) no longer matches" in line for line in report.notices)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("polo.mp4@99", CORNER), r"not in the current dataset.*Did you mean polo\.mp4@"),
        (("polo.mp4@5", Box(500, 0, 600, 20)), "outside the picture, which is 192 × 128"),
        (("polo.mp4@5", Box(30, 24, 4, 4)), "the box is empty"),
        (("polo.mp4@5", Box(4, 4, float("nan"), 24)), "the box is empty"),
        (("polo.mp4@5", None), "Give a box"),
        (("polo.mp4@5", None, "plate", (1, 1)), "no mask at that point"),
    ],
)
def test_a_mistyped_mask_is_refused(flagged, arguments, message):
    with pytest.raises(CarviewError, match=message):
        review(flagged).mask(*arguments)
    assert review(flagged).decisions() == []


def test_corrected_masks_train_the_plate_detector_once_the_setting_asks(home):
    review(home).mask("polo.mp4@18", CORNER)
    review(home).mask("golf.mp4@18", Box(72, 96, 120, 112), instead_of=(90, 100))
    assert DetectorSet.names(Workspace.open(home)) == []
    settings = write_recipe(home, epochs=1) / "carview.toml"
    settings.write_text(f"{settings.read_text()}use_reviews = true\n")
    report = run(home)
    assert (report.errors, report.ran[-1]) == ([], "detectors/plate")
    labelled = DetectorSet((detectors := detectors_for(home)).workspace, detectors, "plate")
    boxes = labelled.dataset.table().select(pl.col("boxes").explode()).unnest("boxes")
    found = sorted((round(x * 192), round(width * 192)) for x, width in boxes.select("x", "width").rows())
    assert (labelled.classes, found) == (["plate"], [(17, 26), (96, 40), (96, 48)])
    assert "detector-plate" in json.loads(carview(home, "status", "--json").stdout)["models"]


def test_an_export_with_the_papers_skew_cannot_come_back_as_training_photos(home, monkeypatch):
    monkeypatch.setenv("CARVIEW_PRIVACY__SKEW", "paper")
    _, pictures = rerun(home)
    assert pictures.filter(image="10-50.png")["masks"].item()[0]["rise"] == pytest.approx(0.2 * 14 * 0.766, abs=0.1)
    export(home)
    shutil.copytree(home.parent / "out", home / "inputs" / "photos" / "again")
    (error,) = run(home, until_dataset=True).errors
    assert "their masks give each angle away" in error
