"""Weights named in a setting: a local file or folder, or `owner/model[/file][@revision]` on the model hub."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from carview.errors import SetupError, explain
from carview.storage.inputs import hash_files, local_file
from carview.storage.places import fingerprint
from carview.storage.space import refuse_full_disk
from carview.storage.store import NotBuiltError, Store

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(/(?P<file>[^@]+))?(@(?P<revision>.+))?")
_TRANSFORMERS_FILES = ("config.json", "model.safetensors", "preprocessor_config.json")
# These repositories hold several models.
_DEFAULT_FILES = {
    "Panoramax/detect_face_plate_sign": "yolo11l_panoramax.pt",
    "Ultralytics/YOLO11": "yolo11n.pt",
    "rfonod/geo-trax": "geotrax_hbb_yolov8s_1920_v1.pt",
}


@dataclass(frozen=True)
class Weights:
    name: str
    """For people. It holds no folder of this machine."""
    setting: str
    digest: str
    fetch: Callable[[], Path]
    """The file or folder, downloaded if need be."""

    def error(self, cause: str) -> SetupError:
        return SetupError(f"{self.name}: {cause}. Name another model in {where(self.setting)}.")


def resolve_weights(store: Store, home: Path, setting: str, value: str) -> Weights:
    """Identify the weights without loading them. A hub name stays at the revision that this workspace first got."""
    if local := find_local(home, value):
        return Weights(local.name, setting, _digest(store, setting, local), lambda: local)
    hub_name = _HUB_NAME.fullmatch(value)
    if not hub_name or hub_name["repository"].endswith((".pt", ".onnx")):
        raise SetupError(
            f"{value}: there is no such file in {home} or the working folder. "
            f"Correct {where(setting)}: it takes a local file or folder, or a hub name such as owner/model."
        )
    repository = hub_name["repository"]
    file = hub_name["file"] or _DEFAULT_FILES.get(repository)

    pin_name = f"pins/{fingerprint(value)}"
    if not (pin := store.read_record(pin_name)):
        if store.planning:
            raise NotBuiltError(f"weights {value}")
        snapshot, path = _download(setting, repository, file, hub_name["revision"])
        pin = {"name": value, "revision": snapshot.name, "digest": _digest(store, setting, path)}
        store.write_record(pin_name, pin)
    revision = pin["revision"]
    name = "/".join(filter(None, [repository, file])) + f"@{revision}"
    return Weights(name, setting, pin["digest"], lambda: _download(setting, repository, file, revision)[1])


def find_local(home: Path, value: str) -> Path | None:
    return next(filter(Path.exists, (folder / Path(value).expanduser() for folder in (home, Path.cwd()))), None)


def is_one_file(home: Path, value: str) -> bool:
    """As YOLO weights are, where a model in transformers' format is a folder. Nothing is downloaded to tell."""
    if local := find_local(home, value):
        return local.is_file()
    hub_name = _HUB_NAME.fullmatch(value)
    return not hub_name or bool(hub_name["file"]) or hub_name["repository"] in _DEFAULT_FILES or value.endswith(".pt")


def where(setting: str) -> str:
    return f"the setting {setting} (CARVIEW_{setting.upper().replace('.', '__')})"


def _digest(store: Store, setting: str, path: Path) -> str:
    paths = [path] if path.is_file() else sorted([*path.glob("*config.json"), *path.glob("*.safetensors")])
    return fingerprint(*hash_files(store, setting, [local_file(path) for path in paths]).values())


def _download(setting: str, repository: str, file: str | None, revision: str | None) -> tuple[Path, Path]:
    """The revision's folder, and the model within it. A pinned revision in the hub's cache needs no connection."""
    from huggingface_hub import constants, hf_hub_download

    try:
        names = [file] if file else _TRANSFORMERS_FILES
        first = Path(hf_hub_download(repository, names[0], revision=revision))
        snapshot = first.parents[names[0].count("/")]
        for name in names[1:]:
            hf_hub_download(repository, name, revision=snapshot.name)
        return snapshot, first if file else snapshot
    except Exception as error:
        refuse_full_disk(explain(error), Path(constants.HF_HUB_CACHE))
        raise SetupError(
            f"{repository}: the model could not be downloaded ({explain(error).splitlines()[0].rstrip('.')}). "
            f"Check the name and the connection, or give a local file in {where(setting)}."
        ) from error
