"""Logging to an MLflow run."""

import json
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from carview.storage.places import fingerprint
from carview.storage.store import Version
from carview.training.registry import Registry

if TYPE_CHECKING:
    from mlflow.entities import DatasetInput, Run


def log_params(registry: Registry, run: "Run", params: Mapping[str, object]) -> None:
    from mlflow.entities import Param

    registry.client.log_batch(run.info.run_id, params=[Param(name, str(value)) for name, value in params.items()])


def metric_key(name: str) -> str:
    """MLflow allows few characters in a metric's name, and a folder's name may hold any."""
    plain = re.sub(r"[^\w/ -]", "_", name)
    return plain if plain == name else f"{plain}-{fingerprint(name)[:4]}"


def dataset_input(name: str, version: Version, context: str) -> "DatasetInput":
    from mlflow.entities import Dataset, DatasetInput, InputTag

    source = json.dumps({"uri": f"steps/{version.step}/{version.fingerprint}"})
    profile = json.dumps({key: value for key, value in version.summary.items() if key not in ("problems", "notices")})
    dataset = Dataset(name, version.fingerprint, "local", source, profile=profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", context)])


def log_metrics(registry: Registry, run: "Run", metrics: list[tuple[str, float, int]]) -> None:
    from mlflow.entities import Metric

    now = int(time.time() * 1000)
    registry.client.log_batch(run.info.run_id, [Metric(name, value, now, step) for name, value, step in metrics])


def log_files(registry: Registry, run: "Run", files: Mapping[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        registry.client.log_artifacts(run.info.run_id, folder)
