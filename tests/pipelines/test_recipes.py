"""Other recipes, promotion, experiments and tuning, on a finished workspace."""

import json
import signal
import tomllib

import pytest
import torch

from carview.errors import SetupError
from carview.status import workspace_status
from carview.training.registry import Registry
from carview.workspace import Workspace
from tests.pipelines.commands import carview
from tests.pipelines.conftest import run, through_pyfunc
from tests.scenes import draw_car

SMALL = "epochs = 2\nimage_size = 32\nbatch_size = 16\n"
WITH_COLOUR_DETECTORS = """
import carview.detection.detectors as detectors, tests.scenes
detectors.Detectors = tests.scenes.ColourDetectors
"""


def use_paper_recipe(home, backbone="test_resnet", more=""):
    text = f"[orientation]\nrecipe = 'paper'\nbackbone = '{backbone}'\nstart = 'random'\n{SMALL}{more}"
    (home / "carview.toml").write_text(text)


def standing(home):
    found = workspace_status(Workspace.open(home))["models"]["orientation"]
    return found["version"], found["challenger"] and found["challenger"]["version"], found["held"]


def test_a_worse_model_challenges_until_a_person_chooses_it_and_loses_again_on_release(copied_home, tmp_path):
    use_paper_recipe(copied_home)
    assert run(copied_home).errors == []
    assert standing(copied_home) == (1, 2, False)
    page = Workspace.open(copied_home).store.current("orientation_report").read("report.html").decode()
    assert "It is worse than the champion" in page
    assert "version 1, the champion" in page

    assert carview(copied_home, "rollback", "--to", 2).stdout.startswith("Version 2 is champion")
    assert standing(copied_home) == (2, 1, True)
    draw_car(50).save(photo := tmp_path / "car.png")
    answer = json.loads(carview(copied_home, "predict", photo, "--json").stdout)
    assert through_pyfunc(copied_home, photo) == answer["angle"]

    assert carview(copied_home, "rollback").stdout.startswith("Version 1 is champion")
    assert carview(copied_home, "rollback", "--release").stdout.startswith("Released")
    run(copied_home)
    assert standing(copied_home) == (1, 2, False)
    assert run(copied_home).ran == []


def test_a_training_that_is_killed_carries_on_from_its_last_epoch(copied_home, monkeypatch):
    use_paper_recipe(copied_home)
    kill_after_saving = """
import os, signal, carview.training.loop as loop
from carview.training.checkpoints import Checkpoint
loop._SECONDS_BETWEEN_SAVES, write = 0, Checkpoint.write
Checkpoint.write = lambda *arguments: (write(*arguments), os.kill(os.getpid(), signal.SIGKILL))
"""
    assert carview(copied_home, "run", prelude=WITH_COLOUR_DETECTORS + kill_after_saving).returncode == -signal.SIGKILL
    steps, step = [], torch.optim.AdamW.step
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: (steps.append(1), step(self)))
    assert run(copied_home).errors == []
    store = Workspace.open(copied_home).store
    model = store.current("orientation_model")
    assert (model.table("history")["epoch"].to_list(), len(steps)) == ([1, 2], model.summary["training_views"] // 16)
    assert not list((store.root / "caches" / "checkpoints").glob("*/*"))


def test_a_training_that_fails_says_why_and_leaves_the_champion(copied_home, monkeypatch):
    use_paper_recipe(copied_home, "resnet81")
    with pytest.raises(SetupError, match="resnet81 is not a timm backbone"):
        run(copied_home)

    (copied_home / "carview.toml").write_text("[orientation]\nbackbone = 'ResNet-18'")
    with pytest.raises(SetupError, match="set recipe to paper"):
        run(copied_home)

    use_paper_recipe(copied_home, more="learning_rate = 1e30")
    assert run(copied_home).errors == ["Training diverged in epoch 1. Lower learning_rate from 1e+30."]

    def fill_the_gpu(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    use_paper_recipe(copied_home)
    monkeypatch.setattr("carview.orientation.tuned.TunedNetwork.loss", fill_the_gpu)
    (error,) = run(copied_home).errors
    assert error.startswith("The GPU is out of memory. Free it")
    assert standing(copied_home) == (1, None, False)


def test_experiments_print_our_figures_beside_the_papers_and_register_nothing(copied_home, local_timm_model):
    settings = copied_home / "carview.toml"
    settings.write_text(f"{settings.read_text()}\n[experiments]\nresnet = '{local_timm_model}'\n{SMALL}")
    command = "experiments", "--table", 3, "--table", 5, "--model", "resnet"
    result = carview(copied_home, *command, "--json", prelude=WITH_COLOUR_DETECTORS)
    assert result.returncode == 0, result.stderr
    rows = json.loads(result.stdout)
    assert [(row["table"], row["set"], row["paper"]) for row in rows if row["metric"] == "cmae"] == [
        *((3, "test", 33.25), (3, "test", 5.57)),
        *((5, "stanford", 17.4), (5, "autovit", 11.96), (5, "evaluation/street", None)),
    ]
    assert all(0 <= row["ours"] <= 1 for row in rows[0:4:2])
    registry = Registry(Workspace.open(copied_home))
    runs = registry.client.search_runs(
        [registry.client.get_experiment_by_name("orientation-experiments").experiment_id]
    )
    assert {each.info.run_name: each.data.metrics["test/cmae"] for each in runs} == {
        f"multi_task-resnet-{row['start']}-weak-reduced": row["ours"] for row in rows[1:4:2]
    }
    assert len(registry.versions("orientation")) == 1

    again = carview(copied_home, *command, prelude=WITH_COLOUR_DETECTORS)
    assert f"{rows[1]['ours']:.2f}°" in again.stdout
    assert "done in" not in again.stderr


def test_tune_nests_its_trials_in_one_run_and_prints_the_best_as_settings(copied_home):
    use_paper_recipe(copied_home)
    result = carview(copied_home, "tune", "--trials", 5)
    assert result.returncode == 0, result.stderr
    client = Registry(Workspace.open(copied_home)).client
    runs = client.search_runs([client.get_experiment_by_name("orientation-tuning").experiment_id])
    (parent,) = (each for each in runs if "mlflow.parentRunId" not in each.data.tags)
    trials = [each.data for each in runs if each.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    assert len({trial.params["learning_rate"] for trial in trials}) == 5
    assert not any(name.startswith(("test", "evaluation")) for trial in trials for name in trial.metrics)
    best = min(trials, key=lambda trial: trial.metrics["validation/cmae"])
    printed = tomllib.loads(result.stdout)["orientation"]
    assert printed == {name: float(best.params[name]) for name in ("learning_rate", "weight_decay", "batch_size")}
    assert standing(copied_home) == (1, None, False)
