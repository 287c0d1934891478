"""A registered model's own files: its network's description, and its weights."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from carview.errors import CarviewError

FORMAT_VERSION = 1
WEIGHTS = "weights.safetensors"


def weights_file(weights: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in weights.items()})


def write_folder(folder: Path, description: Mapping[str, Any], weights: bytes) -> None:
    (folder / WEIGHTS).write_bytes(weights)
    (folder / "model.json").write_text(json.dumps({"format": FORMAT_VERSION, "network": description}))


def read_folder(folder: Path) -> tuple[dict[str, Any], bytes]:
    stored = json.loads((folder / "model.json").read_text())
    if stored["format"] > FORMAT_VERSION:
        raise CarviewError(f"{folder} holds a model from a newer carview. Upgrade carview to use it.")
    return stored["network"], (folder / WEIGHTS).read_bytes()
