"""The front that a champion has found in a video, kept once so that no later champion relabels it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from carview.orientation import MODEL_NAME
from carview.storage.store import NotBuiltError
from carview.training.registry import FINGERPRINT_TAG, Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion


def stored_proposal(
    registry: Registry, content: str, path: str, ask: Callable[["ModelVersion"], dict[str, Any]]
) -> dict[str, Any] | None:
    """For the video with this hash. Each champion is asked once, until one's frames agree. None without a champion."""
    store = registry.workspace.store
    if agreed := store.read_record(f"anchors/{content}"):
        return agreed
    if (champion := registry.champion(MODEL_NAME)) is None:
        return None
    model = champion.tags.get(FINGERPRINT_TAG, f"version-{champion.version}")
    if doubted := store.read_record(doubt := f"caches/doubted-anchors/{content}/{path}-{model}"):
        return doubted
    if store.planning:
        raise NotBuiltError("key_angles")
    proposal = {**ask(champion), "model": model}
    store.write_record(f"anchors/{content}" if proposal["is_agreed"] else doubt, proposal)
    return proposal
