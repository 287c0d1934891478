"""The detectors by role, each loaded only when a picture needs it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from PIL import Image

from carview.detection import aerial_search
from carview.detection.boxes import Detection, Network
from carview.detection.class_names import AERIAL_CLASSES, PLATE_CLASSES, VEHICLE_CLASSES
from carview.detection.registered import detector_weights
from carview.errors import InputError, explain
from carview.render_marks import RENDERED_PLATE
from carview.storage.places import fingerprint
from carview.storage.weights import Weights, where
from carview.training.device import Compute
from carview.workspace import Workspace

# Raise it whenever detectors, searches, tracks or masks would come out otherwise.
REVISION = 2
USUAL_SIDE = 640
VEHICLE_CONFIDENCE = 0.25
# A weak box carries a track on, though it starts none.
AERIAL_CONFIDENCE = 0.1


class RendersOnlyError(InputError):
    """Its message lacks the input's name, which a detector does not know."""


@dataclass(frozen=True)
class Detector:
    weights: Weights
    compute: Compute
    classes: Mapping[str, str]
    """Our label for each pattern of the model's class names."""
    confidence: float
    smallest_side: int
    """Smaller pictures are scaled up to this."""
    largest_side: int
    """Larger ones are scaled down to this."""

    @property
    def fingerprint(self) -> str:
        sides = self.smallest_side, self.largest_side
        return fingerprint(REVISION, self.weights.digest, self.classes, self.confidence, sides)

    @property
    def knows_only_renders(self) -> bool:
        return RENDERED_PLATE in self.network.classes

    def detect(self, picture: Image.Image, *, is_render: bool = False) -> list[Detection]:
        return self.look(picture, self.side_for(picture.size), is_render=is_render)

    def side_for(self, size: tuple[int, int]) -> int:
        return min(max(self.smallest_side, *size), self.largest_side)

    def look(self, picture: Image.Image, side: int, *, is_render: bool = False) -> list[Detection]:
        """One pass of the network, with the longer side scaled to about `side`."""
        if self.knows_only_renders and not is_render:
            raise RendersOnlyError(
                f"{self.weights.name} knows only carview's renders, and would miss real plates. Move this to a "
                "workspace of its own, with another CARVIEW_HOME, or name another model in "
                f"{where(self.weights.setting)}."
            )
        # Asked first, so that a model with the wrong classes is refused even where it finds nothing.
        labels = self.labels
        found = [
            Detection(labels[label], round(score, 3), box.clipped(picture.size).rounded())
            for label, score, box in self.network.detect(picture, math.ceil(side / 32) * 32, self.confidence)
            if label in labels
        ]
        return [detection for detection in found if detection.box.area]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Our label for each of the model's classes that we want."""
        names = self.network.classes
        labels = {
            name: label
            for label, pattern in self.classes.items()
            for name in names
            # COCO's full list has a plate too: the one that goes with its fork.
            if re.fullmatch(pattern, name, re.IGNORECASE) and not (name == "plate" and "fork" in names)
        }
        if (needed := next(iter(self.classes))) not in labels.values():
            raise self.weights.error(f"it has no {needed} class, only {', '.join(names[:8])}{', …' * (len(names) > 8)}")
        return labels

    @cached_property
    def network(self) -> Network:
        path, device = self.weights.fetch(), self.compute.device
        try:
            if path.is_dir():
                from carview.detection.transformer import TransformerNetwork

                return TransformerNetwork(path, device)
            from carview.detection.yolo import YoloNetwork

            return YoloNetwork(path, device)
        except Exception as error:
            raise self.weights.error(f"it does not load as a detector ({explain(error).splitlines()[0]})") from error


@dataclass(frozen=True)
class AerialDetector(Detector):
    """Finds each car, truck and bus once, at a scale that it chooses from the picture alone."""

    @property
    def fingerprint(self) -> str:
        return fingerprint(aerial_search.REVISION, super().fingerprint)

    def detect(self, picture: Image.Image, *, is_render: bool = False) -> list[Detection]:
        return self._search.find(picture)

    @cached_property
    def _search(self) -> aerial_search.AerialSearch:
        return aerial_search.AerialSearch.through(self.network, self.labels, self.confidence, self.largest_side)


@dataclass(frozen=True)
class Detectors:
    workspace: Workspace
    compute: Compute

    @cached_property
    def plate(self) -> Detector:
        settings = self.workspace.settings
        weights = detector_weights(self.workspace, "detectors.plate", settings.detectors.plate)
        confidence, detail = settings.privacy.mask_confidence, settings.privacy.detail
        return Detector(weights, self.compute, PLATE_CLASSES, confidence, USUAL_SIDE, detail)

    @cached_property
    def vehicle(self) -> Detector:
        weights = detector_weights(self.workspace, "detectors.vehicle", self.workspace.settings.detectors.vehicle)
        return Detector(weights, self.compute, VEHICLE_CLASSES, VEHICLE_CONFIDENCE, USUAL_SIDE // 2, USUAL_SIDE)

    @cached_property
    def aerial(self) -> AerialDetector:
        settings = self.workspace.settings
        weights = detector_weights(self.workspace, "detectors.aerial", settings.detectors.aerial)
        detail = settings.flights.detail
        return AerialDetector(weights, self.compute, AERIAL_CLASSES, AERIAL_CONFIDENCE, USUAL_SIDE, detail)

    @property
    def screening_fingerprint(self) -> str:
        """Of all that decides a picture's masks and flag."""
        privacy = self.workspace.settings.privacy.model_dump()
        return fingerprint(self.vehicle.fingerprint, self.plate.fingerprint, privacy)

    @property
    def description(self) -> dict[str, Any]:
        """What made a source's masks."""
        detectors = {"vehicle": self.vehicle, "plate": self.plate}
        return {
            **{f"{role}_detector": detector.weights.name for role, detector in detectors.items()},
            "screening": self.screening_fingerprint,
            "weights": {
                role: {"name": detector.weights.name, "digest": detector.weights.digest, "finds": self._finds(detector)}
                for role, detector in detectors.items()
            },
            "privacy": self.workspace.settings.privacy.model_dump(),
        }

    def _finds(self, detector: Detector) -> list[str]:
        """Remembered, so that a step whose detections are all cached loads no network."""
        name = f"caches/classes/{detector.fingerprint}"
        if not (record := self.workspace.store.read_record(name)):
            self.workspace.store.write_record(name, record := {"labels": sorted(set(detector.labels.values()))})
        return list(record["labels"])
