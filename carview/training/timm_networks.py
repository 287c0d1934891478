"""A timm network without its head."""

from pathlib import Path
from typing import Any

import timm


def headless(architecture: str, image_size: int, start: Path | None, **options: Any) -> Any:
    """`start` is a file of pretrained weights."""
    usual = timm.models.get_pretrained_cfg(architecture, allow_unregistered=True)
    options |= {"img_size": image_size} if usual and usual.fixed_input_size else {}
    if start:
        options |= {"pretrained": True, "pretrained_cfg_overlay": {"file": str(start), "custom_load": False}}
    return timm.create_model(architecture, num_classes=0, **options)
