import json
import os
import shutil
import signal
import sys

import dagster as dg
import polars as pl
import pytest
from PIL import Image

from carview.errors import CarviewError
from carview.media.photo import encode_jpeg
from carview.orientation.versions import load_champion
from carview.status import workspace_status
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.definitions import defs
from pipelines.instance import open_instance
from pipelines.run import Runner
from tests.conftest import write_settings
from tests.pipelines.conftest import VIDEOS, run
from tests.scenes import ColourNetwork, add_photos, add_walkaround, detectors_for


def status(home):
    return workspace_status(Workspace.open(home))


def states(home):
    return {video["name"]: video["state"] for video in status(home)["videos"]}


def versions(home):
    return sorted(int(version.version) for version in Registry(Workspace.open(home)).client.search_model_versions())


def step_folders(home):
    return set((home / "data" / "steps").glob("*/*"))


def edit_keys(home, old, new):
    keys = home / "inputs" / "walkarounds" / "key_angles.csv"
    keys.write_text(keys.read_text("utf-8").replace(old, new), "utf-8")


def test_a_run_ends_in_a_scored_champion(finished_home):
    found = status(finished_home)
    assert [(video["name"], video["state"], video["held"]) for video in found["videos"]] == [
        (name, "ready", 3) for name in VIDEOS
    ]
    assert (found["dataset"]["images"], sum(found["dataset"]["vehicles"].values())) == (3 * 36 + 3 * 4, 6)
    champion = found["models"]["orientation"]
    assert (champion["version"], champion["dataset"]) == (1, found["dataset"]["version"])
    assert champion["scores"]["evaluation/street"]["pictures"] == 9


def test_the_mlflow_run_names_its_dataset_and_sources(finished_home):
    registry = Registry(Workspace.open(finished_home))
    logged = registry.client.get_run(registry.champion("orientation").run_id)
    digests = {used.dataset.name: used.dataset.digest for used in logged.inputs.dataset_inputs}
    assert digests.keys() == {"orientation_dataset", "vehicle_split", "evaluation/street"}
    assert digests["orientation_dataset"] == status(finished_home)["dataset"]["version"]
    (lineage,) = (finished_home / "mlflow").rglob("lineage.json")
    assert [source["name"] for source in json.loads(lineage.read_text())["sources"]] == [*VIDEOS, "dealer"]


def test_dagster_has_a_data_version_and_metadata_for_every_asset(finished_home):
    with open_instance(Workspace.open(finished_home)) as instance:
        graph = defs.resolve_asset_graph()
        not_asked_for = ("detectors", "experiments", "flights", "flights_dataset", "vehicle_states")
        for key in graph.get_all_asset_keys().difference(*map(graph.asset_keys_for_group, not_asked_for)):
            materialization = instance.get_latest_materialization_event(key).asset_materialization
            assert materialization.tags["dagster/data_version_is_user_provided"] == "true"
            assert len(materialization.metadata) >= 2
        dataset = instance.get_latest_materialization_event(dg.AssetKey("orientation_dataset")).asset_materialization
        assert dataset.tags["dagster/data_version"] == status(finished_home)["dataset"]["version"]


def test_a_second_run_does_nothing_even_after_the_workspace_has_moved(copied_home):
    before = step_folders(copied_home)
    assert Runner(detectors_for(copied_home)).dry_run() == []
    assert run(copied_home).ran == []
    assert (step_folders(copied_home), versions(copied_home)) == (before, [1])
    registry = Registry(Workspace.open(copied_home))
    assert registry.download(registry.champion("orientation"), "artifacts/model").is_relative_to(copied_home)


def test_a_changed_key_recomputes_that_video_and_what_follows(copied_home):
    before = step_folders(copied_home)
    edit_keys(copied_home, '"polo.mp4",9,90', '"polo.mp4",9,85')
    assert states(copied_home) == dict(zip(VIDEOS, ["ready", "ready", "changed"], strict=True))
    assert Runner(detectors_for(copied_home)).dry_run()[0] == "polo.mp4: from key_angles"
    assert step_folders(copied_home) == before

    assert run(copied_home).ran == ["polo.mp4", "dataset", "orientation model"]
    rebuilt = sorted(folder.parent.name for folder in step_folders(copied_home) - before)
    assert rebuilt == sorted(
        [
            *("key_angles", "frame_angles", "capture_report", "balanced_frames", "anonymized_frames"),
            *("catalog", "orientation_dataset", "vehicle_split"),
            *("orientation_model", "test_evaluation", "cross_dataset_evaluation", "orientation_report"),
        ]
    )
    assert versions(copied_home) == [1, 2]

    edit_keys(copied_home, '"polo.mp4",9,85', '"polo.mp4",9,90')
    run(copied_home)
    assert versions(copied_home) == [1, 2]


def test_bad_videos_stop_only_themselves(home):
    inputs = home / "inputs"
    for seed, name in enumerate(["cut.mp4", "good.mp4", "late.mp4"]):
        add_walkaround(inputs, name, seed)
    add_walkaround(inputs, "keyless.mp4", 3, keys=False)
    (inputs / "walkarounds" / "cut.mp4").write_bytes((inputs / "walkarounds" / "cut.mp4").read_bytes()[:3000])
    edit_keys(home, '"late.mp4",35', '"late.mp4",2400')

    report = run(home)
    cut, keyless, late = report.errors
    assert cut.startswith("cut.mp4: the video is truncated or damaged")
    assert keyless.startswith("keyless.mp4: it has no key angles, and it shows no orbit")
    assert late.startswith("key_angles.csv, line 16: frame 2400 is past the end of late.mp4 (36 frames")
    assert states(home) == {"cut.mp4": "failed", "good.mp4": "ready", "keyless.mp4": "failed", "late.mp4": "failed"}
    assert (status(home)["dataset"]["images"], status(home)["models"]["orientation"]) == (36, None)
    assert report.notices == [
        "Training needs at least 3 vehicles, one each for train, validation and test. "
        "The dataset has 1, with none for test or validation: add 2 more.",
        "good.mp4: Its angles are interpolated between the keys at an even pace, as it shows no orbit (the camera "
        "stays in one place, or too little can be followed from frame to frame).",
    ]


def test_a_video_that_fails_keeps_its_last_good_version(copied_home):
    dataset, video = status(copied_home)["dataset"], copied_home / "inputs" / "walkarounds" / "polo.mp4"
    whole = video.read_bytes()
    video.write_bytes(whole[:3000])
    assert len(run(copied_home).errors) == 1
    assert (status(copied_home)["dataset"], states(copied_home)["polo.mp4"]) == (dataset, "failed")
    video.write_bytes(whole)
    assert run(copied_home).errors == []
    assert (states(copied_home)["polo.mp4"], versions(copied_home)) == ("ready", [1])


def test_one_removed_video_leaves_the_dataset_but_all_of_them_gone_is_an_error(copied_home):
    (copied_home / "inputs" / "walkarounds" / "polo.mp4").unlink()
    run(copied_home, until_dataset=True)
    assert status(copied_home)["dataset"]["images"] == 2 * 36 + 12
    shutil.rmtree(copied_home / "inputs" / "walkarounds")
    with pytest.raises(CarviewError, match=r"all the videos of the last run \(2\) are gone"):
        run(copied_home, until_dataset=True)
    run(copied_home, until_dataset=True, allow_removal=True)
    assert (status(copied_home)["dataset"]["images"], versions(copied_home)) == (12, [1])


def test_a_new_evaluation_set_scores_the_same_version_without_what_it_was_trained_on(copied_home):
    add_photos(copied_home / "inputs" / "evaluation" / "mixed (2)", [10, 11, 12, 30], ids=False)
    split = Workspace.open(copied_home).store.current("vehicle_split").table()
    seen = split.filter(collection="photos/dealer")["split"].ne("test").sum()
    report = run(copied_home)
    assert report.ran == ["evaluation sets", "orientation model"]
    assert report.notices == [
        f"evaluation/mixed (2): {seen} of its photos are not scored, since the model has seen them."
    ]
    champion = status(copied_home)["models"]["orientation"]
    (scores,) = (scores for name, scores in champion["scores"].items() if "mixed" in name)
    assert (champion["version"], scores["left_out"], scores["pictures"]) == (1, seen, 16 - seen)


def test_removed_evaluation_sets_need_consent_and_then_leave_the_scores(copied_home):
    shutil.rmtree(copied_home / "inputs" / "evaluation")
    with pytest.raises(CarviewError, match="all the evaluation sets"):
        run(copied_home)
    run(copied_home, allow_removal=True)
    assert "evaluation/street" not in status(copied_home)["models"]["orientation"]["scores"]
    assert run(copied_home).ran == []


def test_a_failed_video_is_held_once_its_masks_are_out_of_date(copied_home, monkeypatch):
    edit_keys(copied_home, '"polo.mp4",35', '"polo.mp4",2400')
    monkeypatch.setenv("CARVIEW_PRIVACY__PADDING", "0.3")
    run(copied_home, until_dataset=True)
    pictures = Workspace.open(copied_home).store.current("vehicle_split").table()
    assert pictures.filter(flag="outdated_masks")["source"].to_list() == ["polo.mp4"] * 33


def test_a_key_that_changes_no_label_gives_a_new_dataset_version_and_the_same_model(copied_home):
    edit_keys(copied_home, '"polo.mp4",9,90', '"polo.mp4",9,-270')
    run(copied_home)
    current = Workspace.open(copied_home).store.current("orientation_dataset")
    assert (status(copied_home)["dataset"]["version"], versions(copied_home)) == (current.fingerprint, [1])


def test_odd_files_stop_only_themselves(home):
    folder = home / "inputs" / "walkarounds"
    add_walkaround(home / "inputs", "good.mp4", 0)
    (folder / "loop.mp4").symlink_to(folder / "loop.mp4")
    if sys.platform == "linux":
        shutil.copy(folder / "good.mp4", folder / os.fsdecode(b"Citro\xebn.mp4"))
    assert run(home).errors[-1].startswith("loop.mp4: cannot be read")
    assert states(home)["good.mp4"] == "ready"


def test_a_dry_run_writes_nothing_and_a_real_one_keeps_the_store_private(home):
    add_walkaround(home / "inputs", "golf.mp4", 0)
    before = set(home.rglob("*"))
    assert Runner(detectors_for(home)).dry_run()[0] == "golf.mp4: from raw_video"
    assert set(home.rglob("*")) == before
    run(home)
    assert (home / "data").stat().st_mode & 0o077 == 0


def test_flagged_pictures_can_be_kept_from_training(copied_home, monkeypatch):
    store = Workspace.open(copied_home).store
    held = store.current("vehicle_split").table().filter(split="train")["flag"].count()
    views = store.current("orientation_model").summary["training_views"]
    monkeypatch.setenv("CARVIEW_ORIENTATION__TRAIN_ON_FLAGGED", "false")
    run(copied_home)
    assert store.current("orientation_model").summary["training_views"] == views - 2 * held < views


def test_lost_dagster_and_mlflow_databases_are_refilled_without_rework(copied_home):
    before = step_folders(copied_home)
    shutil.rmtree(copied_home / "dagster")
    shutil.rmtree(copied_home / "mlflow")
    assert run(copied_home).ran == [*VIDEOS, "photo sets", "dataset", "evaluation sets", "orientation model"]
    assert (step_folders(copied_home), versions(copied_home)) == (before, [1])


def test_ctrl_c_stops_the_whole_run(home, monkeypatch):
    for seed, name in enumerate(["a.mp4", "b.mp4"]):
        add_walkaround(home / "inputs", name, seed)
    monkeypatch.setattr(ColourNetwork, "detect", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run(home)
    assert states(home) == {"a.mp4": "new", "b.mp4": "new"}


def test_the_default_backbone_learns_real_cars_whole_and_cropped(shared, tmp_path):
    home, carvana = write_settings(tmp_path / "home", "facebook/dinov2-small"), shared / "data/inputs/photos/carvana"
    labels = pl.read_csv(carvana / "labels.csv")
    folder = home / "inputs" / "photos" / "studio"
    folder.mkdir(parents=True)
    (folder / "images").symlink_to(carvana / "images")
    labels.head(8 * 16).write_csv(folder / "labels.csv")
    assert run(home).errors == []

    unseen, champion = labels.tail(16), load_champion(Registry(Workspace.open(home)))
    whole = [carvana / image for image in unseen["image"]]
    boxes = unseen.select("x1", "y1", "x2", "y2").rows()
    tight = [encode_jpeg(Image.open(path).crop(box)) for path, box in zip(whole, boxes, strict=True)]
    for photos in (whole, tight):
        predicted = pl.Series([answer.angle for answer in champion.predict(photos)])
        assert ((predicted - unseen["angle"] + 180) % 360 - 180).abs().median() < 8
    car, noise = champion.predict([whole[0], encode_jpeg(Image.effect_noise((320, 240), 60).convert("RGB"))])
    assert (car.interval < 30, noise.interval) == (True, 180)
