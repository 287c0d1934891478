"""Registering a trained model, and judging it against the champion."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from carview.orientation import MODEL_NAME
from carview.orientation.steps import Orientation
from carview.orientation.tracking import is_tracked, track_evaluation, track_training
from carview.orientation.versions import predict_with
from carview.storage.store import NotBuiltError, Version
from carview.training.promotion import Promotion
from carview.training.registry import FINGERPRINT_TAG, Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

STEP = "registered_orientation_model"
# What the stored copy of carview imports in order to predict, beside the backbone's own library.
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pillow", "pillow-heif", "safetensors", "torch")


def register(orientation: Orientation, registry: Registry, model: Version) -> "ModelVersion":
    """The model's registered version, with its scores logged, as champion or challenger.

    It is judged when it is new to the workspace, and again when a hold begins or ends.
    """
    store, promotion = orientation.workspace.store, Promotion(registry, MODEL_NAME)
    evaluations = orientation.test(model), orientation.evaluate_across_datasets(model)
    run, version = (
        registry.find_run(MODEL_NAME, model.fingerprint),
        registry.find_version(MODEL_NAME, model.fingerprint),
    )
    judged = {"fingerprint": model.fingerprint, "hold": promotion.last_choice}
    is_judged = store.read_record(f"state/{STEP}") == judged and registry.champion(MODEL_NAME) is not None
    if run and version and is_judged and all(is_tracked(run, evaluation) for evaluation in evaluations):
        return version
    if store.planning:
        raise NotBuiltError(STEP)

    for evaluation in evaluations:
        track_evaluation(registry, model, evaluation)
    if not (version and is_judged):
        version = version or _add_version(orientation, registry, model)
        validation = orientation.pictures(store.input_of(model, "split"), "validation")

        def error_of(contender: "ModelVersion") -> float:
            return float(predict_with(contender, orientation, registry, validation)["error"].to_numpy().mean())

        vehicles = validation["vehicle"].n_unique()
        basis = f"degrees of CMAE, on the same {validation.height:,} pictures of {vehicles:,} validation vehicles"
        promotion.judge(version, error_of, basis)
        store.write_record(f"state/{STEP}", judged)
    return registry.version(MODEL_NAME, int(version.version))


def _add_version(orientation: Orientation, registry: Registry, model: Version) -> "ModelVersion":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    from carview.orientation.feature_cache import load_backbone
    from carview.orientation.model_files import WEIGHTS, save_model

    store, network = orientation.workspace.store, model.summary["network"]
    dataset = store.input_of(store.input_of(model, "split"), "dataset")
    outputs = [ColSpec("double", "angle"), ColSpec("string", "view"), ColSpec("double", "interval")]
    backbone = None if network["architecture"] else load_backbone(orientation.frozen_backbone(model))
    with tempfile.TemporaryDirectory() as scratch:
        save_model(folder := Path(scratch, "model"), network, model.read(WEIGHTS), backbone)
        return registry.register(
            MODEL_NAME,
            track_training(registry, model),
            {FINGERPRINT_TAG: model.fingerprint, "carview.dataset": dataset.fingerprint},
            (*_REQUIREMENTS, "polars", "transformers" if backbone else "timm"),
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"model": str(folder)},
            signature=ModelSignature(Schema([ColSpec("binary", "image")]), Schema(list(outputs))),
        )
