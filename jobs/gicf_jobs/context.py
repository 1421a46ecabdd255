"""What the jobs of one training run share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gicf_jobs.config import Settings
from gicf_jobs.drafts import Draft
from gicf_jobs.outputs import Output
from gicf_jobs.session import start_spark
from gicf_jobs.sources.source import Source
from gicf_jobs.storage import Location

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from gicf_core.model import SentimentModel


@dataclass(frozen=True)
class Context:
    settings: Settings
    workdir: Location
    source: Source | None
    """None when a later job runs alone on what `prepare` left."""
    done: dict[str, Output] = field(default_factory=dict)
    """The outputs so far, by job name."""
    borrow_from: Sequence[Location] = ()
    """Other work folders whose up-to-date outputs may be used in place."""
    teacher: SentimentModel | None = None

    @property
    def spark(self) -> SparkSession:
        from gicf_jobs.access import check_shared

        spark = start_spark(self.settings.spark)
        check_shared(spark, self.workdir)
        return spark

    def chosen(self, *prefixes: str) -> dict[str, Any]:
        """The settings whose keys start with any of these."""
        return {key: value for key, value in self.settings.public().items() if key.startswith(prefixes)}


@dataclass(frozen=True)
class Job:
    name: str
    folder: str
    inputs: Callable[[Context], dict[str, Any]]
    """Everything that the output depends on, as JSON values."""
    run: Callable[[Context, Draft], dict[str, Any]]
    """Fills the draft and returns the summary, with an `identity` for later jobs."""
    resumable: bool = False
