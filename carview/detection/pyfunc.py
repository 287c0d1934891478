"""The entry point that MLflow stores as source with each registered detector."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from carview.detection.yolo import YoloNetwork
from carview.media.photo import decode_photo
from carview.training.device import Compute


class DetectorModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self._network = YoloNetwork(Path(context.artifacts["weights"]), Compute().device)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """A row for each box, in pixels of the upright picture. `image` is the picture's position in the input."""
        side, confidence = (context.model_config[name] for name in ("image_size", "confidence"))
        rows = [
            (position, label, score, *box)
            for position, data in enumerate(map(bytes, model_input["image"]))
            for label, score, box in self._network.detect(decode_photo(data, f"image {position}"), side, confidence)
        ]
        return pd.DataFrame(rows, columns=["image", "label", "score", "x1", "y1", "x2", "y2"])


set_model(DetectorModel())
