"""The backbone that the orientation settings name."""

from carview.errors import SetupError
from carview.settings import OrientationSettings
from carview.storage.weights import find_local, where
from carview.training.backbones import Backbone, timm_backbone
from carview.workspace import Workspace


def find_backbone(workspace: Workspace, settings: OrientationSettings, setting: str) -> Backbone:
    """`setting` is the one that the backbone's name came from."""
    if settings.recipe != "frozen":
        return timm_backbone(workspace, settings.backbone, setting, is_pretrained=settings.start != "random")
    is_hub_name = "/" in settings.backbone.removeprefix("timm/")
    if not (is_hub_name or find_local(workspace.home, settings.backbone)):
        raise SetupError(
            f"{settings.backbone} is neither a folder nor the hub name of a DINOv2 model, which the recipe frozen "
            f"needs. Correct {where(setting)} or, for a timm backbone, set recipe to paper or fine_tune."
        )
    return Backbone(None, workspace.weights(setting, settings.backbone))
