"""A network from what is stored of it: a description, its trained weights, and any frozen backbone."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.torch
import torch
from torch import Tensor

from carview.errors import CarviewError
from carview.orientation.landmarks import LandmarkHead
from carview.orientation.network import Network

if TYPE_CHECKING:
    from transformers import Dinov2Model

FORMAT_VERSION = 1
WEIGHTS = "weights.safetensors"


def weights_file(weights: dict[str, Tensor]) -> bytes:
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in weights.items()})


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
    folder.mkdir()
    if backbone:
        backbone.save_pretrained(folder / "backbone")
    (folder / WEIGHTS).write_bytes(data)
    (folder / "model.json").write_text(json.dumps({"format": FORMAT_VERSION, "network": description}))


def load_model(folder: Path) -> Network:
    def backbone() -> "Dinov2Model":
        from transformers import Dinov2Model

        from carview.training.pretrained import load_pretrained

        loaded: Dinov2Model = load_pretrained(Dinov2Model, folder / "backbone")
        return loaded

    stored = json.loads((folder / "model.json").read_text())
    if stored["format"] > FORMAT_VERSION:
        raise CarviewError(f"{folder} holds a model from a newer carview. Upgrade carview to use it.")
    return build_network(stored["network"], (folder / WEIGHTS).read_bytes(), backbone)
