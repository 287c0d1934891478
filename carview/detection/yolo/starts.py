"""What a training starts from: an architecture, or weights to fine-tune."""

import json
from pathlib import Path
from typing import Any

from ultralytics.nn.tasks import DetectionModel, guess_model_scale, yaml_model_load
from ultralytics.utils import YAML

from carview.detection.yolo import has_plain_head, load_yolo


def read_architecture(source: Path | str) -> bytes:
    """A .yaml file, or the one of this name that ultralytics ships, as JSON that holds no path."""
    if isinstance(source, Path):
        layout = {"scale": guess_model_scale(source), **YAML.load(source)}
    else:
        layout = yaml_model_load(source)
    layout.pop("yaml_file", None)
    _require_plain_detector(DetectionModel(layout, verbose=False))
    return json.dumps(layout).encode()


def read_classes(weights: Path) -> list[str]:
    model = load_yolo(weights)
    _require_plain_detector(model.model)
    return [name for _, name in sorted(model.names.items())]


def _require_plain_detector(model: Any) -> None:
    if not has_plain_head(model):
        raise ValueError(f"its last layer is {type(model.model[-1]).__name__}, not Detect")
