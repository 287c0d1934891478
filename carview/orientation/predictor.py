"""A trained model as one folder, and its answers for photos."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from transformers import Dinov2Model

from carview.angles import view_name, wrap
from carview.errors import CarviewError, InputError
from carview.orientation.network import Features, Geometry, Head
from carview.orientation.preprocessing import prepare
from carview.parallel import batched, threaded_map
from carview.training.device import Compute
from carview.training.pretrained import load_pretrained

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Prediction:
    image: str
    angle: float
    view: str
    interval: float
    """± degrees that hold the true angle at least 90% of the time, on photos like those of the validation set."""


def save_model(folder: Path, backbone: Dinov2Model, head: bytes, geometry: Geometry) -> None:
    backbone.save_pretrained(folder / "backbone")
    (folder / "head.safetensors").write_bytes(head)
    (folder / "model.json").write_text(json.dumps({"format": FORMAT_VERSION, "geometry": asdict(geometry)}))


@dataclass(frozen=True)
class Predictor:
    features: Features
    head: Head
    compute: Compute

    @classmethod
    def load(cls, folder: Path, compute: Compute) -> Self:
        description = json.loads((folder / "model.json").read_text())
        if description["format"] > FORMAT_VERSION:
            raise CarviewError(f"{folder} holds a model from a newer carview. Upgrade carview to use it.")
        features = Features(load_pretrained(Dinov2Model, folder / "backbone"), Geometry(**description["geometry"]))
        head = Head.from_weights(safetensors.torch.load_file(folder / "head.safetensors"))
        return cls(features.to(compute.device), head.to(compute.device), compute)

    def predict(self, photos: Iterable[Path | bytes]) -> Iterator[Prediction | InputError]:
        """An answer for each photo in order, or the error that says why it has none."""
        for batch in batched(threaded_map(self._prepare, enumerate(photos, 1)), self.compute.batch_size):
            answers = self._answer([photo[1] for photo in batch if not isinstance(photo, InputError)])
            for photo in batch:
                yield photo if isinstance(photo, InputError) else _prediction(photo[0], *next(answers))

    def _answer(self, pictures: list[np.ndarray]) -> Iterator[tuple[float, float]]:
        angles, intervals = self.head.predict(self.features(torch.from_numpy(np.stack(pictures))))
        yield from zip(angles.tolist(), intervals.tolist(), strict=True)

    def _prepare(self, numbered: tuple[int, Path | bytes]) -> tuple[str, np.ndarray] | InputError:
        number, photo = numbered
        name, geometry = f"photo {number}" if isinstance(photo, bytes) else str(photo), self.features.geometry
        try:
            data = photo if isinstance(photo, bytes) else photo.read_bytes()
            return name, prepare(data, name, (geometry.width, geometry.height))
        except OSError as error:
            return InputError(f"{name}: cannot be read ({error.strerror}). Check the path.")
        except InputError as error:
            return error


def _prediction(name: str, angle: float, interval: float) -> Prediction:
    angle = wrap(round(angle, 1))
    return Prediction(name, angle, view_name(angle), round(interval, 1))
