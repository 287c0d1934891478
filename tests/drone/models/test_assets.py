"""From a finished split to the registry, through Dagster and MLflow."""

import json
import shutil
import subprocess
import sys

import dagster as dg
import polars as pl
import pytest
from typer.testing import CliRunner

from assets import state_models
from carview.drone import STATES
from carview.drone.models.champions import champions_status, load_champion
from carview.drone.models.lineup import current_models, lineup_notices, train_models
from carview.errors import CarviewError
from carview.media.photo import encode_jpeg
from carview.storage.store import NotBuiltError
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.model_commands import app
from pipelines.state_plan import state_model_versions
from tests.drone.models.crops import draw_clip, draw_still, store_split

CPU = Compute("cpu")
UNTRAINED_VSNET = "still = 'vsnet'\nstill_epochs = 1\nimage_size = 64\n"


def materialize(workspace):
    resources = {"workspace": workspace, "compute": CPU, "registry": Registry(workspace)}
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        assets = dg.load_assets_from_modules([state_models])
        return dg.materialize(assets, resources=resources, instance=instance, raise_on_error=False)


def carview(home, *arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), env={"CARVIEW_HOME": str(home)})


@pytest.fixture(scope="module")
def finished(tmp_path_factory, local_timm_model):
    settings = f"[state_model]\nepochs = 2\nstill_epochs = 3\nbackbone = '{local_timm_model}'"
    workspace = store_split(tmp_path_factory.mktemp("states"), settings)
    with pytest.raises(NotBuiltError):
        state_model_versions(workspace.planning(), CPU)
    result = materialize(workspace)
    assert result.success
    return workspace, result


@pytest.fixture
def home(finished, tmp_path):
    return shutil.copytree(finished[0].home, tmp_path / "copy")


def test_both_models_learn_and_become_champions(finished):
    status = champions_status(Registry(finished[0]))
    assert {name: (each["version"], each["scores"]["test"]["confusion"]) for name, each in status.items()} == {
        name: (1, [[4, 0, 0], [0, 4, 0], [0, 0, 4]]) for name in ("vehicle-state", "vehicle-state-still")
    }


def test_the_plan_expects_what_dagster_recorded(finished):
    workspace, result = finished
    recorded = {
        event.asset_key.to_user_string(): event.materialization.tags["dagster/data_version"]
        for event in result.get_asset_materialization_events()
    }
    assert state_model_versions(workspace.planning(), CPU) == recorded


def test_the_run_holds_settings_curve_datasets_and_scores_and_no_crop(finished):
    registry = Registry(finished[0])
    run = registry.client.get_run(registry.champion("vehicle-state").run_id)
    assert (run.data.params["epochs"], run.data.metrics["test/stop/recall"]) == ("2", 1)
    assert len(registry.client.get_metric_history(run.info.run_id, "epoch/validation_error")) == 2
    assert {each.dataset.name for each in run.inputs.dataset_inputs} == {"state_dataset", "state_split"}
    assert {file.path for file in registry.client.list_artifacts(run.info.run_id)} == {
        *("confusion.png", "training.png", "lineage.json", "state_evaluation.json", "vehicles.json")
    }


def test_the_champion_classifies_clips_and_refuses_a_single_picture(finished):
    crops = [encode_jpeg(draw(state, 170)) for draw, state in ((draw_clip, "stop"), (draw_still, "stop"))]
    answer, error = load_champion(Registry(finished[0])).classify(crops)
    assert answer.state == "stop"
    assert str(error).startswith("crop 2: it has 256 × 256 pixels, and a clip has 672 × 96")


def test_a_version_loads_as_a_pyfunc_without_pickle_or_the_pipelines_libraries(finished, tmp_path):
    draw_still("stop", 100).save(tmp_path / "queue.png")
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['av', 'cv2', 'dagster', 'polars', 'upath']));"
        "import mlflow, pandas; mlflow.set_tracking_uri(sys.argv[1]);"
        "model = mlflow.pyfunc.load_model('models:/vehicle-state-still@champion');"
        "print(model.predict(pandas.DataFrame({'image': [open('queue.png', 'rb').read()]}))['state'][0])"
    )
    command = [sys.executable, "-c", script, Registry(finished[0]).uri]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "stop\n"
    assert not list(finished[0].home.rglob("*.pkl"))


def test_predict_gives_each_still_its_state_and_names_the_bad_one(finished, tmp_path):
    for state in STATES:
        draw_still(state, 100).save(tmp_path / f"{state}.png")
    (tmp_path / "notes.jpg").write_text("no picture")
    result = carview(finished[0].home, "predict", "--states", "--json", tmp_path)
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert {each["image"]: each["state"] for each in answers} == {str(tmp_path / f"{s}.png"): s for s in STATES}
    assert (result.exit_code, "notes.jpg: this is not a photo" in result.stderr) == (1, True)


def test_a_worse_model_is_challenger_until_a_person_chooses_it(home):
    (home / "carview.toml").write_text(f"[state_model]\nepochs = 2\n{UNTRAINED_VSNET}")
    workspace = Workspace.open(home)
    assert materialize(workspace).success
    still = champions_status(Registry(workspace))["vehicle-state-still"]
    assert (still["version"], still["challenger"]["version"]) == (1, 2)
    assert "on the same 12 validation crops" in still["challenger"]["reason"]

    assert carview(home, "rollback", "vehicle-state-still", "--to", 2).stdout.startswith("Version 2 is champion")
    status = champions_status(Registry(workspace))
    assert [(each["version"], each["held"]) for each in status.values()] == [(1, False), (2, True)]
    assert load_champion(Registry(workspace), "vehicle-state-still").design.network == "vsnet"


def test_a_skipped_still_model_is_not_current_and_nothing_is_trained_again(home):
    before = current_models(Workspace.open(home).store)["vehicle-state"]
    (home / "carview.toml").write_text("[state_model]\nepochs = 2\nstill = 'none'")
    train_models(workspace := Workspace.open(home), CPU)
    assert current_models(workspace.store) == {"vehicle-state": before}


def test_too_few_clips_leave_only_the_still_model(tmp_path):
    workspace = store_split(tmp_path, f"[state_model]\n{UNTRAINED_VSNET}", has_clips=False)
    assert list(train_models(workspace, CPU)) == ["vehicle-state-still"]
    assert lineup_notices(workspace.store.require_current("state_split")) == []
    with pytest.raises(CarviewError, match="has no champion of vehicle-state yet"):
        load_champion(Registry(workspace))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": pl.col("split") != "validation"}, "there are no crops for validation"),
        ({"keep": (pl.col("split") != "train") | (pl.col("state") != "stop")}, "no training crops are labelled stop"),
        ({"has_clips": False}, "state_model.still is none"),
    ],
)
def test_a_split_that_cannot_train_a_model_is_refused(tmp_path, options, message):
    (failure,) = materialize(
        store_split(tmp_path, "[state_model]\nstill = 'none'", **options)
    ).get_step_failure_events()
    assert message in failure.step_failure_data.user_failure_data.description


def test_experiments_print_our_accuracy_beside_the_papers_and_register_nothing(home):
    (home / "carview.toml").write_text("[experiments]\nepochs = 1\nimage_size = 32\npictures = 16")
    result = carview(home, "experiments", "--model", "vsnet", "--table", 3, "--json")
    assert result.exit_code == 0, result.output
    rows = json.loads(result.stdout)
    assert [(row["mosaic"], row["colour"], row["paper"]) for row in rows] == [
        *((False, False, 0.7285), (False, True, 0.7973), (True, False, 0.8125), (True, True, 0.8341))
    ]
    client = Registry(Workspace.open(home)).client
    runs = client.search_runs([client.get_experiment_by_name("vehicle-state-experiments").experiment_id])
    assert [run.data.metrics["test/accuracy"] for run in reversed(runs)] == [row["ours"] for row in rows]
    assert len(client.search_model_versions()) == 2

    again = carview(home, "experiments", "--paper", "vsnet", "--model", "vsnet", "--table", 3)
    assert ["VSNet", "yes", "yes", "0.7", "test", "accuracy", f"{rows[3]['ours']:.2%}", "83.41%"] in [
        line.split() for line in again.stdout.splitlines()
    ]
    assert "done in" not in again.stderr
