"""The commands as a user runs them, in their own processes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from urllib.request import Request, urlopen

import pytest

from tests.pipelines.commands import GUARDED_CARVIEW, carview, refusing_hub
from tests.pipelines.conftest import VIDEOS, free_port, run
from tests.scenes import add_photos, add_walkaround, draw_car


def test_from_init_to_export_with_no_call_home(tmp_path, tiny_backbone, untrained_yolo):
    home, inputs = tmp_path / "home", tmp_path / "footage"
    models = {
        "CARVIEW_DETECTORS__PLATE": untrained_yolo("plate"),
        "CARVIEW_DETECTORS__VEHICLE": untrained_yolo("car"),
        "CARVIEW_ORIENTATION__BACKBONE": tiny_backbone,
        "CARVIEW_ORIENTATION__RENDERS": 12,
    }
    add_photos(inputs / "photos" / "dealer", range(3))
    add_walkaround(inputs, "keyless.mp4", 0, keys=False)
    assert carview(home, "init").returncode == 0
    doctor = carview(home, "doctor", **models)
    assert (doctor.returncode, doctor.stdout.count("ok ")) == (0, 7), doctor.stdout + doctor.stderr

    first = carview(home, "run", "--inputs", inputs, **models)
    assert first.returncode == 1, first.stderr
    assert "version 1 is champion" in first.stdout
    assert first.stderr.splitlines()[-1].startswith("Error: keyless.mp4: it has no key angles, and")

    status = json.loads(carview(home, "status", "--json").stdout)
    assert [video["state"] for video in status["videos"]] == ["failed"]
    assert (status["dataset"]["images"], status["models"]["orientation"]["version"]) == (12, 1)
    # Detectors that find nothing let nothing out.
    export = carview(home, "export", "--format", "cfv", "--out", tmp_path / "out")
    assert export.stdout.startswith("Exported 0 images"), export.stderr


def test_predict_answers_each_photo_and_names_the_bad_one(finished_home, tmp_path):
    (tmp_path / "below").mkdir()
    draw_car(0).save(tmp_path / "a.jpg")
    draw_car(90).save(tmp_path / "below" / "c.PNG")
    (tmp_path / "b.jpg").write_text("not a photo")
    (tmp_path / "notes.txt").touch()
    result = carview(finished_home, "predict", tmp_path, "--json")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [answer["image"] for answer in answers] == [str(tmp_path / "a.jpg"), str(tmp_path / "below" / "c.PNG")]
    assert list(answers[0]) == ["image", "angle", "view", "interval"]
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: {tmp_path / 'b.jpg'}: this is not a photo")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status"], "is not a workspace"),
        (["predict", "car.jpg"], "has no champion yet"),
        (["export", "--out", "out"], "holds no vehicle_split yet"),
        (["run"], "there is nothing to work on"),
        (["run", "--inputs", "nowhere"], "there is no such folder of inputs"),
    ],
)
def test_a_command_given_too_early_says_what_to_do(tmp_path, arguments, message):
    result = carview(tmp_path / "home", *arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_refused_download_stops_the_run_and_names_the_setting(home):
    add_walkaround(home / "inputs", "golf.mp4", 0)
    with refusing_hub() as endpoint:
        result = carview(home, "run", HF_ENDPOINT=endpoint, HF_HUB_CACHE=home / "hub")
    assert result.returncode == 1
    assert "Ultralytics/YOLO11: the model could not be downloaded" in result.stderr
    assert "give a local file in the setting detectors.vehicle" in result.stderr
    assert not (home / "data" / "steps").exists()


def post(url, body):
    with urlopen(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"}), timeout=60) as response:
        return json.load(response)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_ui_serves_the_workspace_runs_a_job_and_stops_its_servers(copied_home):
    port, mlflow_port = free_port(), free_port()
    environment = os.environ | {"CARVIEW_HOME": str(copied_home), "CARVIEW_MLFLOW__PORT": str(mlflow_port)}
    command = [sys.executable, "-c", GUARDED_CARVIEW, "ui", "--port", str(port)]

    def ask(query):
        return post(f"http://127.0.0.1:{port}/graphql", {"query": query})["data"]

    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert ui.stdout.readline() == f"Dagster: http://127.0.0.1:{port}\n"
            node = ask('{assetNodeOrError(assetKey: {path: ["frames"]}) {... on AssetNode {partitionKeys}}}')
            assert node["assetNodeOrError"]["partitionKeys"] == VIDEOS
            found = post(f"http://127.0.0.1:{mlflow_port}/api/2.0/mlflow/experiments/search", {"max_results": 9})
            assert "orientation" in [experiment["name"] for experiment in found["experiments"]]

            job = 'repositoryLocationName: "carview", repositoryName: "__repository__", jobName: "evaluation_photos"'
            launch = f"launchRun(executionParams: {{selector: {{{job}}}}}) {{... on LaunchRunSuccess {{run {{id}}}}}}"
            run_id = ask(f"mutation {{{launch}}}")["launchRun"]["run"]["id"]
            for _ in range(180):
                state = ask(f'{{runOrError(runId: "{run_id}") {{... on Run {{status}}}}}}')["runOrError"]["status"]
                if state in ("SUCCESS", "FAILURE"):
                    break
                time.sleep(1)
            assert state == "SUCCESS"
        finally:
            ui.terminate()
    assert not is_listening(port)
    assert not is_listening(mlflow_port)


def test_a_workspace_pointed_at_an_mlflow_server_registers_and_predicts_there(copied_home, tmp_path, monkeypatch):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    monkeypatch.setenv("CARVIEW_MLFLOW__TRACKING_URI", f"http://127.0.0.1:{port}")
    shutil.rmtree(copied_home / "mlflow")
    draw_car(0).save(tmp_path / "car.jpg")
    with subprocess.Popen([*command, "--backend-store-uri", "sqlite:///server.db"], cwd=tmp_path) as server:
        try:
            while not is_listening(port) and server.poll() is None:
                time.sleep(0.2)
            assert run(copied_home).errors == []
            result = carview(copied_home, "predict", tmp_path / "car.jpg", "--json")
        finally:
            server.terminate()
    assert 0 <= json.loads(result.stdout)["angle"] < 360, result.stderr
    assert list((tmp_path / "mlartifacts").rglob("weights.safetensors"))
    assert not (copied_home / "mlflow").exists()
    assert not {"MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_EXPERIMENT_ID"} & os.environ.keys()
