"""`carview states`."""

import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

from carview.detection.boxes import CORNERS
from carview.drone.detections import certain_vehicles
from carview.drone.mot import read_mot
from carview.drone.outputs.masking import masked_from_above
from carview.drone.outputs.writing import write_flight
from carview.errors import CarviewError
from carview.privacy.search import Search
from tests.drone.flights import SCRIPTS, STOPS, detections_of, pictures_of, write_detections, write_video
from tests.pipelines.commands import carview, refusing_hub
from tests.scenes import detectors_for, plate_pixels


def test_the_command_writes_its_tables_with_no_workspace_model_or_connection(flight, tmp_path):
    video, out = flight[0], tmp_path / "out"
    result = carview(tmp_path / "home", "states", video, "--detections", detections_of(video), "--out", out)
    assert result.returncode == 0, result.stderr
    assert f"vehicles {len(SCRIPTS)}, lanes 5, lane changes 1, stops 1" in result.stdout
    tracks = pl.read_csv(out / "tracks.csv")
    assert ",".join(tracks.columns) == "frame,time,track,class,x1,y1,x2,y2,x_m,y_m,speed_mps,lane,state"
    assert (tracks["frame"].is_sorted(), tracks["frame"][0], tracks["time"][-1]) == (True, 0, 9.9)
    again = read_mot((out / "tracks.mot.txt").read_bytes(), "tracks.mot.txt")
    assert again["frame"].to_list() == tracks["frame"].to_list()
    assert again["class"].value_counts().sort("class").equals(tracks["class"].value_counts().sort("class"))
    assert again["x2"].sum() == pytest.approx(tracks["x2"].sum(), rel=1e-4)
    assert sorted(pl.read_csv(out / "events.csv")["state"]) == ["lane_change", "stop"]
    assert Image.open(out / "time-space.png").width > 1000
    assert not (tmp_path / "home").exists()


def test_a_refused_aerial_model_names_its_setting(flight, tmp_path):
    video = shutil.copy(flight[0], tmp_path)
    with refusing_hub() as endpoint:
        hub = {"HF_ENDPOINT": endpoint, "HF_HUB_CACHE": tmp_path / "hub"}
        result = carview(tmp_path / "home", "states", video, "--out", tmp_path / "out", **hub)
    assert result.returncode == 1
    assert "rfonod/geo-trax: the model could not be downloaded" in result.stderr
    assert "CARVIEW_DETECTORS__AERIAL" in result.stderr


def test_the_annotated_video_and_the_yolo_pictures_are_masked(flight, tmp_path):
    # Grey, so that the test's detector finds only the plate that is pasted in.
    pictures = [np.repeat(each[..., 1:2], 3, axis=2) for each in pictures_of(flight[0])[45:70]]
    for picture in pictures:
        picture[20:32, 300:340] = (255, 0, 255)
    write_video(video := tmp_path / "low.mp4", pictures)
    truth = flight[1].filter(pl.col("frame").is_between(45, 69)).with_columns(pl.col("frame") - 45)
    write_detections(video, truth)
    write_flight(detectors_for(tmp_path / "home"), video, out := tmp_path / "out", annotated=True, yolo=True)

    annotated, exported = pictures_of(out / "annotated.mp4"), sorted(out.glob("yolo/images/low/*.jpg"))
    assert (len(annotated), [path.stem for path in exported]) == (25, ["000000", "000010", "000020"])
    assert plate_pixels(Image.fromarray(pictures_of(video)[0])).sum() > 300
    for picture in [*map(Image.fromarray, annotated), *map(Image.open, exported)]:
        assert not plate_pixels(picture)[:50].any()
    x1, y1, x2, y2 = truth.filter(vehicle=STOPS, frame=10).select("x1", "y1", "x2", "y2").row(0)
    round_it = annotated[10][round(y1) - 2 : round(y2) + 2, round(x1) - 2 : round(x2) + 2].astype(int)
    assert (round_it[..., 0] - round_it[..., 1] > 60).sum() > 40
    labels = np.loadtxt(out / "yolo/labels/low/000010.txt")
    expected = [0, (x1 + x2) / 1280, (y1 + y2) / 720, (x2 - x1) / 640, (y2 - y1) / 360]
    assert np.abs(labels - expected).max(axis=1).min() < 0.005
    with pytest.raises(CarviewError, match="yolo is not an empty folder"):
        write_flight(detectors_for(tmp_path / "home"), video, out, yolo=True)


def test_only_a_find_as_large_as_a_certain_vehicle_is_not_masked(tmp_path):
    picture = Image.new("RGB", (640, 360), "grey")
    picture.paste((255, 0, 255), (100, 100, 160, 130))
    rows = [(100, 100, 160, 130, True, 1), (60, 40, 240, 140, True, 1), (100, 100, 160, 130, True, None)]
    scenes = [pl.DataFrame([row], [*CORNERS, "is_sure", "lane"], orient="row") for row in rows]
    searches = [Search(detectors_for(tmp_path), vehicles=certain_vehicles(scene)) for scene in scenes]
    assert [plate_pixels(masked_from_above(each, picture.copy())).any() for each in searches] == [True, False, False]


def test_an_input_is_never_replaced(flight, tmp_path):
    boxes = shutil.copy(detections_of(flight[0]), tmp_path / "tracks.mot.txt")
    with pytest.raises(CarviewError, match="is an input, and would be replaced"):
        write_flight(detectors_for(tmp_path / "home"), flight[0], tmp_path, boxes)
