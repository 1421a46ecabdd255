"""The removal log of a table in the catalog."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from gicf_jobs.stores.catalog_table import CatalogTable
from gicf_jobs.stores.frames import no_rows
from gicf_jobs.stores.removals import LOG_SCHEMA, LogRow, RemovalLog

REMOVED = "removed"
"""The suffix of the log's table, and the job in its marks."""


@dataclass(frozen=True)
class CatalogRemovalLog(RemovalLog):
    """A log kept in the table `NAME_removed`, which is made when its first row is."""

    table: CatalogTable

    def read(self, spark: SparkSession) -> DataFrame:
        empty = no_rows(spark, LOG_SCHEMA)
        return empty.unionByName(self.table.read(), allowMissingColumns=True) if self.table.marks(REMOVED) else empty

    def read_erasures(self) -> list[LogRow]:
        return [row.asDict() for row in self.read(self.table.spark).where("erased").collect()]

    def append(self, rows: DataFrame) -> None:
        self.table.append(rows, REMOVED)
