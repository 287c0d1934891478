"""The registered state models: where they stand, and loading one to classify."""

from typing import TYPE_CHECKING, Any

from carview.drone.models import CLIP_MODEL, MODEL_NAMES
from carview.drone.models.steps import EVALUATION
from carview.errors import CarviewError
from carview.training.contest import champion_standing
from carview.training.device import Compute
from carview.training.registry import Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

    from carview.drone.models.classifier import Classifier


def champions_status(registry: Registry) -> dict[str, dict[str, Any]]:
    """By name, for the models that have a champion."""
    return {name: found for name in MODEL_NAMES if (found := champion_standing(registry, name, [EVALUATION]))}


def load_champion(registry: Registry, name: str = CLIP_MODEL) -> "Classifier":
    """That of `vehicle-state`, which classifies clips, or of `vehicle-state-still`, which classifies pictures."""
    if (version := registry.champion(name)) is None:
        needs = (
            "flights" if name == CLIP_MODEL else "flights or folders of crops, and state_model.still other than none"
        )
        raise CarviewError(
            f"{registry.workspace.home} has no champion of {name} yet. Run `carview run` with {needs}, "
            "or check CARVIEW_HOME."
        )
    return load_version(registry, version, Compute(registry.workspace.settings.device))


def load_version(registry: Registry, version: "ModelVersion", compute: Compute) -> "Classifier":
    from carview.drone.models.classifier import Classifier
    from carview.training.model_folder import read_folder

    return Classifier(*read_folder(registry.download(version, "artifacts/model")), compute)
