"""Where a workspace stands. It loads no model and builds nothing."""

from typing import Any

from carview.dataset.photo_sets import EvaluationSet, PhotoSet
from carview.dataset.source import Source
from carview.detection.detectors import Detectors
from carview.errors import InputError
from carview.orientation.tracking import MODEL_NAME
from carview.storage.store import NotBuiltError
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace


def workspace_status(workspace: Workspace) -> dict[str, Any]:
    planned = workspace.planning()
    detectors = Detectors(planned, Compute())
    kinds: dict[str, type[Source]] = {"videos": Walkaround, "photo_sets": PhotoSet, "evaluation_sets": EvaluationSet}
    return {
        "inputs": str(workspace.inputs),
        **{key: [_source(source) for source in kind.all(planned, detectors)] for key, kind in kinds.items()},
        "dataset": dataset_status(workspace),
        "models": {"orientation": champion_status(Registry(workspace))},
    }


def _source(source: Source) -> dict[str, Any]:
    state = source.state()
    finished = state["finished"] or {}
    summary = finished.get("summary", {})
    if state["error"]:
        word = "failed"
    elif not finished:
        word = "new"
    else:
        word = "ready" if _has_same_inputs(source, finished) else "changed"
    return {
        "name": source.name,
        "state": word,
        "images": summary.get("pictures", 0),
        "held": summary.get("held", 0),
        "errors": source.errors(),
    }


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


def champion_status(registry: Registry) -> dict[str, Any] | None:
    if (version := registry.champion(MODEL_NAME)) is None or version.run_id is None:
        return None
    run = registry.client.get_run(version.run_id)
    # The run's metrics only accumulate, so they would still show a set that has been removed or replaced.
    scores = {}
    for step in ("test_evaluation", "cross_dataset_evaluation"):
        if evaluation := registry.workspace.store.find(step, run.data.tags.get(f"carview.{step}", "none")):
            scores.update(evaluation.summary["scores"])
    return {
        "version": int(version.version),
        "dataset": version.tags.get("carview.dataset"),
        "run": registry.run_url(run),
        "scores": scores,
    }
