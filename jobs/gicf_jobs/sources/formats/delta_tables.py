"""The current snapshot of a Delta table, as its Parquet files or, where those would mislead, as a scan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.base.filesystems import delta_options
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.detection.columns import choose_columns
from gicf_jobs.sources.formats.parquet_files import ParquetFiles, first_rows, leaves
from gicf_jobs.sources.rows.rejections import NoReviewsError
from gicf_jobs.sources.settings import Request

if TYPE_CHECKING:
    from deltalake import DeltaTable

# Reader features under which the files still hold exactly the table's rows and column names.
_HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}
_SCANNED_FEATURES = {"deletionVectors", "columnMapping"}


@dataclass(frozen=True)
class DeltaScan:
    """One version of a Delta table, to be read through the deltalake library."""

    uri: str
    version: int
    spark_schema: str
    """As JSON."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        """On an executor, yield the table's rows, with deleted ones left out and its columns under their own names."""
        from deltalake import DeltaTable, QueryBuilder

        table = DeltaTable(self.uri, self.version, delta_options())
        schema = arrow_schema(self.spark_schema)
        for batch in QueryBuilder().register("reviews", table).execute("select * from reviews"):
            yield pa.record_batch(batch).select(schema.names).cast(schema)


def arrow_schema(spark_schema: str) -> pa.Schema:
    """Convert a Spark schema's JSON to Arrow. PySpark's own conversion needs other arguments in each version."""
    from deltalake import Schema

    return pa.schema(Schema.from_json(spark_schema).to_arrow())


def is_delta(location: Location) -> bool:
    """Whether this is the folder of a Delta table."""
    return location.is_folder() and (location / "_delta_log").is_folder()


def open_delta(name: str, location: Location, request: Request) -> tuple[ParquetFiles | DeltaScan, list[str], str]:
    """Open a Delta table's current version. Return its reader, notes for the user, and what identifies that version."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        uri = str(location) if location.scheme == "file" else location.for_delta
        table = DeltaTable(uri, storage_options=delta_options())
        features = _features_beyond_files(table)
        paths = pa.table(table.get_add_actions())["path"].to_pylist()
    except DeltaError as error:
        raise InputError(f"{name}: cannot be read as a Delta table ({error}).") from None
    if not paths:
        raise NoReviewsError(name, "The table is empty.")
    unsupported = sorted(features - _SCANNED_FEATURES)
    if unsupported:
        raise InputError(
            f"{name}: this Delta table uses {', '.join(unsupported)}, so its files alone would give wrong rows. "
            "With Delta's Spark connector installed, read it as table:NAME or with input.format=delta-spark."
        )

    files = [Location.parse(path) if "://" in path else location / path for path in sorted(map(unquote, paths))]
    snapshot = f"{table.metadata().id}@{table.version()}"
    note = f"Reading {name}: Delta table, version {table.version()}"
    partition_keys = table.metadata().partition_columns
    paths_show_partitions = all(f"/{key}=" in unquote(file.path) for file in files for key in partition_keys)
    if features or not paths_show_partitions:
        scan = DeltaScan(table.table_uri, table.version(), table.schema().to_json())
        return scan, [f"{note}, in one task. With Delta's connector, input.format=delta-spark uses them all."], snapshot

    names = [column for column, _ in leaves(pa.schema(table.schema().to_arrow()))]
    columns = choose_columns(name, names, request, first_rows(files[0]))
    partitioned_under = location if partition_keys else None
    reader = ParquetFiles(files, partitioned_under, columns, spark_schema=table.schema().to_json())
    return reader, [f"{note}.", *columns.notes], snapshot


def _features_beyond_files(table: DeltaTable) -> set[str]:
    """Return the features in use under which the table's Parquet files alone give wrong rows or column names."""
    features = set(table.protocol().reader_features or ()) - _HARMLESS_FEATURES
    # Writers declare these whether or not they use them, and an older protocol maps columns without declaring it.
    if '"variant"' not in table.schema().to_json():
        features -= {"variantType", "variantType-preview"}
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") == "none":
        features.discard("columnMapping")
    else:
        features.add("columnMapping")
    return features
