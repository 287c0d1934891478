"""A state model's MLflow run. Each part is logged once, and none holds a crop's pixels."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from carview.drone.models.charts import confusion_chart, training_curve
from carview.storage.store import Version
from carview.training.registry import Registry
from carview.training.runs import log_files, log_metrics
from carview.training.tracking import is_tracked, log_model_run, mark_tracked

if TYPE_CHECKING:
    from mlflow.entities import Run


def track_training(registry: Registry, experiment: str, model: Version, tags: Mapping[str, str] | None = None) -> "Run":
    """The model's run, which is logged from the stored version if MLflow does not have it."""
    if run := registry.find_run(experiment, model.fingerprint):
        return run
    return log_model_run(registry, model, tags or {}, experiment, "error", training_curve(model.table("history")))


def track_evaluation(registry: Registry, experiment: str, model: Version, evaluation: Version) -> "Run":
    run = track_training(registry, experiment, model)
    if not is_tracked(run, evaluation):
        scores = evaluation.summary["scores"]
        test = scores["test"]
        log_metrics(registry, run, [(f"test/{name}", value, 0) for name, value in test.items() if name != "confusion"])
        files = {
            f"{evaluation.step}.json": json.dumps(scores, indent=1).encode(),
            "confusion.png": confusion_chart(test["confusion"]),
        }
        log_files(registry, run, files)
        mark_tracked(registry, run, evaluation)
    return run
