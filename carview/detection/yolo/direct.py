"""A YOLO run without ultralytics' predictor, which has no bf16 on a CPU and keeps 300 boxes at most."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torchvision.ops import box_iou, nms
from ultralytics.utils.tal import make_anchors

from carview.detection.aerial_scale import padded
from carview.detection.boxes import Box, Detection
from carview.training.acceleration import low_precision

# The overlap from which two cells mean the same box, as in ultralytics.
_SAME = 0.7


class DirectYolo:
    """For a model whose last layer is a plain Detect."""

    def __init__(self, model: Any, device: torch.device) -> None:
        self._classes = model.names
        model = deepcopy(model)
        # Of two heads, fusing then keeps the one that proposes several boxes for a vehicle, if the file has it.
        model.model[-1]._end2end = False
        self._model = model.fuse(verbose=False).eval().to(device, memory_format=torch.channels_last)
        self._head, self._device = self._model.model[-1], device
        with low_precision(device):
            self._precision = torch.bfloat16 if torch.is_autocast_enabled(device.type) else torch.float32
        self._model.to(self._precision)
        # bf16 would round coordinates to several pixels. As in training, the head now leaves the decoding to us.
        self._head.training = True

    @torch.inference_mode()
    def detect(self, pixels: np.ndarray, confidence: float) -> list[Detection]:
        sent = torch.from_numpy(padded(pixels, int(self._head.stride.max()))).to(self._device)
        raw = self._model(sent[None].permute(0, 3, 1, 2).to(self._precision).div_(255))
        raw = raw.get("one2many") or raw.get("one2one") or raw
        scores, labels = raw["scores"][0].float().sigmoid().max(dim=0)
        (cells,) = torch.where(scores >= confidence)
        boxes, scores, labels = self._boxes(raw, cells), scores[cells], labels[cells]
        kept = nms(boxes, scores, _SAME)
        # Several cells see each vehicle, and which of them wins changes from frame to frame. Their mean is steadier.
        votes = (box_iou(boxes[kept], boxes) > _SAME) * scores
        means = votes @ boxes / votes.sum(dim=1, keepdim=True).clamp(min=1e-9)
        rows = zip(labels[kept].tolist(), scores[kept].tolist(), means.tolist(), strict=True)
        return [Detection(self._classes[label], score, Box(*corners)) for label, score, corners in rows]

    def _boxes(self, raw: dict[str, Any], cells: torch.Tensor) -> torch.Tensor:
        """A cell gives its distance to each side of the box, most often as a distribution over whole cells."""
        bins = self._head.reg_max
        centres, strides = make_anchors([level[:, :1].float() for level in raw["feats"]], self._head.stride)
        logits = raw["boxes"][0, :, cells].float().T.reshape(-1, 4, bins)
        distances = logits.softmax(-1) @ torch.arange(bins).to(logits) if bins > 1 else logits[..., 0]
        corners = torch.cat([centres[cells] - distances[:, :2], centres[cells] + distances[:, 2:]], dim=1)
        return torch.as_tensor(corners * strides[cells])
