"""A trained network's answers for crops."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from carview.drone import STATES
from carview.drone.models.design import Design
from carview.drone.models.factory import build_network
from carview.drone.models.framing import frame
from carview.errors import InputError
from carview.media.photo import read_photo
from carview.parallel import batched, threaded_map
from carview.training.device import Compute


@dataclass(frozen=True)
class StatePrediction:
    image: str
    state: str
    confidence: float
    """The network's probability for that state."""


class Classifier:
    def __init__(self, description: Mapping[str, Any], weights: bytes, compute: Compute) -> None:
        self.design, self.compute = Design(**description), compute
        self.network = build_network(self.design)
        self.network.load_state_dict(safetensors.torch.load(weights))
        self.network.to(compute.device).eval()

    def classify(self, crops: Iterable[Path | bytes]) -> Iterator[StatePrediction | InputError]:
        """An answer for each crop in order, or the error that says why it has none."""
        for batch in batched(threaded_map(self._frame, enumerate(crops, 1)), self.compute.batch_size):
            answers = iter(self._answers([crop[1] for crop in batch if not isinstance(crop, InputError)]))
            for crop in batch:
                yield crop if isinstance(crop, InputError) else StatePrediction(crop[0], *next(answers))

    def classify_all(self, crops: Iterable[Path | bytes]) -> Iterator[StatePrediction]:
        """As `classify`, but a faulty crop raises."""
        for answer in self.classify(crops):
            if isinstance(answer, InputError):
                raise answer
            yield answer

    @torch.no_grad()
    def _answers(self, framed: list[np.ndarray]) -> list[tuple[str, float]]:
        if not framed:
            return []
        logits = self.network(torch.from_numpy(np.stack(framed)).to(self.compute.device))
        confidences, states = (column.tolist() for column in logits.softmax(dim=1).max(dim=1))
        return [(STATES[state], round(confidence, 4)) for state, confidence in zip(states, confidences, strict=True)]

    def _frame(self, numbered: tuple[int, Path | bytes]) -> tuple[str, np.ndarray] | InputError:
        number, crop = numbered
        name = f"crop {number}" if isinstance(crop, bytes) else str(crop)
        try:
            return name, frame(crop if isinstance(crop, bytes) else read_photo(crop), name, self.design)
        except InputError as error:
            return error
