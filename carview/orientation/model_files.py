"""A network from what is stored of it: a description, its trained weights, and any frozen backbone."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.torch
import torch
from torch import Tensor

from carview.orientation.landmarks import LandmarkHead
from carview.orientation.network import Network
from carview.training.model_folder import read_folder, write_folder

if TYPE_CHECKING:
    from transformers import Dinov2Model


def load_head(data: bytes) -> tuple[LandmarkHead, Tensor]:
    """The frozen recipe's head and its interval's scale."""
    weights = {name.removeprefix("head."): tensor for name, tensor in safetensors.torch.load(data).items()}
    scale, (remembered, channels) = weights.pop("interval_scale"), weights["known_vehicles"].shape
    head = LandmarkHead(channels, remembered)
    head.load_state_dict(weights)
    return head.eval(), scale


def build_network(description: dict[str, Any], data: bytes, backbone: "Callable[[], Dinov2Model]") -> Network:
    # Each of timm and transformers takes seconds to import, and a network needs one.
    if description["architecture"]:
        from carview.orientation.tuned import TunedNetwork

        tuned = TunedNetwork(description["architecture"], description["head"], description["image_size"])
        tuned.load_state_dict(safetensors.torch.load(data))
        return tuned.eval()
    from carview.orientation.frozen import FrozenNetwork

    head, scale = load_head(data)
    frozen = FrozenNetwork(backbone(), head)
    frozen.interval_scale = torch.nn.Buffer(scale)
    return frozen.eval()


def save_model(folder: Path, description: dict[str, Any], data: bytes, backbone: "Dinov2Model | None") -> None:
    if backbone:
        backbone.save_pretrained(folder / "backbone")
    write_folder(folder, description, data)


def load_model(folder: Path) -> Network:
    def backbone() -> "Dinov2Model":
        from transformers import Dinov2Model

        from carview.training.pretrained import load_pretrained

        loaded: Dinov2Model = load_pretrained(Dinov2Model, folder / "backbone")
        return loaded

    return build_network(*read_folder(folder), backbone)
