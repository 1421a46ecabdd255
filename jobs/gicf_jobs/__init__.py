"""Spark jobs, MLflow tracking and the command line of gicf."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gicf_jobs.inference.scoring import score_dataframe
    from gicf_jobs.inference.transformer import SentimentScorer

__all__ = ["SentimentScorer", "score_dataframe"]
__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    if name == "score_dataframe":  # Lazy, so that `gicf --help` does not wait for pyspark.
        return import_module("gicf_jobs.inference.scoring").score_dataframe
    if name == "SentimentScorer":
        return import_module("gicf_jobs.inference.transformer").SentimentScorer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
