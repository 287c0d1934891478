"""The entry point that MLflow stores as source with each version, so that loading one needs no pickle."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd

from carview.errors import InputError
from carview.orientation.predictor import Predictor
from carview.training.device import Compute


class OrientationModel(mlflow.pyfunc.PythonModel):  # type: ignore[name-defined, misc]
    def load_context(self, context: Any) -> None:
        self._predictor = Predictor.load(Path(context.artifacts["model"]), Compute())

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Takes each photo's bytes in the column `image`. A path would let a client read the server's files."""
        rows = []
        for answer in self._predictor.predict(map(bytes, model_input["image"])):
            if isinstance(answer, InputError):
                raise answer
            rows.append(asdict(answer))
        return pd.DataFrame(rows, columns=["angle", "view", "interval"])


mlflow.models.set_model(OrientationModel())
