"""Training a whole timm network on pictures that are decoded once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl
import torch
from torch import Tensor

from carview.angles import mirrored
from carview.errors import SetupError, explain
from carview.orientation.calibration import calibrate
from carview.orientation.examples import Examples
from carview.orientation.framing import View, training_views, validation_views, whole_view
from carview.orientation.intervals import Estimate
from carview.orientation.preprocessing import prepare_view
from carview.orientation.trained import Trained, recipe_of
from carview.orientation.tuned import TunedNetwork
from carview.parallel import threaded_map
from carview.progress import track
from carview.settings import OrientationSettings
from carview.training.acceleration import accelerated, low_precision, part_size
from carview.training.augmentation import AUGMENTATIONS
from carview.training.backbones import Backbone
from carview.training.device import Compute
from carview.training.loop import SavedState, fit
from carview.training.resident import Resident
from carview.workspace import Workspace


def start_network(backbone: Backbone, settings: OrientationSettings) -> TunedNetwork:
    start = backbone.weights.fetch() if backbone.weights else None
    torch.manual_seed(settings.seed)
    try:
        return TunedNetwork(str(backbone.architecture), settings.head, settings.image_size, start)
    except Exception as error:
        raise SetupError(
            f"{backbone.name}: it does not load for pictures of {settings.image_size} px "
            f"({explain(error).splitlines()[0]}). Change the backbone or the image size in the settings."
        ) from error


def fine_tune(
    network: TunedNetwork,
    train: pl.DataFrame,
    validation: pl.DataFrame,
    workspace: Workspace,
    compute: Compute,
    settings: OrientationSettings,
    saved: SavedState | None,
) -> Trained:
    device, is_paper = compute.device, settings.recipe == "paper"

    def decode(views: Sequence[View]) -> Resident:
        pictures = threaded_map(lambda view: prepare_view(workspace.store, view, network.size).pixels, views)
        return Resident(enumerate(track(pictures, "Decoding", len(views))), device, workspace.home)

    examples = Examples.of(train, (lambda row: [whole_view(row)]) if is_paper else training_views, decode)
    unseen = Examples.of(validation, (lambda row: [whole_view(row)]) if is_paper else validation_views, decode)
    network.to(device)

    def estimate() -> Estimate:
        with low_precision(device):
            return unseen.estimate(network.estimate, 4 * compute.batch_size)

    recipe = replace(recipe_of(settings), part_size=part_size(device, settings.image_size))
    loss_of = training_loss(network, examples, settings, device)
    epochs = fit(network, len(examples), loss_of, lambda: estimate().errors(unseen.angles).mean().item(), recipe, saved)
    history = list(track(epochs, "Training", recipe.epochs))
    network.eval().interval_scale.fill_(calibrate(estimate(), unseen.angles, unseen.sources(validation)))
    best = min(history, key=lambda epoch: epoch.validation_error)
    return Trained(network.state_dict(), history, best, len(examples))


def training_loss(
    network: TunedNetwork, examples: Examples, settings: OrientationSettings, device: torch.device
) -> Callable[[Tensor], Tensor]:
    """The loss of the examples at some positions, augmented on the device."""
    augment = AUGMENTATIONS[settings.augmentation]
    loss = accelerated(network.loss, device, settings.epochs * len(examples))

    def loss_of(positions: Tensor) -> Tensor:
        pixels, _, angles = examples.batch(positions)
        if settings.recipe != "paper":
            # The positions come in random order, so any half will do.
            half = len(positions) // 2
            pixels[:half], angles[:half] = pixels[:half].flip(2), mirrored(angles[:half])
        return loss(augment(pixels), angles)

    return loss_of
