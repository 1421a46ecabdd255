"""The current snapshot of a Delta table, as the Parquet files that its log lists."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.columns import choose_columns
from gicf_jobs.sources.parquet_files import ParquetFiles, first_rows, leaves
from gicf_jobs.sources.rejections import NoReviewsError
from gicf_jobs.sources.settings import Request

if TYPE_CHECKING:
    from deltalake import DeltaTable

# Reader features under which the files still hold exactly the table's rows and column names.
_HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}


def is_delta(location: Location) -> bool:
    return location.is_folder() and (location / "_delta_log").is_folder()


def open_delta(name: str, location: Location, request: Request) -> tuple[ParquetFiles, list[str], str]:
    """Also returns the snapshot's identity."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(str(location))
        _check_features(name, table)
        paths = pa.table(table.get_add_actions())["path"].to_pylist()
    except DeltaError as error:
        raise InputError(f"{name}: cannot be read as a Delta table ({error}).") from None
    if not paths:
        raise NoReviewsError(name, "The table is empty.")
    files = [Location.parse(path) if "://" in path else location / path for path in sorted(map(unquote, paths))]
    partition_keys = table.metadata().partition_columns
    if not all(f"/{key}=" in unquote(file.path) for file in files for key in partition_keys):
        raise _refusal(name, "partition values that are not in its folder names")

    names = [column for column, _ in leaves(pa.schema(table.schema().to_arrow()))]
    columns = choose_columns(name, names, request, first_rows(files[0]))
    base = location if partition_keys else None
    reader = ParquetFiles(files, base, columns, spark_schema=table.schema().to_json())
    notes = [f"Reading {name}: Delta table, version {table.version()}.", *columns.notes]
    return reader, notes, f"{table.metadata().id}@{table.version()}"


def _check_features(name: str, table: DeltaTable) -> None:
    features = set(table.protocol().reader_features or ()) - _HARMLESS_FEATURES - {"columnMapping"}
    # Writers declare this one whether or not a column uses it.
    if '"variant"' not in table.schema().to_json():
        features -= {"variantType", "variantType-preview"}
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        features.add("columnMapping")
    if features:
        raise _refusal(name, ", ".join(sorted(features)))


def _refusal(name: str, feature: str) -> InputError:
    return InputError(
        f"{name}: this Delta table uses {feature}, so its files alone would give wrong rows. "
        "With Delta's Spark connector installed, read it as table:NAME or with input.format=delta-spark."
    )
