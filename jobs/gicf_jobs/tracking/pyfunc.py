"""The MLflow model, logged as code. It runs wherever the model is loaded, with only gicf_core beside it."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.artifacts import download_artifacts
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from gicf_core import SentimentModel
from gicf_core.manifest import MANIFEST_FILE

with warnings.catch_warnings(record=True):  # MLflow asks for the type hint that `predict` must not have.

    class SentenceScorer(PythonModel):
        """Takes sentences, or a table with a `text` column, and returns a score from 0 to 1 for each.

        With the parameter `unit`, it takes reviews and returns the table of `score_reviews`.
        """

        def load_context(self, context: Any) -> None:
            if "model" in (context.artifacts or {}):
                self.model = SentimentModel.load(context.artifacts["model"])
                return
            with tempfile.TemporaryDirectory() as folder:  # An earlier run logged the same model.
                download_artifacts(context.model_config["model_uri"], dst_path=folder)
                self.model = SentimentModel.load(next(Path(folder).rglob(MANIFEST_FILE)).parent)

        def predict(self, context: Any, model_input, params: dict[str, Any] | None = None) -> Any:  # type: ignore[no-untyped-def]
            """`model_input` has no type hint, or MLflow would hold callers to it."""
            if unit := (params or {}).get("unit"):
                return self.model.score_reviews(_texts(model_input), unit).to_pandas()
            return self.model.score_sentences(_texts(model_input))


def _texts(given: Any) -> Any:
    """The forms that MLflow lets a caller use beside lists and tables: one text, one record, and a list of rows."""
    if isinstance(given, str):
        return [given]
    if isinstance(given, dict) and any(isinstance(value, str) for value in given.values()):
        return pd.DataFrame([given])
    return pd.DataFrame(given) if isinstance(given, list) and given and isinstance(given[0], dict | list) else given


set_model(SentenceScorer())
