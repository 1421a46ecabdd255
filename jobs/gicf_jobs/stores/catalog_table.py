"""One table in Spark's catalog, as Delta or Iceberg, and the SQL that gicf runs on it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, Self

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.spark_tables import CATALOG_PREFIX
from gicf_jobs.spark.session import spark_property, task_slots, temporary_property

FORMAT_VERSION = 2
SPARK_ERRORS = (Py4JJavaError, PySparkException)
_MARKS_KEY = "gicf.marks"
"""The table property that holds gicf's record, as JSON. A table without it is never changed."""
_WORK_SUFFIX = r"gicf_[0-9a-f]{12}_[a-z]+"
_NEEDS_COLUMN_MAPPING = r"[ ,;{}()\n\t=]"
"""The characters that Delta allows in a column's name only with column mapping."""
# Erased text must leave the files, and must never reach the log as a file's least or greatest value.
_PROPERTIES = {
    "delta": {"delta.dataSkippingNumIndexedCols": "0", "delta.enableDeletionVectors": "false"},
    "iceberg": {"write.metadata.metrics.default": "counts", "write.merge.mode": "copy-on-write"},
}
_RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"
_RETENTION = "delta.deletedFileRetentionDuration"
_LISTING_TASKS = "spark.sql.sources.parallelPartitionDiscovery.parallelism"


@dataclass(frozen=True)
class CatalogTable:
    """A name in the catalog, whether or not a table has it yet."""

    spark: SparkSession
    name: str

    def __str__(self) -> str:
        return CATALOG_PREFIX + self.name

    @property
    def sql(self) -> str:
        """The name, quoted for a query."""
        return ".".join(f"`{part}`" for part in self.name.split("."))

    @property
    def provider(self) -> Literal["delta", "iceberg"]:
        """Iceberg in one of Iceberg's catalogs, and Delta in any other."""
        for catalog in (self.name.partition(".")[0], self.spark.catalog.currentCatalog()):
            plugin = spark_property(self.spark, f"spark.sql.catalog.{catalog}")
            if plugin:
                return "iceberg" if "iceberg" in plugin else "delta"
        return "delta"

    def beside(self, suffix: str) -> Self:
        """Return the table `NAME_suffix`."""
        return type(self)(self.spark, f"{self.name}_{suffix}")

    def run(self, query: str) -> list[Any]:
        """Run a query to its end, and return its rows."""
        return self.spark.sql(query).collect()

    def read(self) -> DataFrame:
        """Return the table's rows."""
        return self.spark.table(self.sql)

    def marks(self, job: str | None = None) -> dict[str, Any]:
        """Return what gicf recorded, or nothing if there is no table. Raise for anyone else's, or another job's."""
        if not self.spark.catalog.tableExists(self.sql):
            return {}
        marks: dict[str, Any] = json.loads(self._properties().get(_MARKS_KEY, "{}"))
        if not marks or (job and marks["job"] != job):
            raise InputError(f"{self} is a table that gicf did not make for this. Choose another name.")
        if marks["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self} has format version {marks['format_version']}; this gicf reads {FORMAT_VERSION}. Upgrade gicf."
            )
        return marks

    def set_marks(self, marks: Mapping[str, object]) -> None:
        """Replace gicf's record, in a commit of its own."""
        self._set_property(_MARKS_KEY, _as_json(marks))

    def version(self) -> str:
        """Return a value that changes with every commit of rows."""
        self._refresh()
        query = f"describe history {self.sql} limit 1"
        if self.provider == "iceberg":
            query = f"select snapshot_id from {self.sql}.refs where name = 'main'"
        rows = self.run(query)
        return str(rows[0][0]) if rows else ""

    def create(self, rows: DataFrame, marks: Mapping[str, object], replace: bool = False) -> None:
        """Make the table from these rows, in one commit. With `replace`, an existing table gives way to it."""
        provider = self.provider
        properties = {**_PROPERTIES[provider], _MARKS_KEY: _as_json(marks)}
        if provider == "delta" and any(re.search(_NEEDS_COLUMN_MAPPING, name) for name in rows.columns):
            properties["delta.columnMapping.mode"] = "name"
        writer = rows.writeTo(self.sql).using(provider)
        for key, value in properties.items():
            writer = writer.tableProperty(key, value)
        try:
            if replace:
                writer.createOrReplace()
            else:
                writer.create()
        except SPARK_ERRORS as error:
            if not re.search("DATA_SOURCE_NOT_FOUND|DELTA_CONFIGURE_SPARK|SCHEMA_NOT_FOUND", str(error)):
                raise
            raise InputError(
                f"{self} cannot be made. Its schema must exist, and Spark needs the jar, extension and catalog of "
                f"Delta or Iceberg. {str(error)[:300]}"
            ) from None

    def append(self, rows: DataFrame, job: str) -> None:
        """Add rows, making the table first if there is none, and giving it any column that it lacks."""
        if not self.marks(job):
            self.create(rows, {"job": job})
            return
        present = self.read().columns
        missing = [f"`{name}` {kind}" for name, kind in rows.dtypes if name not in present]
        if missing:
            self.run(f"alter table {self.sql} add columns ({', '.join(missing)})")
        rows.writeTo(self.sql).append()

    def merge(self, rows: DataFrame, run_id: str, clauses: str) -> None:
        """Run MERGE, whose `clauses` start at ON and know this table as `old` and `rows` as `new`."""
        view = f"gicf_{run_id}"
        rows.createTempView(view)
        try:
            self.run(f"merge into {self.sql} old using {view} new {clauses}")
        finally:
            self.spark.catalog.dropTempView(view)

    def work_table(self, run_id: str, label: str) -> Self:
        """Return the name of a table that one run uses while it lasts."""
        return self.beside(f"gicf_{run_id[:12]}_{label}")

    def work_tables(self) -> list[Self]:
        """Return the work tables of every run, dead or alive."""
        schema, _, own_name = self.sql.rpartition(".")
        pattern = re.compile(rf"{re.escape(own_name.strip('`'))}_({_WORK_SUFFIX})", re.IGNORECASE)
        found = []
        for row in self.run(f"show tables in {schema}" if schema else "show tables"):
            name = pattern.fullmatch(row["tableName"])
            if name:
                found.append(self.beside(name[1]))
        return found

    def drop(self) -> None:
        """Drop the table, and leave none of its text behind."""
        if self.provider == "iceberg":
            self.run(f"drop table if exists {self.sql} purge")
            return
        # Unity Catalog keeps a dropped table's files for a week, where no erasure can reach them.
        if self.spark.catalog.tableExists(self.sql) and _may_hold_text(self.read().columns):
            self.run(f"delete from {self.sql}")
            self.erase_history()
        self.run(f"drop table if exists {self.sql}")

    def erase_history(self) -> None:
        """Delete the files that the current version does not hold. No one may be writing to the table."""
        if self.provider == "iceberg":
            catalog = self.name.partition(".")[0] if self.name.count(".") > 1 else self.spark.catalog.currentCatalog()
            arguments = f"table => '{self.sql}', older_than => timestamp '2200-01-01 00:00:00', retain_last => 1"
            self.run(f"call `{catalog}`.system.expire_snapshots({arguments})")
            return
        # Not VACUUM LITE, which finds files through the log, and so fails once old entries have been cleaned from it.
        # Listing the folder instead would by default start 10,000 tasks.
        with (
            temporary_property(self.spark, _LISTING_TASKS, str(task_slots(self.spark))),
            temporary_property(self.spark, _RETENTION_CHECK, "false") as is_check_off,
        ):
            if is_check_off:
                self.run(f"vacuum {self.sql} retain 0 hours")
                return
            with self._without_retention():  # Databricks' serverless compute allows only this way.
                self.run(f"vacuum {self.sql}")

    @contextmanager
    def _without_retention(self) -> Iterator[None]:
        """Set a Delta table to keep no deleted file, for the length of the block."""
        before = self._properties().get(_RETENTION)
        self._set_property(_RETENTION, "interval 0 hours")
        try:
            yield
        finally:
            if before:
                self._set_property(_RETENTION, before)
            else:
                self.run(f"alter table {self.sql} unset tblproperties ('{_RETENTION}')")

    def _properties(self) -> dict[str, str]:
        self._refresh()
        return {row["key"]: row["value"] for row in self.run(f"show tblproperties {self.sql}")}

    def _set_property(self, key: str, value: str) -> None:
        # Spark would take ${...} in a query for a variable.
        literal = value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024")
        self.run(f"alter table {self.sql} set tblproperties ('{key}' = '{literal}')")

    def _refresh(self) -> None:
        """Make the session see other writers' commits. Serverless compute refuses this, as it caches no table."""
        with suppress(*SPARK_ERRORS):
            self.spark.catalog.refreshTable(self.sql)


def _may_hold_text(columns: list[str]) -> bool:
    """Whether a work table holds scored rows, and not just a plan's ids and hashes."""
    return "label" in columns


def _as_json(marks: Mapping[str, object]) -> str:
    return json.dumps({**marks, "format_version": FORMAT_VERSION}, sort_keys=True)
