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
_BRANCHES = {
    (Walkaround, PhotoSet): ("catalog", "orientation_dataset", "vehicle_split", "cross_dataset_evaluation"),
    (Flight, CropFolders): ("flight_catalog", "state_dataset", "state_split"),
}


def refuse_vanished_inputs(workspace: Workspace) -> None:
    for kind, names in _vanished(workspace).items():
        folder, count = (Flight.kind, "") if kind is CropFolders else (kind.kind, f" ({len(names)})")
        raise CarviewError(
            f"{workspace.inputs / folder}: all the {_KINDS[kind]} of the last run{count} are gone. "
            "Restore them or correct --inputs. If you removed them on purpose, use `carview run --allow-removal`."
        )


def is_unused(workspace: Workspace, kind: type[Source]) -> bool:
    """Whether the branch that takes this kind of input has no inputs, and no dataset from earlier ones."""
    kinds, steps = next(branch for branch in _BRANCHES.items() if kind in branch[0])
    return not any(each.names(workspace) for each in kinds) and not workspace.store.current(steps[0])


def retire_emptied_datasets(workspace: Workspace) -> None:
    """A branch with no inputs left builds no new dataset, so its last one would go on being exported."""
    for kinds, steps in _BRANCHES.items():
        if not any(kind.names(workspace) for kind in kinds):
            for step in filter(workspace.store.current, steps):
                workspace.store.retire(step)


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
