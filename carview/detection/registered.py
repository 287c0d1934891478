"""A detector setting's weights, which may be a registered version: `models:/detector-<name>/<version>`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carview.errors import SetupError, explain
from carview.storage.places import content_hash, fingerprint
from carview.storage.store import Version
from carview.storage.weights import Weights, where
from carview.training.registry import FINGERPRINT_TAG, Registry
from carview.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

WEIGHTS_FILE = "weights.pt"
DIGEST_TAG = "carview.weights"
_URI = re.compile(r"models:/detector-(?P<name>[\w.-]+)/(?P<version>[1-9]\d*)")


class NotRegisteredError(SetupError):
    """The version that a setting names is not in the registry, though a training may yet put it there."""


def model_name(detector: str) -> str:
    """Of the detector's MLflow experiment and registered model."""
    return f"detector-{detector}"


def model_uri(version: "ModelVersion") -> str:
    return f"models:/{version.name}/{version.version}"


def named_detector(value: str) -> str | None:
    """The detector of which a setting names a version, if it does."""
    return uri["name"] if (uri := _URI.fullmatch(value)) else None


def detector_weights(workspace: Workspace, setting: str, value: str) -> Weights:
    if not value.startswith("models:"):
        return workspace.weights(setting, value)
    pin = _pin(workspace, setting, value)

    def fetch() -> Path:
        registry = Registry(workspace)
        version = _find(registry, setting, value)
        try:
            path = registry.download(version, f"artifacts/{WEIGHTS_FILE}")
        except Exception as error:
            cause = explain(error).splitlines()[0].rstrip(".")
            raise weights.error(f"its weights could not be fetched from MLflow ({cause})") from error
        # Detections are stored under the digest, so other weights must never pass for these.
        if fingerprint(content_hash(path.read_bytes())) != pin["digest"]:
            raise SetupError(
                f"{value}: MLflow now holds other weights under this version than when it was first used. Name another "
                f"model in {where(setting)}, or delete {workspace.store.root / _pin_name(workspace, value)}.json to "
                "take the new ones."
            )
        return path

    weights = Weights(value, setting, pin["digest"], fetch)
    return weights


def awaited_detectors(workspace: Workspace) -> set[str]:
    """The detectors of which a setting names a version that is not registered yet."""
    awaited = set()
    for role, value in workspace.settings.detectors:
        if name := named_detector(value):
            try:
                _pin(workspace, f"detectors.{role}", value)
            except NotRegisteredError:
                awaited.add(name)
    return awaited


def stored_model(workspace: Workspace, setting: str, value: str) -> Version | None:
    """The step that made a registered version, if it ran in this workspace."""
    return workspace.store.find("detector_model", _pin(workspace, setting, value)["model"])


def pin_version(workspace: Workspace, version: "ModelVersion") -> dict[str, Any]:
    """Keep what identifies the version, so that later runs need not ask MLflow."""
    pin = {"name": model_uri(version), "digest": version.tags[DIGEST_TAG], "model": version.tags[FINGERPRINT_TAG]}
    store, name = workspace.store, _pin_name(workspace, pin["name"])
    # A registry that was emptied counts from 1 again, which must not swap the weights under a setting.
    is_in_use = pin["name"] in dict(workspace.settings.detectors).values() and store.read_record(name)
    if not store.planning and not is_in_use:
        store.update_record(name, pin, step="registered_detector")
    return pin


def _pin(workspace: Workspace, setting: str, value: str) -> dict[str, Any]:
    if not _URI.fullmatch(value):
        raise SetupError(
            f"{value}: a registered detector is named by its number, as in models:/detector-plate/3, so that it "
            f"changes only when you say so. Correct {where(setting)}; `carview status` shows the latest version."
        )
    if pin := workspace.store.read_record(_pin_name(workspace, value)):
        return pin
    return pin_version(workspace, _find(Registry(workspace), setting, value))


def _pin_name(workspace: Workspace, uri: str) -> str:
    # Each MLflow server numbers its versions from 1.
    return f"pins/{fingerprint(uri, workspace.settings.mlflow.tracking_uri)}"


def _find(registry: Registry, setting: str, value: str) -> "ModelVersion":
    model, number = value.split("/")[1:]
    versions = {str(version.version): version for version in registry.versions(model) if DIGEST_TAG in version.tags}
    if number in versions:
        return versions[number]
    known = f"whose versions are {', '.join(sorted(versions, key=int))}" if versions else "which has no versions"
    raise NotRegisteredError(
        f"{value}: MLflow has no such version of {model}, {known}. "
        f"Correct {where(setting)}, or train it from detectors/{named_detector(value)}/ with a whole `carview run`."
    )
