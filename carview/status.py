"""Where a workspace stands. It loads no model and builds nothing."""

from typing import Any

from carview.dataset.photo_sets import EvaluationSet, PhotoSet
from carview.dataset.source import Source
from carview.detection.detectors import Detectors
from carview.detection.registered import model_name
from carview.detection.registration import last_registered
from carview.detection.steps import DetectorTraining
from carview.drone.dataset.crop_folders import CropFolders
from carview.drone.models.champions import champions_status
from carview.drone.steps import Flight
from carview.errors import InputError
from carview.orientation import MODEL_NAME
from carview.storage.store import NotBuiltError
from carview.training.contest import champion_standing
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace

_KINDS: dict[str, type[Source]] = {
    "videos": Walkaround,
    "photo_sets": PhotoSet,
    "evaluation_sets": EvaluationSet,
    "flights": Flight,
    "crops": CropFolders,
}


def workspace_status(workspace: Workspace) -> dict[str, Any]:
    planned = workspace.planning()
    detectors = Detectors(planned, Compute())
    return {
        "inputs": str(workspace.inputs),
        **{key: [_source(source) for source in kind.all(planned, detectors)] for key, kind in _KINDS.items()},
        "detectors": [_detector(training) for training in DetectorTraining.all(planned, detectors)],
        **outcome_status(workspace),
    }


def outcome_status(workspace: Workspace) -> dict[str, Any]:
    """What the runs have made."""
    registry = Registry(workspace)
    return {
        "dataset": dataset_status(workspace),
        "state_dataset": state_dataset_status(workspace),
        "models": {
            "orientation": champion_status(registry),
            **champions_status(registry),
            **detector_models(workspace),
        },
    }


def _source(source: Source) -> dict[str, Any]:
    state = source.state()
    finished = state["finished"] or {}
    summary, remarks = finished.get("summary", {}), source.remarks()
    if state["error"]:
        word = "failed"
    elif not finished:
        word = "new"
    else:
        word = "changed" if not _has_same_inputs(source, finished) else "waiting" if remarks.get("waiting") else "ready"
    return {
        "name": source.name,
        "state": word,
        "images": summary.get("pictures", 0),
        "held": summary.get("held", 0),
        "errors": source.errors(),
        **remarks,
    }


def video_notices(name: str, remarks: dict[str, Any]) -> list[str]:
    """From a source's `remarks`."""
    if why := remarks.get("waiting"):
        return [f"{name}: {why} It stays out of the dataset until it has a key, or a champion finds the front."]
    return [f"{name}: {line}" for line in remarks.get("notices", [])]


def _detector(training: DetectorTraining) -> dict[str, Any]:
    labels, model = _source(training.labelled), _source(training)
    state = "failed" if model["errors"] else model["state"]
    return {"name": training.name, "state": state, "images": labels["images"], "errors": model["errors"]}


def detector_models(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """The last registered version of each detector in the inputs, and the settings that name it."""
    models = {}
    for name in DetectorTraining.names(workspace):
        if model := last_registered(workspace.store, name):
            settings = [f"detectors.{role}" for role, value in workspace.settings.detectors if value == model["uri"]]
            models[model_name(name)] = {**model, "used_by": settings}
    return models


def _has_same_inputs(source: Source, finished: dict[str, Any]) -> bool:
    """Detectors are left out: a shell that lacks their variables would see every source as changed."""
    try:
        steps = {step.step: step.fingerprint for step in source.labelling_steps()}
        return steps.items() <= finished["steps"].items() and source.details().items() <= finished.items()
    except (NotBuiltError, InputError):
        return False


def dataset_status(workspace: Workspace) -> dict[str, Any] | None:
    if not (split := workspace.store.current("vehicle_split")):
        return None
    dataset = workspace.store.input_of(split, "dataset")
    return {
        "version": dataset.fingerprint,
        "images": dataset.summary["pictures"],
        "held": dataset.summary["held"],
        "vehicles": split.summary["vehicles"],
    }


def state_dataset_status(workspace: Workspace) -> dict[str, Any] | None:
    if not (split := workspace.store.current("state_split")):
        return None
    version = workspace.store.input_of(split, "dataset").fingerprint
    return {"version": version, "images": split.summary["pictures"], "splits": split.summary["sizes"]}


def champion_status(registry: Registry) -> dict[str, Any] | None:
    return champion_standing(registry, MODEL_NAME, ("test_evaluation", "cross_dataset_evaluation"))
