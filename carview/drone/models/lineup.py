"""The state models that the settings ask for and the split allows."""

from carview.drone.models import CLIP_MODEL, MODEL_NAMES, STILL_MODEL
from carview.drone.models.design import ZOOM, Design, clip_design, paper_design, zoom_design
from carview.drone.models.steps import require_crops, shortage, train
from carview.errors import CarviewError
from carview.storage.store import Store, Version
from carview.storage.weights import Weights
from carview.training.backbones import timm_backbone
from carview.training.device import Compute
from carview.workspace import Workspace

STEP = "state_model"
_RECORD = "state/state_models"


def train_models(workspace: Workspace, compute: Compute) -> dict[str, Version]:
    """By registered name. They become the current ones."""
    split, settings = workspace.store.require_current("state_split"), workspace.settings.state_model
    require_crops(split)
    designs: dict[str, tuple[Design, Weights | None]] = {}
    if not (lack := shortage(split, "clip")):
        designs[CLIP_MODEL] = clip_design(settings.epochs, settings.seed), None
    if settings.still != "none":
        designs[STILL_MODEL] = still_design(workspace)
    if not designs:
        raise CarviewError(
            f"{split.folder}: {lack}, and state_model.still is none, so there is no state model to train. "
            "Add flights, or set it to zoom."
        )
    models = {name: train(workspace, compute, split, design, STEP, start) for name, (design, start) in designs.items()}
    workspace.store.update_record(_RECORD, {name: model.fingerprint for name, model in models.items()}, step=STEP)
    return models


def current_models(store: Store) -> dict[str, Version]:
    if not (record := store.read_record(_RECORD)):
        raise CarviewError(f"{store.root} holds no {STEP} yet. Run `carview run`, or check CARVIEW_HOME.")
    return {name: store.version(STEP, record[name]) for name in MODEL_NAMES if name in record}


def lineup_notices(split: Version) -> list[str]:
    """Why a split with clips gives no model of them."""
    lack = shortage(split, "clip") if split.table()["clip"].is_not_null().any() else None
    return [f"{CLIP_MODEL} is not trained, since {lack}. Add flights."] if lack else []


def still_design(workspace: Workspace) -> tuple[Design, Weights | None]:
    given = workspace.settings.state_model
    if given.still == ZOOM:
        backbone = timm_backbone(workspace, given.backbone, "state_model.backbone")
        return zoom_design(backbone.architecture, given.still_epochs, given.seed), backbone.weights
    smoothing = given.smoothing if given.mosaic else None
    design = paper_design(
        given.still,
        given.still_epochs,
        given.seed,
        image_size=given.image_size,
        colour=given.colour,
        smoothing=smoothing,
    )
    return design, None
