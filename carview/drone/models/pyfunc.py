"""The entry point that MLflow stores as source with each version of a state model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from carview.drone.models.classifier import Classifier
from carview.training.device import Compute
from carview.training.model_folder import read_folder


class StateModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self._classifier = Classifier(*read_folder(Path(context.artifacts["model"])), Compute())

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Takes the bytes of each clip or picture in the column `image`."""
        answers = self._classifier.classify_all(map(bytes, model_input["image"]))
        return pd.DataFrame([(each.state, each.confidence) for each in answers], columns=["state", "confidence"])


set_model(StateModel())
