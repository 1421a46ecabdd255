"""A finished scores table, as the jobs that only read one see it."""

import uuid
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.inference import tables
from gicf_jobs.inference.catalog import MENTIONS, CatalogTable
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import SparkSettings


@dataclass(frozen=True)
class ScoresTable(tables.ScoresTable):
    """The rows of a store of any kind, and the mentions that `gicf topics` derives from them."""

    @property
    def name(self) -> str:
        """The table as the user names it."""
        return str(self.location)

    def session_for_mentions(self, settings: SparkSettings, folder: Location) -> SparkSession:
        """The Spark session, once it is known that `write_mentions` can write for the topics in `folder`."""
        return self.location.spark if isinstance(self.location, CatalogTable) else spark_for(settings, folder)

    def write_mentions(self, rows: DataFrame, folder: Location) -> tuple[DataFrame, str | None]:
        """Store the rows with their topics. Returns them as stored, and a stamp to record under `mentions`."""
        if isinstance(self.location, CatalogTable):
            mentions = self.location.beside(MENTIONS)
            stamp = uuid.uuid4().hex
            mentions.create(rows, {"job": MENTIONS, "made": stamp}, replace=bool(mentions.marks(MENTIONS)))
            return mentions.read(), stamp
        rows.write.parquet((folder / MENTIONS).for_spark)
        return rows.sparkSession.read.parquet((folder / MENTIONS).for_spark_reader), None

    def read_mentions(self, spark: SparkSession, topics: Output) -> DataFrame:
        """The rows that `write_mentions` stored for this output of `gicf topics`."""
        if not isinstance(self.location, CatalogTable):
            return spark.read.parquet(*(file.for_spark_reader for file in topics.files_in(MENTIONS)))
        mentions = self.location.beside(MENTIONS)
        if mentions.marks(MENTIONS).get("made") != topics["mentions"]:
            raise InputError(f"{mentions} has been replaced since {topics.location} was made. Run `gicf topics` again.")
        return mentions.read()


def open_scores(name: str | Location, settings: SparkSettings) -> ScoresTable:
    """Open a finished table of sentences or clauses: a folder of either kind, or `table:NAME`."""
    return ScoresTable(**vars(tables.open_named_scores(str(name), settings)))
