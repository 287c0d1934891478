"""A trained network's answers for photos."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image

from carview.angles import view_name, wrap
from carview.detection.boxes import Box
from carview.errors import InputError
from carview.media.photo import read_photo
from carview.orientation.model_files import load_model
from carview.orientation.network import Network
from carview.orientation.preprocessing import Prepared, prepare, stretch
from carview.parallel import batched, threaded_map
from carview.training.device import Compute

_CROP_MARGIN = 0.03
_SURE_INTERVAL = 15


@dataclass(frozen=True)
class Prediction:
    image: str
    angle: float
    view: str
    interval: float
    """± degrees that hold the true angle 90% of the time. 180 says that the picture gives no answer."""

    @classmethod
    def rounded(cls, image: str, angle: float, interval: float) -> "Prediction":
        angle = wrap(round(angle, 1))
        return cls(image, angle, view_name(angle), round(interval, 1))


class Predictor:
    def __init__(self, network: Network, compute: Compute) -> None:
        self.network, self.compute = network.to(compute.device), compute

    @classmethod
    def load(cls, folder: Path, compute: Compute) -> Self:
        return cls(load_model(folder), compute)

    def predict(self, photos: Iterable[Path | bytes]) -> Iterator[Prediction | InputError]:
        """An answer for each photo in order, or the error that says why it has none."""
        for batch in batched(threaded_map(self._prepare, enumerate(photos, 1)), self.compute.batch_size):
            answers = self.answer(photo[1] for photo in batch if not isinstance(photo, InputError))
            for photo in batch:
                yield photo if isinstance(photo, InputError) else Prediction.rounded(photo[0], *next(answers))

    def answer(self, pictures: Iterable[Prepared]) -> Iterator[tuple[float, float]]:
        """Each picture's angle and interval."""
        for batch in batched(pictures, self.compute.batch_size):
            with torch.no_grad():
                angles, intervals = self.network(*self.tensors(batch))
            yield from zip(angles.tolist(), intervals.tolist(), strict=True)

    def sure_angle(self, picture: Image.Image, vehicle: Box) -> float | None:
        """A side view is excused from showing a plate, so an angle with a wide interval counts as none."""
        ((angle, interval),) = self.answer([self.view_of(picture, vehicle)[1]])
        return angle if interval <= _SURE_INTERVAL else None

    def view_of(self, picture: Image.Image, vehicle: Box) -> tuple[Box, Prepared]:
        """The region round one vehicle, and that as the network takes it."""
        region = vehicle.grown(*[_CROP_MARGIN] * 4).clipped(picture.size)
        return region, stretch(picture, self.network.size, region)

    def tensors(self, pictures: Sequence[Prepared]) -> tuple[torch.Tensor, torch.Tensor]:
        pixels, aspects = zip(*pictures, strict=True)
        device = self.compute.device
        return torch.from_numpy(np.stack(pixels)).to(device), torch.tensor(aspects, device=device)

    def _prepare(self, numbered: tuple[int, Path | bytes]) -> tuple[str, Prepared] | InputError:
        number, photo = numbered
        name = f"photo {number}" if isinstance(photo, bytes) else str(photo)
        try:
            return name, prepare(photo if isinstance(photo, bytes) else read_photo(photo), name, self.network.size)
        except InputError as error:
            return error
