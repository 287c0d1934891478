"""The entry point that MLflow stores as source with each registered detector."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel
from PIL import Image

from carview.detection.aerial_search import AerialSearch
from carview.detection.boxes import Detection
from carview.detection.yolo import YoloNetwork
from carview.media.photo import decode_photo
from carview.training.device import Compute


class DetectorModel(PythonModel):
    def load_context(self, context: Any) -> None:
        network, config = YoloNetwork(Path(context.artifacts["weights"]), Compute().device), context.model_config
        self._detect: Callable[[Image.Image], list[Detection]]
        if "detail" in config:
            labels = {name: name for name in network.classes}
            self._detect = AerialSearch.through(network, labels, config["confidence"], config["detail"]).find
        else:
            self._detect = partial(network.detect, side=config["image_size"], confidence=config["confidence"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """A row for each box, in pixels of the upright picture. `image` is the picture's position in the input."""
        rows = [
            (position, label, score, *box)
            for position, data in enumerate(map(bytes, model_input["image"]))
            for label, score, box in self._detect(decode_photo(data, f"image {position}"))
        ]
        return pd.DataFrame(rows, columns=["image", "label", "score", "x1", "y1", "x2", "y2"])


set_model(DetectorModel())
