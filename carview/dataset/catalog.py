"""The last good version of every video and photo set in the inputs."""

from typing import Any

from carview.dataset.photo_sets import PhotoSet
from carview.dataset.source_list import finished_entries, store_catalog
from carview.dataset.vanished import refuse_vanished_inputs
from carview.detection.detectors import Detectors
from carview.errors import CarviewError
from carview.privacy.search import face_notices
from carview.storage.store import Version
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace


def build_catalog(workspace: Workspace, detectors: Detectors, *, allow_removal: bool = False) -> Version:
    sources = [*Walkaround.all(workspace, detectors), *PhotoSet.all(workspace, detectors)]
    if not allow_removal:
        refuse_vanished_inputs(workspace)
    # A video that waits for its front has no pictures. One whose pictures were all dropped still counts.
    entries = [each for each in finished_entries(sources) if each["summary"]["pictures"] or each["summary"]["dropped"]]
    if not any(entry["summary"]["pictures"] for entry in entries):
        raise CarviewError("No video or photo set has finished, so there is no dataset. `carview status` says why.")
    screening = detectors.screening_fingerprint
    for entry in entries:
        # The last good version of a source that now fails may have been masked under weaker settings.
        entry["has_current_masks"] = entry["summary"]["screening"] == screening
    videos = sum(entry["kind"] == Walkaround.kind for entry in entries)
    return store_catalog(workspace.store, "catalog", entries, {"videos": videos, "photo_sets": len(entries) - videos})


def masking_method(entries: list[dict[str, Any]]) -> dict[str, Any]:
    """Only pictures with the current masks leave, so one source speaks for all."""
    summary: dict[str, Any] = max(entries, key=lambda entry: entry["has_current_masks"])["summary"]
    finds = (label for each in summary["weights"].values() for label in each["finds"])
    return {"weights": summary["weights"], "settings": summary["privacy"], "notices": face_notices(finds)}
