"""A model's MLflow run: its settings, curve, datasets and scores. Each part is logged once."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from carview.media.charts import error_curve, training_curve
from carview.orientation import MODEL_NAME
from carview.privacy.contact_sheet import worst_sheet
from carview.storage.store import Version
from carview.training.registry import Registry
from carview.training.runs import dataset_input, log_files, log_metrics, metric_key
from carview.training.tracking import is_tracked, log_model_run, mark_tracked

if TYPE_CHECKING:
    from mlflow.entities import Run


def track_training(
    registry: Registry, model: Version, tags: Mapping[str, str] | None = None, *, experiment: str = MODEL_NAME
) -> "Run":
    """The model's run, which is logged from the stored version if MLflow does not have it."""
    return registry.find_run(experiment, model.fingerprint) or log_training(registry, model, tags or {}, experiment)


def log_training(registry: Registry, model: Version, tags: Mapping[str, str], experiment: str) -> "Run":
    return log_model_run(registry, model, tags, experiment, "cmae", training_curve(model.table("history")))


def track_evaluation(registry: Registry, model: Version, evaluation: Version, *, experiment: str = MODEL_NAME) -> "Run":
    run = track_training(registry, model, experiment=experiment)
    if is_tracked(run, evaluation):
        return run
    store, scores = registry.workspace.store, evaluation.summary["scores"]
    metrics = [(f"{metric_key(name)}/{metric}", value, 0) for name in scores for metric, value in scores[name].items()]
    log_metrics(registry, run, metrics)
    sets = [name for name in evaluation.manifest["inputs"] if "/" in name]
    if inputs := [dataset_input(name, store.input_of(evaluation, name), "evaluation") for name in sets]:
        registry.client.log_inputs(run.info.run_id, inputs)
    files = {f"{evaluation.step}.json": json.dumps(scores, indent=1).encode()}
    if scores:
        predictions = evaluation.table()
        files[f"{evaluation.step}.png"] = error_curve(predictions)
        if "flag" in predictions.columns and (sheet := worst_sheet(store, predictions)):
            files[f"{evaluation.step}-worst.jpg"] = sheet
    log_files(registry, run, files)
    mark_tracked(registry, run, evaluation)
    return run
