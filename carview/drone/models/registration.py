"""Registering a trained state model, and judging it against the champion of its name."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from carview.drone.models.champions import load_version
from carview.drone.models.design import Design
from carview.drone.models.steps import crops_of, evaluate, predict_stored
from carview.drone.models.tracking import track_evaluation, track_training
from carview.storage.store import Version
from carview.training.contest import Entry
from carview.training.device import Compute
from carview.training.promotion import Promotion
from carview.training.registry import Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

STEP = "registered_state_model"


def register(registry: Registry, compute: Compute, name: str, model: Version) -> "ModelVersion":
    """The model's registered version, with its scores logged, as champion or challenger."""
    store = registry.workspace.store

    def judge(promotion: Promotion, version: "ModelVersion") -> None:
        crops = crops_of(store.input_of(model, "split"), "validation", Design(**model.manifest["settings"]))

        def error_of(contender: "ModelVersion") -> float:
            answers = predict_stored(load_version(registry, contender, compute), store, crops)
            return float((answers["predicted"] != answers["state"]).to_numpy().mean())

        promotion.judge(version, error_of, f"as the share wrong, on the same {crops.height:,} validation crops")

    entry = Entry(store, registry, name, model, f"{STEP}/{name}")
    track = partial(track_evaluation, registry, name, model)
    return entry.settle([evaluate(store, compute, model)], track, partial(_add_version, entry), judge)


def _add_version(entry: Entry) -> "ModelVersion":
    from carview.training.model_folder import WEIGHTS, write_folder

    design = entry.model.manifest["settings"]
    return entry.add_version(
        track_training(entry.registry, entry.name, entry.model),
        lambda folder: write_folder(folder, design, entry.model.read(WEIGHTS)),
        Path(__file__).with_name("pyfunc.py"),
        {"state": "string", "confidence": "double"},
        ("torchvision", "timm") if design["architecture"] else ("torchvision",),
    )
