"""A trained detector in MLflow: its run and its registered version, each logged once."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carview.detection.aerial_scale import AERIAL
from carview.detection.registered import DIGEST_TAG, WEIGHTS_FILE, model_name, model_uri, pin_version
from carview.detection.steps import DetectorTraining
from carview.media.charts import detector_curve
from carview.storage.places import fingerprint
from carview.storage.store import NotBuiltError, Store
from carview.training.registry import FINGERPRINT_TAG, Registry
from carview.training.runs import dataset_input, log_files, log_metrics, log_params, metric_key

if TYPE_CHECKING:
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion

STEP = "registered_detector"
METRICS = ("mAP50", "mAP50-95")
# What the stored copy of carview imports in order to detect.
_REQUIREMENTS = ("mlflow", "pandas", "pillow", "pillow-heif", "polars", "scipy", "torch", "ultralytics-opencv-headless")


def track_training(training: DetectorTraining, registry: Registry, tags: Mapping[str, str] | None = None) -> "Run":
    """The model's run, which is logged from the stored version if MLflow does not have it."""
    name, model, dataset = model_name(training.name), training.model, training.labelled.dataset
    if run := registry.find_run(name, model.fingerprint):
        return run
    history, scores = model.table("history"), model.summary["scores"]
    metrics = []
    for epoch, loss, *values in history.iter_rows():
        metrics.append(("epoch/train_loss", loss, epoch))
        metrics += [(f"epoch/validation_{metric}", value, epoch) for metric, value in zip(METRICS, values, strict=True)]
    for split, overall in scores.items():
        groups = {split: overall, **{f"{split}/{metric_key(label)}": own for label, own in overall["classes"].items()}}
        metrics += [(f"{group}/{metric}", values[metric], 0) for group, values in groups.items() for metric in METRICS]
    with registry.new_run(name, model.fingerprint, tags or {}) as run:
        summary = {key: model.summary[key] for key in ("start", "device", "best_epoch")}
        log_params(registry, run, {**model.manifest["settings"], **summary})
        log_metrics(registry, run, metrics)
        registry.client.log_inputs(run.info.run_id, [dataset_input(training.labelled.folder, dataset, "training")])
        files = {
            "scores.json": json.dumps(scores, indent=1).encode(),
            "pictures.json": dataset.table().select("image", "picture", "split").write_json().encode(),
            "training.png": detector_curve(history),
        }
        log_files(registry, run, files)
    return run


def register(training: DetectorTraining, registry: Registry) -> "ModelVersion":
    """The model's registered version. No setting follows it: a person moves the pin."""
    store, model = training.workspace.store, training.model
    if not (version := registry.find_version(model_name(training.name), model.fingerprint)):
        if store.planning:
            raise NotBuiltError(STEP)
        version = _add_version(training, registry)
    pin_version(training.workspace, version)
    record = {
        "version": int(version.version),
        "uri": model_uri(version),
        "dataset": training.labelled.dataset.fingerprint,
        "scores": model.summary["scores"],
    }
    store.update_record(_record_name(training.name), record, step=STEP)
    training.finish()
    return version


def last_registered(store: Store, detector: str) -> dict[str, Any] | None:
    """Its version, URI, dataset and scores, without asking MLflow."""
    return store.read_record(_record_name(detector))


def _record_name(detector: str) -> str:
    return f"state/{STEP}/{fingerprint(detector)}"


def _add_version(training: DetectorTraining, registry: Registry) -> "ModelVersion":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    model = training.model
    tags = {
        FINGERPRINT_TAG: model.fingerprint,
        "carview.dataset": training.labelled.dataset.fingerprint,
        # As for a local file, so that the same weights find the same stored detections under either name.
        DIGEST_TAG: fingerprint(model.manifest["outputs"][WEIGHTS_FILE]),
    }
    outputs = [ColSpec("long", "image"), ColSpec("string", "label")]
    outputs += [ColSpec("double", name) for name in ("score", "x1", "y1", "x2", "y2")]
    size = {"image_size": model.manifest["settings"]["image_size"]}
    if training.name == AERIAL:
        size = {"detail": training.workspace.settings.flights.detail}
    with tempfile.TemporaryDirectory() as scratch:
        (weights := Path(scratch, WEIGHTS_FILE)).write_bytes(model.read(WEIGHTS_FILE))
        return registry.register(
            model_name(training.name),
            track_training(training, registry),
            tags,
            _REQUIREMENTS,
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"weights": str(weights)},
            model_config={**size, "confidence": 0.25},
            signature=ModelSignature(Schema([ColSpec("binary", "image")]), Schema(list(outputs))),
        )
