"""The GICF method, free of Spark and MLflow."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gicf_core.estimator import GICF
    from gicf_core.model import SentimentModel

__all__ = ["GICF", "SentimentModel"]
_HOMES = {"GICF": "gicf_core.estimator", "SentimentModel": "gicf_core.model"}


def __getattr__(name: str) -> object:
    # Lazy, so that the command line and scoring workers import only what they use.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
