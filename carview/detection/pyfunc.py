"""A registered detector as MLflow serves it. MLflow stores this file's source, so nothing is pickled for it."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel


class DetectorModel(PythonModel):
    def load_context(self, context: Any) -> None:
        from carview.detection.yolo import YoloNetwork
        from carview.training.device import Compute

        self._network = YoloNetwork(Path(context.artifacts["weights"]), Compute().device)

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """A row for each box, in pixels of the upright picture. `image` is the picture's position in the input."""
        from carview.media.photo import decode_photo

        side, confidence = (context.model_config[name] for name in ("image_size", "confidence"))
        rows = [
            (position, label, score, *box)
            for position, data in enumerate(model_input["image"])
            for label, score, box in self._network.detect(decode_photo(data, f"image {position}"), side, confidence)
        ]
        return pd.DataFrame(rows, columns=["image", "label", "score", "x1", "y1", "x2", "y2"])


set_model(DetectorModel())
