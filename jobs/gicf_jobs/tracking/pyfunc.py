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
            """Open the model, from this MLflow model's own files or from an earlier run that logged the same one."""
            precision = context.model_config["precision"]
            if "model" in (context.artifacts or {}):
                self.model = SentimentModel.load(context.artifacts["model"], precision=precision)
                return
            with tempfile.TemporaryDirectory() as folder:
                download_artifacts(context.model_config["model_uri"], dst_path=folder)
                manifest = next(Path(folder).rglob(MANIFEST_FILE))
                self.model = SentimentModel.load(manifest.parent, precision=precision)

        def predict(self, context: Any, model_input, params: dict[str, Any] | None = None) -> Any:  # type: ignore[no-untyped-def]
            """Score the input. `model_input` has no type hint, or MLflow would hold callers to it."""
            texts = _as_list_or_table(model_input)
            unit = (params or {}).get("unit")
            if unit:
                return self.model.score_reviews(texts, unit).to_pandas()
            return self.model.score_sentences(texts)


def _as_list_or_table(given: Any) -> Any:
    """Convert the other forms that MLflow lets a caller use: one text, one record, and a list of rows."""
    if isinstance(given, str):
        return [given]
    if isinstance(given, dict) and any(isinstance(value, str) for value in given.values()):
        return pd.DataFrame([given])
    if isinstance(given, list) and given and isinstance(given[0], dict | list):
        return pd.DataFrame(given)
    return given


set_model(SentenceScorer())
