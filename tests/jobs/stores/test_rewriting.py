from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql.types import StructType

from gicf_jobs.base.storage import Location
from gicf_jobs.stores.parquet_files import read_files, whole_files, write_files
from gicf_jobs.stores.rewriting import copy_files, count_versions

ODD = (
    "review_id string, at timestamp, day date, price decimal(7, 2), raw binary, tiny tinyint, tags array<string>, "
    "counts map<string, int>, __filename string, shop struct<name: string, since: timestamp>"
)
AS_TEXT = "to_json(struct(*))"


def edits_of(spark, files, *edits):
    """The same edits, each an id, whether it is dropped and a new time, for every file."""
    rows = [(file.location.name, *edit) for file in files for edit in edits]
    return spark.createDataFrame(rows, "part string, review_id string, dropped boolean, updated_at timestamp")


def test_a_copy_keeps_every_type_as_spark_wrote_it(spark, tmp_path):
    folder, moment = Location.parse(tmp_path), datetime(1500, 3, 1, 12, 0, 0, 7, UTC)
    values = (moment, date(1000, 1, 1), Decimal("12.50"), b"\xff", 3, ["a", None], {"b": 1}, "d", ("c", moment))
    frame = spark.createDataFrame([("a", *values), ("b", *values), ("c", *[None] * len(values))], ODD)
    files = write_files(frame, folder / "old")

    edits = edits_of(spark, files, ("b", True, None))
    copies = copy_files(files, edits, frame.schema, folder / "new", keep_unlisted=True)

    rows = read_files(spark, copies, frame.schema).orderBy("review_id")
    assert rows.selectExpr(AS_TEXT).collect() == frame.where("review_id != 'b'").selectExpr(AS_TEXT).collect()


def test_a_copy_of_a_file_in_the_julian_calendar_keeps_its_dates(spark, tmp_path):
    folder, own = Location.parse(tmp_path), spark.newSession()
    for kind in ("datetime", "int96"):
        own.conf.set(f"spark.sql.parquet.{kind}RebaseModeInWrite", "LEGACY")
    frame = own.sql("select 'a' as review_id, date'1000-01-01' as day, timestamp'1000-01-01 12:00:00' as at")
    files = write_files(frame, folder / "old")

    edits = edits_of(spark, files, ("b", True, None))
    copies = copy_files(files, edits, frame.schema, folder / "new", keep_unlisted=True)

    assert read_files(spark, copies, frame.schema).selectExpr("string(day)", "string(at)").collect() == [
        ("1000-01-01", "1000-01-01 12:00:00")
    ]


def test_files_of_another_writer_and_of_format_1_are_counted_and_copied(spark, tmp_path):
    folder, moment, later = Location.parse(tmp_path), datetime(2024, 5, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
    rows = pa.table({"review_id": ["7.0", "7.0", "8.0", "1.05"], "updated_at": [moment] * 4})
    pq.write_table(rows, tmp_path / "a.parquet", row_group_size=1, use_deprecated_int96_timestamps=True)
    pq.write_table(pa.table({"review_id": ["9"]}), tmp_path / "b.parquet")
    files = whole_files(folder.parquet_files())

    counted = count_versions(spark, files, frozenset(["7", "9"])).groupBy("review_id", "part").sum("row_count")
    assert sorted(map(tuple, counted.collect())) == [("7.0", "a.parquet", 2), ("9", "b.parquet", 1)]

    schema = StructType().add("review_id", "string").add("updated_at", "timestamp")
    edits = edits_of(spark, files, ("7", True, None), ("9", True, None), ("8", False, later))
    [copy] = copy_files(files, edits, schema, folder / "new", keep_unlisted=True)
    assert pq.read_table(copy.location.path).to_pydict() == {"review_id": ["8", "1.05"], "updated_at": [later, moment]}
