import subprocess
import sys
from pathlib import Path

import dagster as dg
from dagster_cloud_cli.config.models import load_dagster_cloud_yaml

from carview.workspace import Workspace
from pipelines.definitions import defs
from pipelines.instance import open_instance
from tests.pipelines.conftest import VIDEOS

ROOT = Path(__file__).parents[2]


def test_workspace_yaml_validates(tmp_path, monkeypatch):
    open_instance(Workspace.open(tmp_path)).dispose()
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "dagster"))
    command = [sys.executable, "-m", "dagster", "definitions", "validate", "--workspace", ROOT / "workspace.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_dagster_cloud_yaml_validates_and_names_the_definitions():
    (location,) = load_dagster_cloud_yaml((ROOT / "dagster_cloud.yaml").read_text()).locations
    assert getattr(sys.modules[location.code_source.module_name], location.attribute) is defs


def test_loading_the_definitions_imports_neither_torch_nor_mlflow():
    script = "import sys, pipelines.definitions; print({'torch', 'mlflow'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_every_asset_has_a_description():
    graph = defs.resolve_asset_graph()
    assert [key for key in graph.get_all_asset_keys() if not graph.get(key).description] == []


def test_the_sensor_gives_each_video_and_listed_experiment_a_partition(finished_home, monkeypatch):
    monkeypatch.setenv("CARVIEW_EXPERIMENTS__TABLES", "[5]")
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        instance.add_dynamic_partitions("videos", ["sold.mp4"])
        context = dg.build_sensor_context(instance, resources={"workspace": Workspace.open(finished_home)})
        defs.resolve_sensor_def("video_discovery")(context)
        assert instance.get_dynamic_partitions("videos") == VIDEOS
        assert instance.get_dynamic_partitions("experiments") == [
            f"multi_task-{family}-imagenet-weak" for family in ("resnet", "convnext", "swin")
        ]


def test_checks_report_coverage_flags_and_leakage(finished_home):
    with open_instance(Workspace.open(finished_home)) as instance:
        checks = list(defs.resolve_asset_graph().asset_check_keys)
        records = instance.event_log_storage.get_latest_asset_check_execution_by_key(checks)
    assert {key.to_user_string(): record.evaluation.passed for key, record in records.items()} == {
        "key_angles:anchored": True,
        "key_angles:keys_fit_path": True,
        "balanced_frames:degree_coverage": True,
        "flagged_frames:nothing_held": False,
        "photo_sets:all_usable": True,
        "anonymized_photos:nothing_held": True,
        "evaluation_sets:all_usable": True,
        "vehicle_split:no_leakage": True,
        "vehicle_split:enough_vehicles": True,
    }
