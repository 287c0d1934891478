"""The detector assets, through Dagster, MLflow and ultralytics."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from carview.detection.boxes import Box
from carview.detection.detectors import Detectors
from carview.detection.steps import trained_weights
from carview.errors import SetupError
from carview.status import workspace_status
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.instance import open_instance
from pipelines.run import Runner
from tests.detector_sets import add_detector_set, write_recipe
from tests.pipelines.commands import carview, refusing_hub
from tests.pipelines.conftest import run
from tests.scenes import add_photos, draw_car

EPOCHS = 40
URI = "models:/detector-cars/1"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """Under the guard against calls home, with the default detectors, which it would have to download."""
    home = write_recipe(tmp_path_factory.mktemp("detector") / "home", epochs=EPOCHS)
    add_detector_set(home / "inputs" / "detectors" / "cars")
    result = carview(home, "run")
    assert result.returncode == 0, result.stderr
    return home, result


@pytest.fixture
def trained(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "copy")


def detectors(home):
    return Detectors(Workspace.open(home), Compute("cpu"))


def test_a_folder_of_labels_becomes_a_registered_version_with_no_call_home(first_run):
    home, result = first_run
    assert f"the value {URI}" in result.stdout
    assert f"detectors/cars: epoch {EPOCHS}/{EPOCHS}: loss" in result.stderr
    status = workspace_status(Workspace.open(home))
    assert status["detectors"] == [{"name": "cars", "state": "ready", "images": 12, "errors": []}]
    assert status["models"]["detector-cars"]["scores"]["test"]["classes"]["car"]["mAP50"] > 0.9


def test_mlflow_has_one_run_with_the_scores_and_no_picture(first_run):
    home, _ = first_run
    workspace = Workspace.open(home)
    client, model = Registry(workspace).client, workspace_status(workspace)["models"]["detector-cars"]
    experiments = {experiment.name: experiment.experiment_id for experiment in client.search_experiments()}
    assert experiments.keys() == {"Default", "detector-cars"}
    (logged,) = client.search_runs(list(experiments.values()))
    assert logged.data.params.items() >= {"start": "tiny.yaml", "epochs": str(EPOCHS), "image_size": "64"}.items()
    assert logged.data.metrics["test/car/mAP50-95"] == model["scores"]["test"]["classes"]["car"]["mAP50-95"]
    curve = [point.value for point in client.get_metric_history(logged.info.run_id, "epoch/validation_mAP50-95")]
    assert len(curve) == EPOCHS
    assert logged.data.metrics["validation/mAP50-95"] == pytest.approx(max(curve), abs=0.03)
    assert [given.dataset.digest for given in logged.inputs.dataset_inputs] == [model["dataset"]]
    assert [path.name for path in (home / "mlflow").rglob("*") if path.suffix in (".jpg", ".png")] == ["training.png"]


def test_the_registered_version_finds_the_car_through_mlflow(first_run, tmp_path):
    draw_car(0, 99).save(tmp_path / "car.png")
    script = f"""
import sys, mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
found = mlflow.pyfunc.load_model("{URI}").predict(pandas.DataFrame({{"image": [open("car.png", "rb").read()]}}))
print(found[found.label == "car"].iloc[0][["x1", "y1", "x2", "y2"]].to_json(orient="values"))
"""
    command = [sys.executable, "-c", script, Registry(Workspace.open(first_run[0])).uri]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert Box(*json.loads(output.splitlines()[-1])).overlap(Box(48, 16, 145, 117)) > 0.5


def test_dagster_shows_the_score_and_the_uri_on_the_detector_s_partition(first_run):
    with open_instance(Workspace.open(first_run[0])) as instance:
        assert instance.get_dynamic_partitions("detectors") == ["cars"]
        model, registered = (
            instance.get_latest_materialization_event(dg.AssetKey(name)).asset_materialization
            for name in ("detector_model", "registered_detector")
        )
    assert model.metadata["test/mAP50"].value > 0.4
    assert (registered.partition, registered.metadata["model_uri"].value) == ("cars", URI)


def test_a_second_run_does_nothing(trained):
    assert Runner(detectors(trained)).dry_run() == []
    assert run(trained).ran == []


def test_a_setting_names_the_version_and_then_needs_no_mlflow_to_know_it(trained):
    (trained / "same.pt").write_bytes(trained_weights(Workspace.open(trained), "cars"))
    write_recipe(trained, epochs=EPOCHS, more=f"[detectors]\nplate = '{URI}'\nvehicle = 'same.pt'")
    found = detectors(trained)
    assert found.plate.labels == {"plate": "plate"}
    assert found.plate.weights.digest == found.vehicle.weights.digest
    script = f"""
import sys
from carview.detection.detectors import Detectors, Workspace
Detectors(Workspace.open({str(trained)!r}), None).screening_fingerprint
print({{"torch", "mlflow"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_missing_version_lists_those_that_there_are(trained):
    write_recipe(trained, more="[detectors]\nplate = 'models:/detector-cars/7'")
    with pytest.raises(SetupError, match=r"whose versions are 1\. Correct the setting detectors\.plate"):
        _ = detectors(trained).plate


def test_bad_labels_stop_only_their_detector_which_keeps_its_version(trained):
    label = trained / "inputs" / "detectors" / "cars" / "labels" / "train" / "3.txt"
    good, weights = label.read_text(), trained_weights(Workspace.open(trained), "cars")
    label.write_text(f"{good}5 0.5 0.5 0.1 0.1\n")
    add_photos(trained / "inputs" / "photos" / "dealer", range(3))
    add_detector_set(trained / "inputs" / "detectors" / "vans")

    report = run(trained, until_dataset=True)
    assert report.ran == ["photo sets", "dataset", "detectors/cars", "detectors/vans"]
    (error,) = report.errors
    assert error.startswith("detectors/cars/labels/train/3.txt, line 3: there is no class 5")
    status = workspace_status(Workspace.open(trained))
    assert [(found["state"], found["errors"]) for found in status["detectors"]] == [("failed", [error]), ("new", [])]
    assert status["models"].keys() == {"orientation", "detector-cars"}
    assert trained_weights(Workspace.open(trained), "cars") == weights

    label.write_text(good)
    assert run(trained, until_dataset=True).errors == []
    assert workspace_status(Workspace.open(trained))["detectors"][0]["state"] == "ready"


def test_a_refused_download_names_the_start_and_the_next_run_carries_on(trained):
    write_recipe(trained, start="someone/cars/best.pt")
    with refusing_hub() as endpoint:
        result = carview(trained, "run", HF_ENDPOINT=endpoint, HF_HUB_CACHE=trained / "hub")
    assert result.returncode == 1
    assert "someone/cars: the model could not be downloaded" in result.stderr
    assert "give a local file in the setting detector_training.start" in result.stderr
    assert URI in result.stdout
    assert run(write_recipe(trained, epochs=EPOCHS)).errors == []


def test_photos_wait_for_a_version_that_this_run_registers_and_moving_the_pin_trains_nothing(trained):
    def pin(version, start):
        write_recipe(
            trained, start=start, more=f"[detectors]\nplate = 'models:/detector-plate/{version}'\nvehicle = '{URI}'"
        )

    folder = Path(shutil.move(trained / "inputs" / "detectors" / "cars", trained / "inputs" / "detectors" / "plate"))
    add_photos(trained / "inputs" / "photos" / "dealer", [0])
    pin(1, "missing.pt")
    report = Runner(detectors(trained)).run()
    assert report.ran == ["detectors/plate"]
    assert report.errors[-1].startswith("The videos and photos wait for detectors/plate")

    pin(1, "tiny.yaml")
    assert Runner(detectors(trained)).dry_run()[1] == "photo sets: if the work above changes its inputs"
    report = Runner(detectors(trained)).run()
    assert (report.ran, report.errors) == (["detectors/plate", "photo sets", "dataset"], [])

    pin(1, "")
    add_detector_set(folder, {"train": [20]})
    assert Runner(detectors(trained)).run().ran == ["detectors/plate"]
    pin(2, "")
    assert Runner(detectors(trained)).run().ran == ["photo sets", "dataset"]
    assert workspace_status(Workspace.open(trained))["models"]["detector-plate"]["used_by"] == ["detectors.plate"]


def test_an_emptied_registry_cannot_swap_the_weights_under_a_setting(trained):
    write_recipe(trained, epochs=1, more=f"[detectors]\nplate = '{URI}'")
    before = detectors(trained).plate.weights.digest
    shutil.rmtree(trained / "mlflow")
    assert carview(trained, "run").returncode == 0
    assert detectors(trained).plate.weights.digest == before
    with pytest.raises(SetupError, match="now holds other weights"):
        detectors(shutil.copytree(trained, trained.with_name("again"))).plate.weights.fetch()


def test_a_refused_aerial_default_names_both_settings_that_get_round_it(tmp_path):
    add_detector_set(write_recipe(tmp_path, start="") / "inputs" / "detectors" / "aerial")
    with refusing_hub() as endpoint:
        result = carview(tmp_path, "run", HF_ENDPOINT=endpoint, HF_HUB_CACHE=tmp_path / "hub")
    message = " ".join(result.stderr.split())
    assert result.returncode == 1
    assert "detectors/aerial cannot start its training. rfonod/geo-trax: the model could not be downloaded" in message
    assert "give a local file in the setting detectors.aerial" in message
    assert "or yolo11n.yaml, in the setting detector_training.by_name.aerial.start" in message
