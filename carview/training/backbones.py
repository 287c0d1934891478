"""The backbone that a setting names, identified without loading it."""

import json
from typing import NamedTuple

from carview.errors import SetupError, nearest_hint
from carview.storage.places import fingerprint
from carview.storage.store import NotBuiltError
from carview.storage.weights import Weights, find_local, where
from carview.workspace import Workspace

# The orientation paper's three, with weights from ImageNet-1k alone.
_NAMED = {
    "resnet-18": "resnet18.a1_in1k",
    "convnext-s": "convnext_small.fb_in1k",
    "swin-s": "swin_small_patch4_window7_224.ms_in1k",
}


class Backbone(NamedTuple):
    architecture: str | None
    """timm's name for it. The frozen recipe's is in transformers' format, and has none."""
    weights: Weights | None

    @property
    def name(self) -> str:
        if not self.weights:
            return f"{self.architecture}, from a random start"
        return f"{self.architecture}, from {self.weights.name}" if self.architecture else self.weights.name

    @property
    def digest(self) -> str:
        return fingerprint(self.architecture, self.weights and self.weights.digest)


def timm_backbone(workspace: Workspace, given: str, setting: str, *, is_pretrained: bool = True) -> Backbone:
    """`given` is the value of `setting`: a timm name, one of the orientation paper's names, or a folder."""
    if folder := find_local(workspace.home, given):
        try:
            name = json.loads((folder / "config.json").read_bytes())["architecture"]
            (file,) = folder.glob("model.safetensors")
        except (OSError, ValueError, KeyError) as error:
            raise SetupError(
                f"{folder}: this is not a timm model's folder, with config.json and model.safetensors. "
                f"Correct {where(setting)}."
            ) from error
        architecture, weights = _look_up(workspace, name, setting)[0], str(file)
    else:
        name = _NAMED.get(given.lower(), given.removeprefix("timm/"))
        architecture, repository = _look_up(workspace, name, setting)
        weights = repository and f"{repository}/model.safetensors"
    if not is_pretrained:
        return Backbone(architecture, None)
    if not weights:
        raise SetupError(f"timm has no weights for {name}. Name another in {where(setting)}, or take a random start.")
    return Backbone(architecture, workspace.weights(setting, weights))


def _look_up(workspace: Workspace, name: str, setting: str) -> tuple[str, str]:
    """The full name and its hub repository. They are pinned, since timm is slow to import and its defaults move."""
    store, pin_name = workspace.store, f"pins/{fingerprint('timm', name)}"
    if not (pin := store.read_record(pin_name)):
        if store.planning:
            raise NotBuiltError(f"backbone {name}")
        import timm

        family, _, tag = name.partition(".")
        tagged = timm.list_pretrained()
        if not timm.is_model(family) or (tag and name not in tagged):
            hint = nearest_hint(name, [*_NAMED, *timm.list_models(), *tagged])
            raise SetupError(f"{name} is not a timm backbone.{hint} Correct {where(setting)}.")
        usual = timm.models.get_pretrained_cfg(name)
        architecture = f"{family}.{usual.tag}" if usual and usual.tag else family
        pin = {"architecture": architecture, "repository": (usual and usual.hf_hub_id) or ""}
        store.write_record(pin_name, pin)
    return pin["architecture"], pin["repository"]
