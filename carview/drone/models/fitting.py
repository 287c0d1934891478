"""Training a state network on crops that are decoded once."""

from dataclasses import asdict, fields

import numpy as np
import polars as pl
import torch
from torch import Tensor

from carview.drone import STATES
from carview.drone.models.design import Design
from carview.drone.models.factory import build_network
from carview.drone.models.framing import frame
from carview.drone.models.network import StateNetwork
from carview.errors import explain
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.weights import Weights
from carview.training.acceleration import accelerated, low_precision, sent
from carview.training.device import Compute
from carview.training.loop import Epoch, Recipe, SavedState, fit
from carview.training.resident import Resident
from carview.workspace import Workspace

# Of two epochs with as many mistakes, the surer one is kept. It is too little to show in a reported error.
_TIE_BREAK = 1e-5
# So that the model also serves crops from elsewhere, which have none.
_ONE_WITHOUT_OUTLINE_IN = 6


def start_network(design: Design, pretrained: Weights | None) -> StateNetwork:
    start = pretrained.fetch() if pretrained else None
    torch.manual_seed(design.seed)
    try:
        return build_network(design, start)
    except Exception as error:
        if pretrained:
            raise pretrained.error(f"it does not load ({explain(error).splitlines()[0]})") from error
        raise


def fit_network(
    network: StateNetwork,
    design: Design,
    train: pl.DataFrame,
    validation: pl.DataFrame,
    workspace: Workspace,
    compute: Compute,
    saved: SavedState | None,
) -> list[Epoch]:
    """The network ends with its best epoch's weights. The error is the share of validation crops that it gets wrong."""
    device = compute.device
    hidden = set(train[design.column].gather_every(_ONE_WITHOUT_OUTLINE_IN))
    pixels, labels = _decode(train, design, workspace, device, hidden)
    unseen, truth = _decode(validation, design, workspace, device, set())
    network.to(device)
    loss = accelerated(network.loss, device, design.epochs * len(labels))

    def loss_of(positions: Tensor) -> Tensor:
        return loss(network.augment(pixels[positions]), sent(labels[positions], device))

    def validation_error() -> float:
        with low_precision(device):
            parts = torch.arange(len(truth)).split(2 * compute.batch_size)
            chances = torch.cat([network(unseen[part]).float() for part in parts]).softmax(dim=1).cpu()
        doubt = 1 - chances[range(len(truth)), truth].mean().item()
        return (chances.argmax(dim=1) != truth).sum().item() / len(truth) + _TIE_BREAK * doubt

    shared = {field.name for field in fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in asdict(design).items() if name in shared})
    return list(track(fit(network, len(labels), loss_of, validation_error, recipe, saved), "Training", design.epochs))


def _decode(
    crops: pl.DataFrame, design: Design, workspace: Workspace, device: torch.device, hidden: set[str]
) -> tuple[Resident, Tensor]:
    def load(name: str) -> np.ndarray:
        return frame(workspace.store.read_picture(name), name, design, hide_outline=name in hidden)

    framed = threaded_map(load, crops[design.column])
    pixels = Resident(enumerate(track(framed, "Decoding", crops.height)), device, workspace.home)
    return pixels, torch.tensor([STATES.index(state) for state in crops["state"]])
