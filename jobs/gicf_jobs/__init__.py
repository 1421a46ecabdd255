"""Spark jobs, MLflow tracking and the command line of gicf."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gicf_jobs.scoring import score_dataframe

__all__ = ["score_dataframe"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Lazy, so that `gicf --help` does not wait for pyspark.
    if name == "score_dataframe":
        from gicf_jobs.scoring import score_dataframe

        return score_dataframe
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
