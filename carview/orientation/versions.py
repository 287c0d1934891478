"""The registered versions of the orientation model, loaded to predict."""

from typing import TYPE_CHECKING

import polars as pl

from carview.errors import CarviewError
from carview.orientation import MODEL_NAME
from carview.orientation.steps import Orientation, predict_stored
from carview.training.device import Compute
from carview.training.registry import FINGERPRINT_TAG, Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

    from carview.orientation.predictor import Predictor


def require_champion(registry: Registry) -> "ModelVersion":
    if (version := registry.champion(MODEL_NAME)) is None:
        raise CarviewError(f"{registry.workspace.home} has no champion yet. Run `carview run`, or check CARVIEW_HOME.")
    return version


def load_champion(registry: Registry) -> "Predictor":
    return load_version(registry, require_champion(registry), Compute(registry.workspace.settings.device))


def load_version(registry: Registry, version: "ModelVersion", compute: Compute) -> "Predictor":
    from carview.orientation.predictor import Predictor

    return Predictor.load(registry.download(version, "artifacts/model"), compute)


def predict_with(
    version: "ModelVersion", orientation: Orientation, registry: Registry, pictures: pl.DataFrame
) -> pl.DataFrame:
    """Any version's predictions for stored pictures: from cached features if it shares them, or else from MLflow."""
    store, name = orientation.workspace.store, f"the same pictures with version {version.version}"
    model = store.find("orientation_model", version.tags.get(FINGERPRINT_TAG, "none"))
    if model and orientation.can_run(model):
        return orientation.predict(model, pictures, name)
    return predict_stored(load_version(registry, version, orientation.compute), store, pictures, name)
