"""A scores table in Spark's catalog, as Delta or Iceberg, and the tables that gicf keeps beside it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.spark_tables import CATALOG_PREFIX

FORMAT_VERSION = 2
MENTIONS = "mentions"
"""The suffix and the job of the table that `gicf topics` writes."""
SPARK_ERRORS = (Py4JJavaError, PySparkException)
_MARKS_KEY = "gicf.marks"
_NAME = re.compile(r"[\w-]+(?:\.[\w-]+){0,3}")
_WORK_SUFFIX = r"_gicf_[0-9a-f]{12}_[a-z]+"
# Erased text must leave the files, and must never reach the log as a file's least or greatest value.
_PROPERTIES = {
    "delta": {"delta.dataSkippingNumIndexedCols": "0", "delta.enableDeletionVectors": "false"},
    "iceberg": {"write.metadata.metrics.default": "counts", "write.merge.mode": "copy-on-write"},
}


def is_catalog(name: str) -> bool:
    return name.startswith(CATALOG_PREFIX)


def check_name(written: str) -> str:
    if not _NAME.fullmatch(name := written.removeprefix(CATALOG_PREFIX)):
        raise InputError(f"{written}: a table's name is letters, digits, _ and -, as in table:shop.sentences.")
    return name


@dataclass(frozen=True)
class CatalogTable:
    spark: SparkSession
    name: str

    def __str__(self) -> str:
        return CATALOG_PREFIX + self.name

    @property
    def sql(self) -> str:
        return ".".join(f"`{part}`" for part in self.name.split("."))

    @property
    def provider(self) -> str:
        """Iceberg in one of Iceberg's catalogs, and Delta in any other."""
        for catalog in (self.name.partition(".")[0], self.spark.catalog.currentCatalog()):
            with suppress(*SPARK_ERRORS):
                if plugin := self.spark.conf.get(f"spark.sql.catalog.{catalog}", None):
                    return "iceberg" if "iceberg" in plugin else "delta"
        return "delta"

    def beside(self, suffix: str) -> CatalogTable:
        return CatalogTable(self.spark, f"{self.name}_{suffix}")

    def exists(self) -> bool:
        return self.spark.catalog.tableExists(self.sql)

    def read(self) -> DataFrame:
        return self.spark.table(self.sql)

    def marks(self, job: str | None = None) -> dict[str, Any]:
        """What gicf recorded; nothing if the table does not exist. Anyone else's, or another job's, is refused."""
        if not self.exists():
            return {}
        self.spark.catalog.refreshTable(self.sql)
        properties = {row["key"]: row["value"] for row in self.spark.sql(f"show tblproperties {self.sql}").collect()}
        marks: dict[str, Any] = json.loads(properties.get(_MARKS_KEY, "{}"))
        if not marks or marks["job"] != (job or marks["job"]):
            raise InputError(f"{self} is a table that gicf did not make for this. Choose another name.")
        if (version := marks["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{self} has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf.")
        return marks

    def set_marks(self, marks: Mapping[str, object]) -> None:
        literal = _written(marks).replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024")
        self.spark.sql(f"alter table {self.sql} set tblproperties ('{_MARKS_KEY}' = '{literal}')").collect()

    def version(self) -> str:
        """Changes with every commit of rows."""
        self.spark.catalog.refreshTable(self.sql)
        newest = f"describe history {self.sql} limit 1"
        if self.provider == "iceberg":
            newest = f"select snapshot_id from {self.sql}.refs where name = 'main'"
        return "".join(str(row[0]) for row in self.spark.sql(newest).collect())

    def create(self, rows: DataFrame, marks: Mapping[str, object], replace: bool = False) -> None:
        provider = self.provider
        properties = {**_PROPERTIES[provider], _MARKS_KEY: _written(marks)}
        if provider == "delta" and any(re.search(r"[ ,;{}()\n\t=]", name) for name in rows.columns):
            properties["delta.columnMapping.mode"] = "name"
        writer = rows.writeTo(self.sql).using(provider)
        for key, value in properties.items():
            writer = writer.tableProperty(key, value)
        try:
            (writer.createOrReplace if replace else writer.create)()
        except SPARK_ERRORS as error:
            if not re.search("DATA_SOURCE_NOT_FOUND|DELTA_CONFIGURE_SPARK|SCHEMA_NOT_FOUND", str(error)):
                raise
            raise InputError(
                f"{self} cannot be made. Its schema must exist, and Spark needs the jar, extension and catalog of "
                f"Delta or Iceberg. {str(error)[:300]}"
            ) from None

    def append(self, rows: DataFrame, job: str) -> None:
        if self.marks(job):
            rows.writeTo(self.sql).append()
        else:
            self.create(rows, {"job": job})

    @contextmanager
    def staging(self, rows: DataFrame, run_id: str, purpose: str) -> Iterator[DataFrame]:
        """The rows, computed once, in a table that goes afterwards. It stands in for a cache and a work folder."""
        work = self.beside(f"gicf_{run_id[:12]}_{purpose}")
        try:
            work.create(rows, {"job": "work"})
            yield work.read()
        finally:
            with suppress(*SPARK_ERRORS):  # The next run clears it away.
                work.drop()

    def work_tables(self) -> list[CatalogTable]:
        """Those of every run, dead or alive."""
        schema, _, own = self.sql.rpartition(".")
        names = [row["tableName"] for row in self.spark.sql(f"show tables {schema and 'in'} {schema}").collect()]
        found = (re.fullmatch(rf"{re.escape(own.strip('`'))}({_WORK_SUFFIX})", name, re.I) for name in names)
        return [self.beside(each[1][1:]) for each in found if each]

    def drop(self) -> None:
        self.spark.sql(f"drop table if exists {self.sql} {'purge' * (self.provider == 'iceberg')}").collect()

    def erase_history(self) -> None:
        """Delete the files that only earlier versions hold. Those of a commit in progress stay."""
        if self.provider == "iceberg":
            catalog = self.name.partition(".")[0] if self.name.count(".") > 1 else self.spark.catalog.currentCatalog()
            arguments = f"table => '{self.sql}', older_than => timestamp '2200-01-01 00:00:00', retain_last => 1"
            self.spark.sql(f"call `{catalog}`.system.expire_snapshots({arguments})").collect()
            return
        check = "spark.databricks.delta.retentionDurationCheck.enabled"
        before = self.spark.conf.get(check, None) or "true"
        self.spark.conf.set(check, "false")
        try:
            self.spark.sql(f"vacuum {self.sql} lite retain 0 hours").collect()
        finally:
            self.spark.conf.set(check, before)


def _written(marks: Mapping[str, object]) -> str:
    return json.dumps({**marks, "format_version": FORMAT_VERSION}, sort_keys=True)
