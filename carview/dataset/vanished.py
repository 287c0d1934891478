"""An unmounted disk or a mistyped folder must not pass for a decision to delete everything."""

from carview.dataset.photo_sets import EvaluationSet, PhotoSet
from carview.dataset.source import Source
from carview.dataset.source_list import catalog_entries
from carview.drone.dataset.crop_folders import CropFolders
from carview.drone.steps import Flight
from carview.errors import CarviewError
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace

_KINDS: dict[type[Source], str] = {
    Walkaround: "videos",
    PhotoSet: "photo sets",
    EvaluationSet: "evaluation sets",
    Flight: "flights",
    CropFolders: "ready-made crops",
}
_ACCEPTED = "state/removals"


def refuse_vanished_inputs(workspace: Workspace) -> None:
    accepted = (workspace.store.read_record(_ACCEPTED) or {}).get("sources", [])
    for kind, names in _vanished(workspace).items():
        if any(f"{kind.kind}/{name}" not in accepted for name in names):
            folder = Flight.kind if kind is CropFolders else kind.kind
            count = "" if kind is CropFolders else f" ({len(names)})"
            raise CarviewError(
                f"{workspace.inputs / folder}: all the {_KINDS[kind]} of the last run{count} are gone. "
                "Restore them or correct --inputs. If you removed them on purpose, use `carview run --allow-removal`."
            )


def remember_removals(workspace: Workspace) -> None:
    """Once they are accepted. A branch with no inputs left builds no new catalog that would say so."""
    sources = sorted(f"{kind.kind}/{name}" for kind, names in _vanished(workspace).items() for name in names)
    if sources or workspace.store.read_record(_ACCEPTED):
        workspace.store.update_record(_ACCEPTED, {"sources": sources}, step="catalog")


def _vanished(workspace: Workspace) -> dict[type[Source], set[str]]:
    store = workspace.store
    catalogs = filter(None, map(store.current, ("catalog", "flight_catalog")))
    used = [f"{entry['kind']}/{entry['name']}" for catalog in catalogs for entry in catalog_entries(catalog)]
    used += evaluation.manifest["inputs"] if (evaluation := store.current("cross_dataset_evaluation")) else []
    vanished = {}
    for kind in _KINDS:
        before = {path.partition("/")[2] for path in used if path.startswith(f"{kind.kind}/")}
        now = set(kind.names(workspace))
        is_one_renamed = len(before) == 1 and now
        if before and not before & now and not is_one_renamed:
            vanished[kind] = before
    return vanished
