"""What a detector's training starts from. It is copied into the store, so a later setting cannot take it away."""

import re
from collections.abc import Callable
from pathlib import Path

from carview.detection.registered import NotRegisteredError, detector_weights, named_detector, stored_model
from carview.errors import SetupError, explain
from carview.settings import DetectorSettings
from carview.storage.store import Output, Version
from carview.storage.weights import Weights, find_local, is_one_file, where
from carview.workspace import Workspace

FROM_SCRATCH = "yolo11n.yaml"
_ARCHITECTURE = re.compile(r".*\.ya?ml", re.IGNORECASE)


def choose_start(workspace: Workspace, detector: str, last_model: Version | None) -> Version:
    """The setting `start`; else the YOLO in the role that the detector is named after; else a bare architecture."""
    training, store = workspace.settings.detector_training, workspace.store
    if value := training.recipe(detector).start:
        return _given(workspace, training.start_setting(detector), value)
    if detector in DetectorSettings.model_fields:
        setting, value = f"detectors.{detector}", getattr(workspace.settings.detectors, detector)
        if named_detector(value) == detector:
            # Fine-tuning its own last version would train again each time that the pin is moved.
            try:
                model = stored_model(workspace, setting, value)
            except NotRegisteredError:
                return store.input_of(last_model, "start") if last_model else _given(workspace, setting, FROM_SCRATCH)
            if model:
                return store.input_of(model, "start")
        if is_one_file(workspace.home, value):
            return _given(workspace, setting, value)
    return _given(workspace, training.start_setting(detector), FROM_SCRATCH)


def _given(workspace: Workspace, setting: str, value: str) -> Version:
    if not _ARCHITECTURE.fullmatch(value):
        weights = detector_weights(workspace, setting, value)
        return _step(workspace, setting, weights.name, {"weights": weights.digest}, lambda: _weights(weights))
    local, name = find_local(workspace.home, value), Path(value).name
    if not local and name != value:
        raise SetupError(
            f"{value}: there is no such file in {workspace.home} or the working folder. Correct {where(setting)}."
        )
    # The name counts for a file too, since ultralytics reads the model's size from it.
    inputs = {"architecture": name, **({"file": workspace.weights(setting, value).digest} if local else {})}
    return _step(workspace, setting, name, inputs, lambda: _architecture(local or name))


def _step(workspace: Workspace, setting: str, name: str, inputs: dict[str, str], read: Callable[[], Output]) -> Version:
    def build() -> Output:
        try:
            output = read()
        except (SetupError, MemoryError):
            raise
        except Exception as error:
            cause = explain(error).splitlines()[0].rstrip(".")
            raise SetupError(
                f"{name}: a YOLO detector cannot be trained from this ({cause}). "
                f"Give YOLO weights, or an architecture such as {FROM_SCRATCH}, in {where(setting)}."
            ) from error
        return Output(output.files, {"name": name, **output.summary})

    return workspace.store.step("detector_start", 1, inputs, {}, build)


def _weights(weights: Weights) -> Output:
    path = weights.fetch()
    if path.suffix.lower() != ".pt":
        raise ValueError("it is not a .pt file")
    from carview.detection.yolo.starts import read_classes

    return Output({"start.pt": path.read_bytes()}, {"classes": read_classes(path)})


def _architecture(source: Path | str) -> Output:
    from carview.detection.yolo.starts import read_architecture

    return Output({"start.json": read_architecture(source)}, {"classes": []})
