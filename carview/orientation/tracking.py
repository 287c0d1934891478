"""A model's MLflow run: its settings, curve, datasets and scores. Each part is logged once."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from carview.dataset.catalog import catalog_entries
from carview.media.charts import error_curve, training_curve
from carview.orientation import MODEL_NAME
from carview.privacy.contact_sheet import worst_sheet
from carview.storage.store import Version
from carview.training.registry import Registry
from carview.training.runs import dataset_input, log_files, log_metrics, log_params, metric_key

if TYPE_CHECKING:
    from mlflow.entities import Run


def track_training(
    registry: Registry, model: Version, tags: Mapping[str, str] | None = None, *, experiment: str = MODEL_NAME
) -> "Run":
    """The model's run, which is logged from the stored version if MLflow does not have it."""
    return registry.find_run(experiment, model.fingerprint) or log_training(registry, model, tags or {}, experiment)


def log_training(registry: Registry, model: Version, tags: Mapping[str, str], experiment: str) -> "Run":
    store = registry.workspace.store
    split = store.input_of(model, "split")
    dataset = store.input_of(split, "dataset")
    entries, history = catalog_entries(store.input_of(dataset, "catalog")), model.table("history")
    settings = {**model.manifest["settings"], **{name: model.summary[name] for name in ("backbone", "device")}}
    with registry.new_run(experiment, model.fingerprint, tags) as run:
        log_params(registry, run, {name: value for name, value in settings.items() if value is not None})
        metrics = [("validation/cmae", model.summary["validation_cmae"], 0)]
        for epoch, loss, error in history.iter_rows():
            metrics += [("epoch/train_loss", loss, epoch), ("epoch/validation_cmae", error, epoch)]
        log_metrics(registry, run, metrics)
        inputs = [dataset_input(dataset.step, dataset, "training"), dataset_input(split.step, split, "split")]
        registry.client.log_inputs(run.info.run_id, inputs)
        lineage = {"dataset": dataset.fingerprint, "split": split.fingerprint, "sources": entries}
        files = {
            "lineage.json": json.dumps(lineage, indent=1).encode(),
            "vehicles.json": split.table().select("vehicle", "split").unique().sort("vehicle").write_json().encode(),
            "training.png": training_curve(history),
        }
        log_files(registry, run, files)
    return run


def is_tracked(run: "Run", version: Version) -> bool:
    return bool(run.data.tags.get(f"carview.{version.step}") == version.fingerprint)


def mark_tracked(registry: Registry, run: "Run", version: Version) -> None:
    registry.client.set_tag(run.info.run_id, f"carview.{version.step}", version.fingerprint)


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
