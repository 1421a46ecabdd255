"""What the steps of one training run share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pyspark.sql import SparkSession

from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import EncoderSettings, Settings
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.access import spark_for


@dataclass(frozen=True)
class Context:
    """All that a step may read: the settings, the reviews, and the outputs of the steps before it."""

    settings: Settings
    workdir: Location
    source: Source | None
    """None when a later command runs alone on what `prepare` left."""
    done: dict[str, Output] = field(default_factory=dict)
    """The outputs so far, by the step's name."""
    borrow_from: Sequence[Location] = ()
    """Other work folders whose up-to-date outputs may be used where they lie, as in a sweep."""

    @property
    def languages(self) -> dict[str, float]:
        """Each language's share of the prepared reviews. Empty for a work folder of format 1, which has no record."""
        return dict((self.done["prepare"].summary or {}).get("languages", {}))

    @property
    def encoder(self) -> EncoderSettings:
        """The encoder's settings, with the default encoder chosen for the prepared reviews' languages."""
        return self.settings.encoder.for_languages(self.languages)

    @property
    def spark(self) -> SparkSession:
        """The Spark session, which is started on first use."""
        return spark_for(self.settings.spark, self.workdir)
