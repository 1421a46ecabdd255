"""Taking reviews out of Parquet files in place. Each file keeps its name, and is replaced in one step."""

from collections.abc import Callable, Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import COLUMNS_WITH_STATISTICS, DataFile
from gicf_jobs.sources.rows.rejections import BAD_ENCODING, MALFORMED
from gicf_jobs.stores.parquet_files import COPIED_TASK_BYTES, Batches, ids_in_file, map_files, whole_files, whole_ids

DAMAGED = (MALFORMED, BAD_ENCODING)
"""A row that is rejected for one of these reasons may hold the text of another review than its id names."""


def erase_from_files(spark: SparkSession, files: Iterable[Location], ids: Collection[str], dry: bool = False) -> int:
    """Remove the reviews' rows from Parquet files that have a `review_id` column, and return how many there were.

    The executors do the work. A `dry` call only counts.
    """
    readable = whole_files(files)
    if not readable:
        return 0
    wanted = pa.array(list(ids), pa.string())

    def erase(files_of_task: Iterable[DataFile]) -> Batches:
        for file in files_of_task:
            yield pa.record_batch({"erased": [_erase_from_file(file.location, wanted, dry)]})

    counts = map_files(spark, readable, COPIED_TASK_BYTES, erase, "erased long").collect()
    return sum(row["erased"] for row in counts)


def _erase_from_file(file: Location, ids: pa.Array, dry: bool) -> int:
    """Remove the reviews' rows from one file, and count them. A file that has none is not written again."""
    present = ids_in_file(file, ids)
    if not len(present):
        return 0
    erased = pc.sum(_is_among(_read_columns(file, ["review_id"]), present)).as_py()
    if not dry:
        _rewrite(file, lambda rows: rows.filter(pc.invert(_is_among(rows, present))))
    return int(erased)


def scrub_rejected(file: Location, ids: Collection[str], dry: bool = False) -> int:
    """Remove the reviews' rows from a file of rejected rows, and return how many there were.

    A row that is damaged or has no id could be one of these reviews, so it loses its text. A `dry` call only counts.
    """
    wanted = pa.array(list(ids), pa.string())

    def scrub(rows: pa.Table) -> pa.Table:
        others = rows.filter(pc.invert(_is_among(rows, wanted)))
        text = pc.if_else(_could_be_anyones(others), None, others["text"])
        return others.set_column(others.schema.get_field_index("text"), others.schema.field("text"), text)

    rows = _read_columns(file, ["review_id", "reason"])
    erased = pc.sum(_is_among(rows, wanted), min_count=0).as_py()
    if not dry and (erased or pc.any(_could_be_anyones(rows)).as_py()):
        _rewrite(file, scrub)
    return int(erased)


def _is_among(rows: pa.Table, ids: pa.Array) -> pa.ChunkedArray:
    return pc.is_in(whole_ids(rows["review_id"]), ids)


def _could_be_anyones(rejected: pa.Table) -> pa.ChunkedArray:
    return pc.or_(rejected["review_id"].is_null(), pc.is_in(rejected["reason"], pa.array(DAMAGED)))


def _read_columns(file: Location, names: list[str]) -> pa.Table:
    with file.open() as content:
        return pq.ParquetFile(content).read(names)


def _rewrite(file: Location, change: Callable[[pa.Table], pa.Table]) -> None:
    """Replace the file by one in which `change` has been applied to each row group.

    The footer's properties are copied, because Spark takes its types and its calendar from them.
    """
    # The whole file is read first: on an object store, the new one is written under the same name.
    old = pq.ParquetFile(pa.BufferReader(file.read_bytes()), coerce_int96_timestamp_unit="us")
    statistics = [name for name in old.schema_arrow.names if name in COLUMNS_WITH_STATISTICS]
    with (
        file.writing() as stream,
        pq.ParquetWriter(stream, old.schema_arrow, write_statistics=statistics, store_schema=False) as writer,
    ):
        for number in range(old.num_row_groups):
            writer.write_table(change(old.read_row_group(number)))
        writer.add_key_value_metadata(old.metadata.metadata or {})
    # Hadoop may have left a checksum of the old content, and would refuse to read the new.
    (file.parent / f".{file.name}.crc").delete()
