"""What the two kinds of folder share: both are Parquet files, with rejected rows and a removal log beside them."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.sources.formats.parquet_files import ParquetFiles, first_rows
from gicf_jobs.sources.loading import read_parquet
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import SparkSettings
from gicf_jobs.stores.change import Change
from gicf_jobs.stores.removals import FolderRemovalLog
from gicf_jobs.stores.rewriting import count_versions
from gicf_jobs.stores.store import ScoresStore

_AS_SOURCE = InputSettings(text_col="label", rating_col="rating", date_col="review_date", id_col=["review_id"])
"""These enter the fingerprint, by which stored topics know their table."""


class FolderStore(ScoresStore):
    """A store in a folder that both the driver and the executors can reach."""

    def __init__(self, location: Location) -> None:
        super().__init__(str(location))
        self.location = location

    @abstractmethod
    def data_files(self) -> list[DataFile]:
        """Return the files that hold the rows."""

    @property
    def fingerprint(self) -> str:
        return self._source.fingerprint

    @property
    def removals(self) -> FolderRemovalLog:
        return FolderRemovalLog(self.location)

    @property
    def folders(self) -> list[Location]:
        return [self.location]

    def session(self, settings: SparkSettings) -> SparkSession:
        return spark_for(settings, self.location)

    def read(self, spark: SparkSession) -> DataFrame:
        schema = self.origin.schema
        return read_parquet(spark, replace(self._parquet_files, spark_schema=schema.json() if schema else None))

    def versions(self, spark: SparkSession, ids: frozenset[str] | None = None) -> DataFrame:
        return count_versions(spark, self.data_files(), ids)

    @cached_property
    def _source(self) -> Source:
        """The folder opened as any input is, which checks that its files can be read."""
        try:
            return open_source(self.name, _AS_SOURCE)
        except InputError as error:
            raise InputError(f"{self.name} cannot be read as a scores table. {error}") from None

    @property
    def _parquet_files(self) -> ParquetFiles:
        files = self._source.reader
        if not isinstance(files, ParquetFiles):
            raise InputError(
                f"{self.name} has been given deletion vectors or column mapping. Rescore into a new folder."
            )
        return files

    def _model_of_first_row(self) -> str | None:
        """Return the model's identity from the rows, for a table that has no record of it."""
        for file in self._parquet_files.files:
            for model_id in first_rows(file).get("model_id", []):
                if model_id:
                    return str(model_id)
        return None

    def _write_rejected(self, change: Change) -> None:
        """Add the rows that the source rejected to this run's rejected rows. The tasks have written the others."""
        assert self.task_folders
        only_unsplit = change.rejected.keys() <= change.scored.unsplit_counts.keys()
        if change.judged is not None and not only_unsplit:
            Rejects(self.task_folders.rejected).write_unreadable(change.judged)
