"""Detectors in transformers' format, such as DETR."""

from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from carview.detection.boxes import Box, Detection
from carview.training.pretrained import load_pretrained


class TransformerNetwork:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load_pretrained(AutoModelForObjectDetection, folder).to(device, memory_format=torch.channels_last)
        self._processor = AutoImageProcessor.from_pretrained(folder)
        self._device = device
        self.classes = list(self._model.config.id2label.values())

    @torch.inference_mode()
    def detect(self, picture: Image.Image, side: int, confidence: float) -> list[Detection]:
        # Processors that take one fixed size have models that were trained on no other.
        is_fixed = self._processor.size.get("height") is not None
        sizing = {} if is_fixed else {"size": {"shortest_edge": side, "longest_edge": side}}
        inputs = self._processor(picture, return_tensors="pt", **sizing).to(self._device)
        (found,) = self._processor.post_process_object_detection(
            self._model(**inputs), threshold=confidence, target_sizes=[picture.size[::-1]]
        )
        labels, scores, boxes = (found[column].tolist() for column in ("labels", "scores", "boxes"))
        return [
            Detection(self._model.config.id2label[label], score, Box(*corners))
            for label, score, corners in zip(labels, scores, boxes, strict=True)
        ]
