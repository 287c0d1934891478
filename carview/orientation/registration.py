"""Registering a trained model, and judging it against the champion."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from carview.orientation import MODEL_NAME
from carview.orientation.steps import Orientation
from carview.orientation.tracking import track_evaluation, track_training
from carview.orientation.versions import predict_with
from carview.storage.store import Version
from carview.training.contest import Entry
from carview.training.promotion import Promotion
from carview.training.registry import Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

STEP = "registered_orientation_model"


def register(orientation: Orientation, registry: Registry, model: Version) -> "ModelVersion":
    """The model's registered version, with its scores logged, as champion or challenger."""

    def judge(promotion: Promotion, version: "ModelVersion") -> None:
        validation = orientation.pictures(orientation.workspace.store.input_of(model, "split"), "validation")

        def error_of(contender: "ModelVersion") -> float:
            return float(predict_with(contender, orientation, registry, validation)["error"].to_numpy().mean())

        vehicles = validation["vehicle"].n_unique()
        basis = f"degrees of CMAE, on the same {validation.height:,} pictures of {vehicles:,} validation vehicles"
        promotion.judge(version, error_of, basis)

    entry = Entry(orientation.workspace.store, registry, MODEL_NAME, model, STEP)
    evaluations = orientation.test(model), orientation.evaluate_across_datasets(model)
    track = partial(track_evaluation, registry, model)
    return entry.settle(evaluations, track, partial(_add_version, orientation, entry), judge)


def _add_version(orientation: Orientation, entry: Entry) -> "ModelVersion":
    from carview.orientation.feature_cache import load_backbone
    from carview.orientation.model_files import save_model
    from carview.training.model_folder import WEIGHTS

    model, network = entry.model, entry.model.summary["network"]
    backbone = None if network["architecture"] else load_backbone(orientation.frozen_backbone(model))
    return entry.add_version(
        track_training(entry.registry, model),
        lambda folder: save_model(folder, network, model.read(WEIGHTS), backbone),
        Path(__file__).with_name("pyfunc.py"),
        {"angle": "double", "view": "string", "interval": "double"},
        ("polars", "transformers" if backbone else "timm"),
    )
