"""GradCAM: which parts of a picture a network's answer rests on."""

from collections.abc import Sequence

import numpy as np
from captum.attr import LayerGradCam

from carview.orientation.predictor import Predictor
from carview.orientation.preprocessing import Prepared
from carview.parallel import batched


def heat_maps(predictor: Predictor, pictures: Sequence[Prepared]) -> list[np.ndarray]:
    """For each picture a coarse (row, column) map, from 0 up to 1 where the answer draws most from."""
    method, maps = LayerGradCam(predictor.network.evidence, predictor.network.explained_layer), []
    for batch in batched(pictures, 4):
        pixels, aspects = predictor.tensors(batch)
        heat = method.attribute(pixels.float(), additional_forward_args=(aspects,), relu_attributions=True).detach()
        maps += list((heat / heat.amax(dim=(2, 3), keepdim=True).clamp(min=1e-12))[:, 0].cpu().numpy())
    return maps
