import json
import shutil

import dagster as dg
import numpy as np
import polars as pl
import pytest
from PIL import Image
from upath import UPath

from carview.drone import STATES
from carview.drone.outputs.crop_export import export_crops
from carview.errors import CarviewError
from carview.status import workspace_status
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.film import film_flight
from carview.synthetic.flight.simulation import simulate
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.definitions import definitions_with
from pipelines.instance import open_instance
from pipelines.run import Runner
from tests.drone.flights import SCRIPTS, SIZE, film, write_detections
from tests.pipelines.commands import carview
from tests.pipelines.conftest import run
from tests.scenes import add_walkaround, detectors_for, plate_pixels

SETTINGS = "[state_model]\nepochs = 1\nstill = 'none'\n[flights]\nblock_seconds = 20\n"


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """A workspace after a whole run on one long flight, and that flight's truth."""
    home = tmp_path_factory.mktemp("flown") / "home"
    (flights := home / "inputs" / "flights").mkdir(parents=True)
    (home / "carview.toml").write_text(SETTINGS)
    traffic, drone = simulate(1, 60, lanes=2, red_seconds=10), Drone(across=90, speed=0, turn=20)
    truth = film_flight(traffic, flights / "=long #1.MP4", seed=1, size=SIZE, rate=5, camera=drone)
    write_detections(flights / "=long #1.MP4", truth)
    assert run(home).errors == []
    return home, truth


@pytest.fixture
def copy(flown, tmp_path):
    return shutil.copytree(flown[0], tmp_path / "copy")


def split_of(home):
    return Workspace.open(home).store.require_current("state_split").table()


def add_crops(folder, count, states=STATES):
    for state in states:
        (folder / state).mkdir(parents=True)
        for number in range(count):
            chance = np.random.default_rng([number, *f"{folder.name}{state}".encode()])
            Image.fromarray(chance.integers(0, 255, (24, 24, 3), np.uint8)).save(folder / state / f"{number}.png")


def test_a_flight_becomes_a_registered_champion_and_the_next_run_has_no_work(flown, copy):
    status = json.loads(carview(copy, "status", "--json").stdout)
    assert [(each["name"], each["state"]) for each in status["flights"]] == [("=long #1.MP4", "ready")]
    assert status["models"]["vehicle-state"]["version"] == 1
    assert status["models"]["vehicle-state"]["dataset"] == status["state_dataset"]["version"]
    assert Runner(detectors_for(copy)).dry_run() == []
    assert run(copy).ran == []


def test_no_true_vehicle_is_near_a_target_in_two_splits(flown):
    home, truth = flown
    store, crops = Workspace.open(home).store, split_of(home)
    (states,) = (pl.read_parquet(path) for path in store.root.glob("steps/vehicle_states/*/vehicle_states.parquet"))
    targets = crops.join(states.select("frame", "track", "x1", "y1"), on=["frame", "track"])
    pairs = targets.join(truth, on="frame", suffix="_true")
    # A crop is at least 20 m across, and a metre at least 6 pixels.
    near = pairs.filter(((pl.col(side) - pl.col(f"{side}_true")).abs() < 45) for side in ("x1", "y1"))
    assert set(near["split"]) == {"train", "validation", "test"}
    assert near.group_by("vehicle_true").agg(pl.col("split").n_unique())["split"].max() == 1
    spans = crops.group_by("split").agg(first=pl.col("time").min(), last=pl.col("time").max()).sort("first")
    assert (spans["first"] - spans["last"].shift()).min() > 2


def test_a_faulty_flight_stops_only_itself_and_a_new_one_moves_no_crop(flown, copy):
    flights = copy / "inputs" / "flights"
    film(flights / "may" / "ring.mp4", seed=2)
    film(flights / "bad.mp4", seconds=1)
    (flights / "bad.detections.txt").write_text("1,-1,5,5,wide,9,1")
    (error,) = run(copy, until_dataset=True).errors
    assert error.startswith("bad.detections.txt, line 1")
    before, after = (split_of(home).select("picture", "split", "source") for home in (flown[0], copy))
    both = before.join(after, on="picture")
    assert both.height > before.height / 2
    assert (both["split"] == both["split_right"]).all()
    assert set(after["source"]) == {"=long #1.MP4", "may/ring.mp4"}


def test_a_flight_that_is_set_aside_is_all_in_test_and_a_misspelt_one_is_refused(copy):
    film(copy / "inputs" / "flights" / "ring.mp4", seed=2)
    (copy / "carview.toml").write_text(f"{SETTINGS}test_flights = ['rign']")
    (error,) = run(copy, until_dataset=True).errors
    assert "flights.test_flights names 'rign'" in error
    (copy / "carview.toml").write_text(f"{SETTINGS}test_flights = ['Ring']")
    assert run(copy, until_dataset=True).errors == []
    assert set(split_of(copy).filter(source="ring.mp4")["split"]) == {"test"}


def test_states_csv_relabels_crops_without_tracking_again(flown, copy):
    store = Workspace.open(copy).store
    crop = split_of(copy).filter(split="train", state="safe").row(0, named=True)
    (path,) = store.root.glob("steps/tracks/*/tracks.parquet")
    x1, y1, x2, y2 = (
        pl.read_parquet(path).filter(frame=crop["frame"], track=crop["track"])["x1", "y1", "x2", "y2"].row(0)
    )
    row = f"=long #1;{crop['frame']};{crop['frame']};{(x1 + x2) / 2:.0f};{(y1 + y2) / 2:.0f};STOP"
    (copy / "inputs" / "flights" / "states.csv").write_text(f"Flight;First frame;Last frame;x;y;State\n{row}")
    assert workspace_status(Workspace.open(copy))["flights"][0]["state"] == "changed"
    assert run(copy, until_dataset=True).errors == []
    given = split_of(copy).filter(origin="override").select("frame", "track", "state")
    assert given.rows() == [(crop["frame"], crop["track"], "stop")]
    assert list(store.root.glob("steps/tracks/*/tracks.parquet")) == [path]
    both = pl.concat(split_of(home).select("shown", "split").explode("shown") for home in (flown[0], copy))
    assert both.unique()["shown"].is_unique().all()


def test_of_two_copies_of_a_flight_the_corrected_one_is_used(tmp_path):
    truth = film(video := tmp_path / "inputs" / "flights" / "a.mp4", seconds=4)
    write_detections(shutil.copy(video, video.with_name("b.mp4")), truth)
    x1, y1, x2, y2 = truth.filter(vehicle=4, frame=10).select("x1", "y1", "x2", "y2").row(0)
    row = f"b,10,30,{(x1 + x2) / 2:.0f},{(y1 + y2) / 2:.0f},stop"
    video.with_name("states.csv").write_text(f"flight,first_frame,last_frame,x,y,state\n{row}")
    assert any(notice.startswith("a.mp4 is a copy of b.mp4") for notice in run(tmp_path).notices)
    assert set(split_of(tmp_path).filter(origin="override")["source"]) == {"b.mp4"}


def test_a_given_test_folder_leaves_the_flights_a_test_set_of_their_own(flown, tmp_path):
    flights = shutil.copytree(flown[0] / "inputs" / "flights", tmp_path / "inputs" / "flights")
    add_crops(flights / "test", 2)
    assert run(tmp_path, until_dataset=True).errors == []
    assert set(split_of(tmp_path).filter(split="test")["origin"]) == {"folder", "trajectory"}


def test_a_missing_state_is_named_and_trains_nothing(tmp_path):
    film(tmp_path / "inputs" / "flights" / "calm.mp4", SCRIPTS[4:], seconds=5)
    report = run(tmp_path)
    assert report.errors == []
    assert any("there is no crop of lane_change or stop to train on" in notice for notice in report.notices)
    assert set(split_of(tmp_path)["state"]) == {"safe"}
    assert Workspace.open(tmp_path).store.current("state_model") is None


def test_ready_made_folders_keep_their_test_set_and_lend_train_to_validation(tmp_path):
    crops = tmp_path / "inputs" / "flights" / "paper"
    add_crops(crops / "train", 10, ("Lane change", "safe", "stop", "stpo"))
    add_crops(crops / "test", 2)
    shutil.copy(crops / "train" / "safe" / "0.png", crops / "train" / "stop" / "copy.png")
    report = run(tmp_path, until_dataset=True)
    (error,) = report.errors
    assert "safe/0.png and flights/paper/train/stop/copy.png are one picture with different states" in error
    assert any("flights/paper/train/stpo is not used" in notice for notice in report.notices)
    table = split_of(tmp_path)
    assert dict(table.group_by("split").len().iter_rows()) == {"train": 25, "validation": 4, "test": 6}
    assert table.filter(split="test")["image"].str.starts_with("paper/test/").all()
    assert table.filter(pl.col("image").str.contains("Lane change"))["state"].to_list() == ["lane_change"] * 10


def test_flights_that_vanish_are_an_error_until_that_is_accepted_once(copy):
    shutil.rmtree(copy / "inputs" / "flights")
    add_crops(copy / "inputs" / "flights", 3)
    with pytest.raises(CarviewError, match=r"all the flights of the last run \(1\) are gone"):
        run(copy, until_dataset=True)
    assert run(copy, until_dataset=True, allow_removal=True).errors == []
    assert run(copy, until_dataset=True).ran == []


def test_a_dataset_whose_inputs_were_all_removed_is_no_longer_exported(copy):
    shutil.rmtree(copy / "inputs" / "flights")
    add_walkaround(copy / "inputs", "golf.mp4", 0)
    assert run(copy, until_dataset=True, allow_removal=True).errors == []
    assert run(copy, until_dataset=True).ran == []
    with pytest.raises(CarviewError, match="holds no state_split"):
        export_crops(detectors_for(copy), UPath(copy / "out"))


def test_exported_crops_are_masked_and_import_again_with_their_states_and_splits(tmp_path):
    add_crops(flights := tmp_path / "home" / "inputs" / "flights", 10)
    for path in flights.glob("*/*.png"):
        picture = Image.open(path).convert("L").resize((128, 128)).convert("RGB")
        picture.paste((255, 0, 255), (40, 90, 70, 100))
        picture.save(path)
    assert run(tmp_path / "home", until_dataset=True).errors == []
    out = tmp_path / "again" / "inputs" / "flights"
    assert export_crops(detectors_for(tmp_path / "home"), UPath(out)).exported == 30
    assert not any(plate_pixels(Image.open(path)).any() for path in out.glob("*/*/*.jpg"))
    assert run(tmp_path / "again", until_dataset=True).errors == []
    before, after = (split_of(tmp_path / home).select("split", "state").rows() for home in ("home", "again"))
    assert sorted(before) == sorted(after)


def test_dagster_records_each_drone_asset_and_skips_the_branch_that_has_no_inputs(copy):
    detectors = detectors_for(copy)
    workspace = detectors.workspace
    resources = {"workspace": workspace, "detectors": detectors, "compute": detectors.compute}
    defs = definitions_with({**resources, "registry": Registry(workspace)})
    graph = defs.resolve_asset_graph()
    drone = set().union(*map(graph.asset_keys_for_group, ("flights", "flights_dataset", "vehicle_states")))
    with open_instance(workspace) as instance:
        for key in drone - {dg.AssetKey("imported_crops")}:
            materialization = instance.get_latest_materialization_event(key).asset_materialization
            assert materialization.tags["dagster/data_version_is_user_provided"] == "true"
        result = defs.resolve_job_def("dataset").execute_in_process(instance=instance)
    assert (result.success, result.get_asset_materialization_events()) == (True, [])
