"""The MLflow model, logged as code. It runs wherever the model is loaded, with only gicf_core beside it."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from gicf_core import SentimentModel


class SentenceScorer(PythonModel):
    """Takes one column of sentences and returns a score from 0 to 1 for each."""

    def load_context(self, context: Any) -> None:
        self.model = SentimentModel.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        return self.model.score_sentences(np.asarray(model_input, dtype=object).ravel().tolist())


set_model(SentenceScorer())
