"""Tries each thing that a run needs, once."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from carview.detection.detectors import Detector, Detectors
from carview.detection.steps import DetectorTraining
from carview.errors import CarviewError, explain
from carview.orientation.steps import Orientation
from carview.storage.places import read_whole, write_whole
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace

if TYPE_CHECKING:
    from carview.orientation.network import Network


class Finding(NamedTuple):
    subject: str
    is_fine: bool
    message: str


def examine(workspace: Workspace) -> Iterator[Finding]:
    for subject, (trial, setting) in trials(workspace).items():
        try:
            yield Finding(subject, True, trial())
        except CarviewError as error:
            yield Finding(subject, False, str(error))
        except Exception as error:
            yield Finding(subject, False, f"{explain(error).rstrip('.')}. Check the setting {setting}.")


def trials(workspace: Workspace) -> dict[str, tuple[Callable[[], str], str]]:
    """What this workspace needs: each subject's trial, and the setting to check if it fails."""
    compute = Compute(workspace.settings.device)
    detectors = Detectors(workspace, compute)
    needed: dict[str, tuple[Callable[[], str], str]] = {
        "inputs": (lambda: _inputs(workspace), "inputs"),
        "storage": (lambda: _storage(workspace), "storage"),
        "MLflow": (lambda: _mlflow(Registry(workspace)), "mlflow.tracking_uri"),
        "device": (lambda: _device(compute), "device"),
        "plate detector": (lambda: _detector(detectors.plate), "detectors.plate"),
        "vehicle detector": (lambda: _detector(detectors.vehicle), "detectors.vehicle"),
        "backbone": (lambda: _backbone(Orientation(workspace, compute)), "orientation.backbone"),
    }
    # Inputs that cannot be listed are reported by their own trial.
    with suppress(Exception):
        if not all(map(workspace.flight_files.detections, workspace.flight_files.videos)):
            needed["aerial detector"] = lambda: _detector(detectors.aerial), "detectors.aerial"
        for training in DetectorTraining.all(workspace, detectors):
            setting = workspace.settings.detector_training.start_setting(training.name)
            needed[training.labelled.folder] = partial(_start, training), setting
    return needed


def _inputs(workspace: Workspace) -> str:
    counts = ", ".join(f"{len(files):,} in {part}/" for part, files in workspace.files.items())
    return f"{workspace.inputs} (files: {counts})"


def _storage(workspace: Workspace) -> str:
    probe = workspace.store.root / f"probe-{uuid.uuid4().hex}"
    write_whole(probe, b"probe")
    read_whole(probe)
    probe.unlink()
    return f"{workspace.store.root} can be written and read"


def _mlflow(registry: Registry) -> str:
    registry.client.search_registered_models(max_results=1)
    return registry.uri if registry.is_local else registry.ui_url


def _device(compute: Compute) -> str:
    import torch

    # A driver that does not match the build shows only once a kernel runs.
    torch.ones(2, device=compute.device).sum().item()
    return f"{compute.device}, PyTorch {torch.__version__}"


def _detector(detector: Detector) -> str:
    detector.detect(Image.new("RGB", (640, 480)), is_render=True)
    return (
        f"{detector.weights.name} finds {', '.join(detector.labels)}{', in renders only' * detector.knows_only_renders}"
    )


def _start(training: DetectorTraining) -> str:
    return f"training starts from {training.start.summary['name']}"


def _backbone(orientation: Orientation) -> str:
    import torch

    backbone, device = orientation.backbone, orientation.compute.device
    if backbone.weights and not backbone.architecture:
        from carview.orientation.feature_cache import load_backbone
        from carview.orientation.frozen import FrozenNetwork
        from carview.orientation.landmarks import LandmarkHead

        frozen = load_backbone(backbone.weights)
        network: Network = FrozenNetwork(frozen, LandmarkHead(frozen.config.hidden_size))
    else:
        from carview.orientation.fine_tuning import start_network

        network = start_network(backbone, orientation.settings)
    pixels = torch.zeros(1, *network.size[::-1], 3, dtype=torch.uint8, device=device)
    network.to(device).eval()(pixels, torch.ones(1, device=device))
    return backbone.name
