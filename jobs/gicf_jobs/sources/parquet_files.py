"""Parquet files, checked from their footers before Spark reads them."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.columns import Columns, choose_columns
from gicf_jobs.sources.listing import File, common_folder, spread
from gicf_jobs.sources.records import as_text
from gicf_jobs.sources.rejections import NoReviewsError
from gicf_jobs.sources.settings import Request

CHECKED_FOOTERS = 2_000
FOOTER_THREADS = 16
SAMPLED_IDS = 1_000
_SPARK_TYPES = {
    ("BYTE_ARRAY", "String"): "string",
    ("BOOLEAN", "None"): "boolean",
    ("INT32", "None"): "integer",
    ("INT32", "Date"): "date",
    ("INT64", "None"): "long",
    ("INT96", "None"): "timestamp",
    ("FLOAT", "None"): "float",
    ("DOUBLE", "None"): "double",
}


@dataclass(frozen=True)
class ParquetFiles:
    files: Sequence[Location]
    partitioned_under: Location | None
    """The folder whose `key=value` subfolders are columns."""
    columns: Columns
    merge_schemas: bool = False
    nanosecond_columns: frozenset[str] = frozenset()
    """Timestamps that Spark hands over as integers."""
    spark_schema: str | None = None
    """As JSON, where it is known without the Spark job that infers it."""
    row_groups: int = 0
    """About how many pieces Spark can read side by side."""


def is_parquet(file: File) -> bool:
    with file.location.open() as stream:
        return bool(stream.read(4) == b"PAR1")


def open_parquet(name: str, files: Sequence[File], request: Request) -> tuple[ParquetFiles, list[str]]:
    for file in files:
        if file.location.name.startswith(("_", ".")):
            raise InputError(f"{file}: Spark skips Parquet files whose name starts with _ or a dot. Rename it.")
    with ThreadPoolExecutor(FOOTER_THREADS) as threads:
        checked = spread(files, CHECKED_FOOTERS)
        footers = dict(zip(checked, threads.map(_footer, checked), strict=True))
    schemas = {file: footer.schema.to_arrow_schema() for file, footer in footers.items()}
    if len(footers) == len(files) and not any(footer.num_rows for footer in footers.values()):
        raise NoReviewsError(name, "It has no rows.")
    types = {file: dict(leaves(schema)) for file, schema in schemas.items()}
    base, partition_keys = _partitioning(files)
    names = list(dict.fromkeys([*(column for each in types.values() for column in each), *partition_keys]))
    columns = choose_columns(name, names, request, lambda column: first_values(files[0].location, column))
    for file, found in types.items():
        if columns.text not in found and columns.text not in partition_keys:
            raise InputError(f"{file}: no column named '{columns.text}', where the other files have one.")
    in_nanoseconds = frozenset(column for each in types.values() for column in each if _is_nanoseconds(each[column]))
    for file, found in types.items():
        used = in_nanoseconds.intersection(columns.used, found)
        if mixed := [column for column in used if not _is_nanoseconds(found[column])]:
            raise InputError(
                f"{file}: '{mixed[0]}' is {found[mixed[0]]}, where other files hold nanoseconds, and Spark cannot "
                "read both. Save the files with one type, or leave the column out, as with --date-col none."
            )

    reader = ParquetFiles(
        [file.location for file in files],
        base,
        columns,
        spark_schema=_plain_schema(list(footers.values()), columns.used, partition_keys),
        row_groups=sum(footer.num_row_groups for footer in footers.values()) * len(files) // len(footers),
        merge_schemas=len({tuple(each) for each in types.values()}) > 1,
        nanosecond_columns=in_nanoseconds,
    )
    count = f"{len(files):,} files; " if len(files) > 1 else ""
    return reader, [f"Reading {name}: {count}Parquet.", *columns.notes]


def _is_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def leaves(fields: Sequence[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """Nested fields get dotted names."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from leaves(list(field.type), f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def first_values(location: Location, column: str) -> list[str | None]:
    with location.open() as stream:
        batch = next(pq.ParquetFile(stream).iter_batches(SAMPLED_IDS, columns=[column]), None)
    if batch is None or column not in batch.schema.names:
        return []
    return [as_text(value) for value in batch[column].to_pylist()]


def _plain_schema(footers: Sequence[pq.FileMetaData], used: Sequence[str], keys: Sequence[str]) -> str | None:
    """Spark's schema for the used columns, if they are flat and of one ordinary type in every file."""
    types: dict[str, set[str | None]] = {name: set() for name in used if name not in keys}
    for column in (column for footer in footers for column in footer.schema):
        if column.path in types:
            types[column.path].add(_spark_type(column) if column.path == column.name else None)
    if any(len(found) != 1 or None in found for found in types.values()):
        return None
    chosen = {name: found.pop() for name, found in types.items()} | dict.fromkeys(keys, "string")
    common: dict[str, object] = {"nullable": True, "metadata": {}}
    fields = [{"name": name, "type": kind, **common} for name, kind in chosen.items()]
    return json.dumps({"type": "struct", "fields": fields})


def _spark_type(column: pq.ColumnSchema) -> str | None:
    logical = json.loads(column.logical_type.to_json())
    if column.max_repetition_level:
        return None
    if logical["Type"] == "Timestamp" and logical["timeUnit"] != "nanoseconds":
        return "timestamp" if logical["isAdjustedToUTC"] else "timestamp_ntz"
    return _SPARK_TYPES.get((column.physical_type, logical["Type"]))


def _footer(file: File) -> pq.FileMetaData:
    try:
        with file.location.open() as stream:
            return pq.read_metadata(stream)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file}: not a complete Parquet file ({error}).") from None


def _partitioning(files: Sequence[File]) -> tuple[Location | None, list[str]]:
    base = common_folder(files)
    while "=" in base.name:
        base = base.parent
    folders = {tuple(file.location.path[len(base.path) :].split("/")[1:-1]) for file in files}
    layouts = {tuple(part.partition("=")[0] if "=" in part else "" for part in each) for each in folders}
    keys = layouts.pop()
    if layouts or not keys or "" in keys:
        return None, []
    return base, [unquote(key) for key in keys]
