"""What the MLflow run of every model that trains on a split holds."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from carview.dataset.source_list import catalog_entries
from carview.storage.store import Version
from carview.training.registry import Registry
from carview.training.runs import dataset_input, log_files, log_metrics, log_params

if TYPE_CHECKING:
    from mlflow.entities import Run


def log_model_run(
    registry: Registry, model: Version, tags: Mapping[str, str], experiment: str, metric: str, curve: bytes
) -> "Run":
    """A new run with the model's settings, curve and lineage. `metric` is the name of its error on validation."""
    store = registry.workspace.store
    split = store.input_of(model, "split")
    dataset = store.input_of(split, "dataset")
    entries = catalog_entries(store.input_of(dataset, "catalog"))
    settings = {**model.manifest["settings"], **{name: model.summary[name] for name in ("backbone", "device")}}
    with registry.new_run(experiment, model.fingerprint, tags) as run:
        log_params(registry, run, {name: value for name, value in settings.items() if value is not None})
        metrics = [(f"validation/{metric}", model.summary[f"validation_{metric}"], 0)]
        for epoch, loss, error in model.table("history").iter_rows():
            metrics += [("epoch/train_loss", loss, epoch), (f"epoch/validation_{metric}", error, epoch)]
        log_metrics(registry, run, metrics)
        inputs = [dataset_input(dataset.step, dataset, "training"), dataset_input(split.step, split, "split")]
        registry.client.log_inputs(run.info.run_id, inputs)
        lineage = {"dataset": dataset.fingerprint, "split": split.fingerprint, "sources": entries}
        files = {
            "lineage.json": json.dumps(lineage, indent=1).encode(),
            "vehicles.json": split.table().select("vehicle", "split").unique().sort("vehicle").write_json().encode(),
            "training.png": curve,
        }
        log_files(registry, run, files)
    return run


def is_tracked(run: "Run", version: Version) -> bool:
    return bool(run.data.tags.get(f"carview.{version.step}") == version.fingerprint)


def mark_tracked(registry: Registry, run: "Run", version: Version) -> None:
    registry.client.set_tag(run.info.run_id, f"carview.{version.step}", version.fingerprint)
