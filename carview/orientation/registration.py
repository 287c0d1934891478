"""Registering a trained model, and loading the champion."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from carview.errors import CarviewError
from carview.orientation.steps import Orientation
from carview.orientation.tracking import MODEL_NAME, is_tracked, track_evaluation, track_training
from carview.storage.store import NotBuiltError, Version
from carview.training.device import Compute
from carview.training.registry import CHAMPION, FINGERPRINT_TAG, Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

    from carview.orientation.predictor import Predictor

STEP = "registered_orientation_model"
# What the stored copy of carview imports in order to predict.
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pillow", "pillow-heif", "polars", "safetensors", "torch", "transformers")


def register(orientation: Orientation, registry: Registry, model: Version) -> "ModelVersion":
    """The model's registered version, with its scores logged. A model that is new to the workspace becomes champion.

    An alias that a person has moved in MLflow stays where it is until the model changes.
    """
    store = orientation.workspace.store
    evaluations = orientation.test(model), orientation.evaluate_across_datasets(model)
    run, version = (
        registry.find_run(MODEL_NAME, model.fingerprint),
        registry.find_version(MODEL_NAME, model.fingerprint),
    )
    promoted = {"fingerprint": model.fingerprint}
    is_promoted = store.read_record(f"state/{STEP}") == promoted and registry.champion(MODEL_NAME) is not None
    if run and version and is_promoted and all(is_tracked(run, evaluation) for evaluation in evaluations):
        return version
    if store.planning:
        raise NotBuiltError(STEP)

    for evaluation in evaluations:
        track_evaluation(registry, model, evaluation)
    if not (version and is_promoted):
        version = version or _add_version(orientation, registry, model)
        registry.client.set_registered_model_alias(MODEL_NAME, CHAMPION, version.version)
        store.write_record(f"state/{STEP}", promoted)
    return version


def _add_version(orientation: Orientation, registry: Registry, model: Version) -> "ModelVersion":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    from carview.orientation.feature_cache import load_backbone
    from carview.orientation.network import Geometry
    from carview.orientation.predictor import save_model

    store = orientation.workspace.store
    dataset = store.input_of(store.input_of(model, "split"), "dataset")
    outputs = [ColSpec("double", "angle"), ColSpec("string", "view"), ColSpec("double", "interval")]
    with tempfile.TemporaryDirectory() as scratch:
        folder, backbone = Path(scratch, "model"), load_backbone(orientation.require_backbone_of(model))
        save_model(folder, backbone, model.read("head.safetensors"), Geometry(**model.summary["geometry"]))
        return registry.register(
            MODEL_NAME,
            track_training(registry, model),
            {FINGERPRINT_TAG: model.fingerprint, "carview.dataset": dataset.fingerprint},
            _REQUIREMENTS,
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"model": str(folder)},
            signature=ModelSignature(Schema([ColSpec("binary", "image")]), Schema(list(outputs))),
        )


def load_champion(registry: Registry) -> "Predictor":
    if (version := registry.champion(MODEL_NAME)) is None:
        raise CarviewError(f"{registry.workspace.home} has no champion yet. Run `carview run`, or check CARVIEW_HOME.")
    from carview.orientation.predictor import Predictor

    return Predictor.load(registry.download(version, "artifacts/model"), Compute(registry.workspace.settings.device))
