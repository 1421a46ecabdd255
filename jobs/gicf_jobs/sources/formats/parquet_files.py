"""Parquet files, checked from their footers before Spark reads them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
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
"""Of more files than this, an even sample is checked. A round number; not tuned."""
FOOTER_THREADS = 16
"""Reading a footer mostly waits for the storage. A round number; not tuned."""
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
"""Spark's name for each ordinary pair of Parquet's physical and logical type."""


@dataclass(frozen=True)
class ParquetFiles:
    """Parquet files, and what Spark must be told to read them rightly."""

    files: Sequence[Location]
    partitioned_under: Location | None
    """The folder whose `key=value` subfolders are columns."""
    columns: Columns
    partition_keys: Sequence[str] = ()
    merge_schemas: bool = False
    nanosecond_columns: frozenset[str] = frozenset()
    """Timestamps that Spark hands over as integers."""
    spark_schema: str | None = None
    """As JSON, where it is known without the Spark job that infers it."""
    row_groups: int = 0
    """About how many pieces Spark can read side by side."""
    alike: Sequence["ParquetFiles"] = ()
    """Where the files differ in a column's type, the groups that Spark can read together."""
    may_overlap: bool = False
    """Whether two of the files may hold the same review without an id."""
    compared_columns: Sequence[str] = ()
    """If so, the columns that play no role and are read only to compare whole rows."""


@dataclass(frozen=True)
class _Footer:
    """What one file's footer says."""

    file: File
    metadata: pq.FileMetaData
    types: dict[str, pa.DataType]
    """By the dotted name of each column."""


def is_parquet(file: File) -> bool:
    """Whether the file starts as Parquet does."""
    with file.location.open() as stream:
        return bool(stream.read(4) == b"PAR1")


def open_parquet(name: str, files: Sequence[File], request: Request) -> tuple[ParquetFiles, list[str]]:
    """Check the files against each other and choose their columns. Return their reader, and notes for the user."""
    for file in files:
        if file.location.name.startswith(("_", ".")):
            raise InputError(f"{file}: Spark skips Parquet files whose name starts with _ or a dot. Rename it.")
    footers = _read_footers(spread(files, CHECKED_FOOTERS))
    if len(footers) == len(files) and not any(footer.metadata.num_rows for footer in footers):
        raise NoReviewsError(name, "It has no rows.")

    base, partition_keys = _partitioning(files)
    columns = _choose_columns(name, footers, partition_keys, request)
    may_overlap = len(files) > 1 and columns.tells_repeats_by_time
    checked_row_groups = sum(footer.metadata.num_row_groups for footer in footers)
    reader = ParquetFiles(
        [file.location for file in files],
        base,
        columns,
        partition_keys,
        row_groups=checked_row_groups * len(files) // len(footers),
        may_overlap=may_overlap,
        compared_columns=_comparable_columns(footers, partition_keys, columns) if may_overlap else (),
    )
    reader = replace(_with_types(reader, footers), alike=_split_by_time_types(reader, files, footers))
    count = f"{len(files):,} files; " if len(files) > 1 else ""
    return reader, [f"Reading {name}: {count}Parquet.", *columns.notes]


def leaves(fields: Sequence[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """Yield the name and type of each column. Those within a struct get dotted names."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from leaves(list(field.type), f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def first_rows(location: Location) -> Sample:
    """Read the first values of each of a file's columns, as text."""
    with location.open() as stream:
        file = pq.ParquetFile(stream)
        first_batch = islice(file.iter_batches(SAMPLED_ROWS), 1)  # None at all if the file is empty.
        table = pa.Table.from_batches(first_batch, file.schema_arrow)
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    sample = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        with suppress(pa.ArrowException):  # Lists, maps and bytes that are not text.
            sample[name] = column.cast(pa.string()).to_pylist()
    return sample


def _read_footers(files: Sequence[File]) -> list[_Footer]:
    with ThreadPoolExecutor(FOOTER_THREADS) as threads:
        return list(threads.map(_read_footer, files))


def _read_footer(file: File) -> _Footer:
    try:
        with file.location.open() as stream:
            metadata = pq.read_metadata(stream)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file}: not a complete Parquet file ({error}).") from None
    return _Footer(file, metadata, dict(leaves(metadata.schema.to_arrow_schema())))


def _types_by_column(footers: Sequence[_Footer]) -> dict[str, list[pa.DataType]]:
    """Return every column of any of the files, with its type in each file that has it."""
    types: dict[str, list[pa.DataType]] = {}
    for footer in footers:
        for column, kind in footer.types.items():
            types.setdefault(column, []).append(kind)
    return types


def _choose_columns(name: str, footers: Sequence[_Footer], partition_keys: Sequence[str], request: Request) -> Columns:
    """Choose the columns from the first file that fills a sample, and check that every file has the text."""
    names = list(dict.fromkeys([*_types_by_column(footers), *partition_keys]))
    fullest = max(footers, key=lambda footer: min(footer.metadata.num_rows, SAMPLED_ROWS))
    columns = choose_columns(name, names, request, first_rows(fullest.file.location))
    for footer in footers:
        for text in columns.texts:
            if text not in footer.types and text not in partition_keys:
                raise InputError(f"{footer.file}: no column named '{text}', where the other files have one.")
    return columns


def _comparable_columns(footers: Sequence[_Footer], partition_keys: Sequence[str], columns: Columns) -> list[str]:
    """List the columns that play no role, and that hold single values of one ordinary type in every file."""
    comparable = list(partition_keys)
    for column, kinds in _types_by_column(footers).items():
        kind = kinds[0]
        is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind)
        is_number = pa.types.is_signed_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
        is_time = pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not _is_nanoseconds(kind))
        if len(set(kinds)) == 1 and (is_text or is_number or is_time):
            comparable.append(column)
    return [column for column in dict.fromkeys(comparable) if column not in columns.used]


def _with_types(reader: ParquetFiles, footers: Sequence[_Footer]) -> ParquetFiles:
    """Complete a reader with what these footers show of the columns' types."""
    types = _types_by_column(footers)
    read_columns = [*reader.columns.used, *reader.compared_columns]
    return replace(
        reader,
        spark_schema=_plain_schema(footers, read_columns, reader.partition_keys),
        merge_schemas=len({tuple(footer.types) for footer in footers}) > 1,
        nanosecond_columns=frozenset(column for column in types if any(map(_is_nanoseconds, types[column]))),
    )


def _split_by_time_types(reader: ParquetFiles, files: Sequence[File], checked: Sequence[_Footer]) -> list[ParquetFiles]:
    """Where files store a used date in different types, return a reader for each combination; otherwise none."""
    first_types: dict[str, pa.DataType] = {}
    for column, kinds in _types_by_column(checked).items():
        if column in reader.columns.used and len(set(kinds)) > 1 and any(map(pa.types.is_temporal, kinds)):
            first_types[column] = kinds[0]
    if not first_types:
        return []

    groups: dict[tuple[pa.DataType, ...], list[_Footer]] = {}
    for footer in _read_footers(files):
        # A file that lacks the column goes with those that have it in its first type.
        combination = tuple(footer.types.get(column, kind) for column, kind in first_types.items())
        groups.setdefault(combination, []).append(footer)
    readers = []
    for footers in groups.values():
        locations = [footer.file.location for footer in footers]
        readers.append(_with_types(replace(reader, files=locations), footers))
    return readers


def _is_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def _plain_schema(footers: Sequence[_Footer], wanted: Sequence[str], partition_keys: Sequence[str]) -> str | None:
    """Return Spark's schema for the wanted columns as JSON, if they are flat and of one ordinary type in every file."""
    found: dict[str, set[str | None]] = {name: set() for name in wanted if name not in partition_keys}
    for column in chain.from_iterable(footer.metadata.schema for footer in footers):
        if column.path in found:
            is_flat = column.path == column.name
            found[column.path].add(_spark_type(column) if is_flat else None)
    if any(len(kinds) != 1 or None in kinds for kinds in found.values()):
        return None
    types = {name: kinds.pop() for name, kinds in found.items()}
    return _schema_json(types | dict.fromkeys(partition_keys, "string"))


def _schema_json(types: Mapping[str, str | None]) -> str:
    """Write columns, given as Spark's type by name, as the JSON of a Spark schema."""
    fields: list[object] = [
        {"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in types.items()
    ]
    return json.dumps({"type": "struct", "fields": fields})


def _spark_type(column: pq.ColumnSchema) -> str | None:
    """Return Spark's name for the column's type; None for a list, or a type that is not ordinary."""
    if column.max_repetition_level:
        return None
    logical = json.loads(column.logical_type.to_json())
    if logical["Type"] == "Timestamp" and logical["timeUnit"] != "nanoseconds":
        return "timestamp" if logical["isAdjustedToUTC"] else "timestamp_ntz"
    return _SPARK_TYPES.get((column.physical_type, logical["Type"]))


def _partitioning(files: Sequence[File]) -> tuple[Location | None, list[str]]:
    """If all the files lie in `key=value` folders with the same keys, return the folder above those, and the keys."""
    base = common_folder(files)
    while "=" in base.name:
        base = base.parent
    layouts = {_folder_keys(file, base) for file in files}
    if len(layouts) > 1:
        return None, []
    keys = layouts.pop()
    if not keys or "" in keys:
        return None, []
    return base, [unquote(key) for key in keys]


def _folder_keys(file: File, base: Location) -> tuple[str, ...]:
    """Return the key of each folder between the base and the file; an empty one where it is not `key=value`."""
    folders = file.location.path[len(base.path) :].split("/")[1:-1]
    return tuple(folder.partition("=")[0] if "=" in folder else "" for folder in folders)
