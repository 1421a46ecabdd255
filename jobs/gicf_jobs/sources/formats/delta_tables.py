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
    uri: str
    version: int
    spark_schema: str

    def batches(self) -> Iterator[pa.RecordBatch]:
        """On an executor."""
        from deltalake import DeltaTable, QueryBuilder

        table, schema = DeltaTable(self.uri, self.version, delta_options()), arrow_schema(self.spark_schema)
        for batch in QueryBuilder().register("reviews", table).execute("select * from reviews"):
            yield pa.record_batch(batch).select(schema.names).cast(schema)


def arrow_schema(spark_schema: str) -> pa.Schema:
    """From its JSON. PySpark's own conversion needs other arguments in each version."""
    from deltalake import Schema

    return pa.schema(Schema.from_json(spark_schema).to_arrow())


def is_delta(location: Location) -> bool:
    return location.is_folder() and (location / "_delta_log").is_folder()


def open_delta(name: str, location: Location, request: Request) -> tuple[ParquetFiles | DeltaScan, list[str], str]:
    """Also returns the snapshot's identity."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(
            str(location) if location.scheme == "file" else location.for_delta, storage_options=delta_options()
        )
        hiding = _hiding_features(table)
        paths = pa.table(table.get_add_actions())["path"].to_pylist()
    except DeltaError as error:
        raise InputError(f"{name}: cannot be read as a Delta table ({error}).") from None
    if not paths:
        raise NoReviewsError(name, "The table is empty.")
    files = [Location.parse(path) if "://" in path else location / path for path in sorted(map(unquote, paths))]
    partition_keys = table.metadata().partition_columns
    snapshot, note = (
        f"{table.metadata().id}@{table.version()}",
        f"Reading {name}: Delta table, version {table.version()}",
    )
    if unknown := hiding - _SCANNED_FEATURES:
        raise _refusal(name, ", ".join(sorted(unknown)))
    if hiding or not all(f"/{key}=" in unquote(file.path) for file in files for key in partition_keys):
        scan = DeltaScan(table.table_uri, table.version(), table.schema().to_json())
        return scan, [f"{note}, in one task. With Delta's connector, input.format=delta-spark uses them all."], snapshot

    names = [column for column, _ in leaves(pa.schema(table.schema().to_arrow()))]
    columns = choose_columns(name, names, request, first_rows(files[0]))
    base = location if partition_keys else None
    reader = ParquetFiles(files, base, columns, spark_schema=table.schema().to_json())
    return reader, [f"{note}.", *columns.notes], snapshot


def _hiding_features(table: DeltaTable) -> set[str]:
    features = set(table.protocol().reader_features or ()) - _HARMLESS_FEATURES - {"columnMapping"}
    # Writers declare this one whether or not a column uses it.
    if '"variant"' not in table.schema().to_json():
        features -= {"variantType", "variantType-preview"}
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        features.add("columnMapping")
    return features


def _refusal(name: str, feature: str) -> InputError:
    return InputError(
        f"{name}: this Delta table uses {feature}, so its files alone would give wrong rows. "
        "With Delta's Spark connector installed, read it as table:NAME or with input.format=delta-spark."
    )
