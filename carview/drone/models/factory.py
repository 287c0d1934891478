"""A network from its design."""

from pathlib import Path

import torch

from carview.drone.models.clip_network import ClipNetwork
from carview.drone.models.design import CLIP, ZOOM, Design
from carview.drone.models.network import StateNetwork
from carview.drone.models.paper_network import PaperNetwork


def build_network(design: Design, start: Path | None = None) -> StateNetwork:
    """`start` is a file of pretrained weights for the backbone."""
    network: StateNetwork
    if design.network == ZOOM:
        # timm takes seconds to import, and only this network needs it.
        from carview.drone.models.zoom_network import ZoomNetwork

        network = ZoomNetwork(str(design.architecture), start)
    else:
        network = ClipNetwork() if design.network == CLIP else PaperNetwork(design)
    network.to(memory_format=torch.channels_last)
    return network
