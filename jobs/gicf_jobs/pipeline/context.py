"""What the jobs of one training run share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import SparkSession

from gicf_core.errors import NoRatingsError
from gicf_core.model import SentimentModel
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import EncoderSettings, Settings
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.access import spark_for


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
    test: Source | None = None
    by: str | None = None
    untrainable: NoRatingsError | None = None
    """Why no model can be trained, where the columns alone show it."""

    @property
    def languages(self) -> dict[str, float]:
        """Their shares of the corpus. A work folder of format 1 has no record of them."""
        return dict((self.done["prepare"].summary or {}).get("languages", {}))

    @property
    def encoder(self) -> EncoderSettings:
        return self.settings.encoder.for_languages(self.languages)

    @property
    def spark(self) -> SparkSession:
        return spark_for(self.settings.spark, self.workdir)


@dataclass(frozen=True)
class Job:
    name: str
    folder: str
    inputs: Callable[[Context], dict[str, Any]]
    """Everything that the output depends on, as JSON values."""
    run: Callable[[Context, Draft], dict[str, Any]]
    """Fills the draft and returns the summary, with an `identity` for later jobs."""
    resumable: bool = False
