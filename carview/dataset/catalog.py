"""The last good version of every video and photo set in the inputs."""

import json
from typing import Any

from carview.dataset.photo_sets import EvaluationSet, PhotoSet
from carview.dataset.source import Source
from carview.detection.detectors import Detectors
from carview.errors import CarviewError
from carview.parallel import threaded_map
from carview.privacy.search import face_notices
from carview.storage.places import fingerprint
from carview.storage.store import Output, Version
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace


def build_catalog(workspace: Workspace, detectors: Detectors, *, allow_removal: bool = False) -> Version:
    sources = [*Walkaround.all(workspace, detectors), *PhotoSet.all(workspace, detectors)]
    if not allow_removal:
        refuse_vanished_inputs(workspace)
    entries = [
        {"kind": source.kind, "name": source.name, **state["finished"]}
        for source, state in zip(sources, threaded_map(lambda source: source.state(), sources), strict=True)
        # A video that waits for its front has no pictures. One whose pictures were all dropped still counts.
        if state["finished"] and any(state["finished"]["summary"][count] for count in ("pictures", "dropped"))
    ]
    if not any(entry["summary"]["pictures"] for entry in entries):
        raise CarviewError("No video or photo set has finished, so there is no dataset. `carview status` says why.")
    screening = detectors.screening_fingerprint
    for entry in entries:
        # The last good version of a source that now fails may have been masked under weaker settings.
        entry["has_current_masks"] = entry["summary"]["screening"] == screening

    def build() -> Output:
        videos = sum(entry["kind"] == Walkaround.kind for entry in entries)
        summary = {"videos": videos, "photo_sets": len(entries) - videos}
        return Output({"catalog.json": json.dumps(entries, indent=1).encode()}, summary)

    store = workspace.store
    return store.make_current(store.step("catalog", 1, {"sources": fingerprint(entries)}, {}, build))


def catalog_entries(catalog: Version) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = json.loads(catalog.read("catalog.json"))
    return entries


def masking_method(entries: list[dict[str, Any]]) -> dict[str, Any]:
    """Only pictures with the current masks leave, so one source speaks for all."""
    summary: dict[str, Any] = max(entries, key=lambda entry: entry["has_current_masks"])["summary"]
    finds = (label for each in summary["weights"].values() for label in each["finds"])
    return {"weights": summary["weights"], "settings": summary["privacy"], "notices": face_notices(finds)}


def refuse_vanished_inputs(workspace: Workspace) -> None:
    """An unmounted disk or a mistyped folder must not pass for a decision to delete everything."""
    catalog, evaluation = workspace.store.current("catalog"), workspace.store.current("cross_dataset_evaluation")
    used = [f"{entry['kind']}/{entry['name']}" for entry in catalog_entries(catalog)] if catalog else []
    used += evaluation.manifest["inputs"] if evaluation else []
    kinds: dict[type[Source], str] = {Walkaround: "videos", PhotoSet: "photo sets", EvaluationSet: "evaluation sets"}
    for kind, noun in kinds.items():
        before = {path.partition("/")[2] for path in used if path.startswith(f"{kind.kind}/")}
        now = set(kind.names(workspace))
        is_one_renamed = len(before) == 1 and now
        if before and not before & now and not is_one_renamed:
            raise CarviewError(
                f"{workspace.inputs / kind.kind}: all the {noun} of the last run ({len(before)}) are gone. "
                "Restore them or correct --inputs. If you removed them on purpose, use `carview run --allow-removal`."
            )
