"""Parquet files, checked from their footers before Spark reads them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.detection.columns import Columns, choose_columns
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS, Sample
from gicf_jobs.sources.listing import File, common_folder, spread
from gicf_jobs.sources.rows.rejections import NoReviewsError
from gicf_jobs.sources.settings import Request

CHECKED_FOOTERS = 2_000
FOOTER_THREADS = 16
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
    alike: Sequence["ParquetFiles"] = ()
    """Where the files differ in a column's type, the groups that Spark can read together."""


def is_parquet(file: File) -> bool:
    with file.location.open() as stream:
        return bool(stream.read(4) == b"PAR1")


def open_parquet(name: str, files: Sequence[File], request: Request) -> tuple[ParquetFiles, list[str]]:
    for file in files:
        if file.location.name.startswith(("_", ".")):
            raise InputError(f"{file}: Spark skips Parquet files whose name starts with _ or a dot. Rename it.")
    footers = _footers(spread(files, CHECKED_FOOTERS))
    if len(footers) == len(files) and not any(footer.num_rows for footer in footers.values()):
        raise NoReviewsError(name, "It has no rows.")
    types = {file: _types(footer) for file, footer in footers.items()}
    base, partition_keys = _partitioning(files)
    names = list(dict.fromkeys([*(column for each in types.values() for column in each), *partition_keys]))
    fullest = max(footers, key=lambda file: min(footers[file].num_rows, SAMPLED_ROWS))
    columns = choose_columns(name, names, request, first_rows(fullest.location))
    for file, found in types.items():
        if missing := [text for text in columns.texts if text not in found and text not in partition_keys]:
            raise InputError(f"{file}: no column named '{missing[0]}', where the other files have one.")

    def described(group: Mapping[File, pq.FileMetaData]) -> ParquetFiles:
        kinds = [types.get(file) or _types(footer) for file, footer in group.items()]
        return ParquetFiles(
            [file.location for file in group],
            base,
            columns,
            spark_schema=_plain_schema(list(group.values()), columns.used, partition_keys),
            row_groups=sum(footer.num_row_groups for footer in footers.values()) * len(files) // len(footers),
            merge_schemas=len({tuple(each) for each in kinds}) > 1,
            nanosecond_columns=frozenset(column for each in kinds for column in each if _is_nanoseconds(each[column])),
        )

    reader = replace(described(footers), files=[file.location for file in files])
    by_column = {column: [each[column] for each in types.values() if column in each] for column in columns.used}
    if mixed := {
        column: kinds[0]
        for column, kinds in by_column.items()
        if len(set(kinds)) > 1 and any(map(pa.types.is_temporal, kinds))
    }:
        groups: dict[tuple[pa.DataType, ...], dict[File, pq.FileMetaData]] = {}
        for file, footer in _footers(files).items():
            groups.setdefault(tuple(map(_types(footer).get, mixed, mixed.values())), {})[file] = footer
        reader = replace(reader, alike=[described(group) for group in groups.values()])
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


def first_rows(location: Location) -> Sample:
    with location.open() as stream:
        table = pa.Table.from_batches(
            islice((file := pq.ParquetFile(stream)).iter_batches(SAMPLED_ROWS), 1), file.schema_arrow
        )
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    sample = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        with suppress(pa.ArrowException):  # Lists, maps and bytes that are not text.
            sample[name] = column.cast(pa.string()).to_pylist()
    return sample


def _types(footer: pq.FileMetaData) -> dict[str, pa.DataType]:
    return dict(leaves(footer.schema.to_arrow_schema()))


def _footers(files: Sequence[File]) -> dict[File, pq.FileMetaData]:
    with ThreadPoolExecutor(FOOTER_THREADS) as threads:
        return dict(zip(files, threads.map(_footer, files), strict=True))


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
