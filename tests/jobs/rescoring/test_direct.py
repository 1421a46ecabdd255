from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql.types import StructType

from gicf_jobs.base.storage import Location
from gicf_jobs.rescoring.direct import copy_without, has_legacy_dates, stored_versions
from gicf_jobs.rescoring.files import read_files, whole_files, write_files

ODD = (
    "review_id string, at timestamp, day date, price decimal(7, 2), raw binary, tiny tinyint, tags array<string>, "
    "counts map<string, int>, __filename string, shop struct<name: string, since: timestamp>"
)


def test_a_copy_keeps_every_type_as_spark_wrote_it(spark, tmp_path):
    folder, moment = Location.parse(tmp_path), datetime(1500, 3, 1, 12, 0, 0, 7, UTC)
    values = (moment, date(1000, 1, 1), Decimal("12.50"), b"\xff", 3, ["a", None], {"b": 1}, "d", ("c", moment))
    frame = spark.createDataFrame([("a", *values), ("b", *values), ("c", *[None] * len(values))], ODD)
    files = write_files(frame, folder / "old")

    copies = copy_without(spark, files, frame.schema, pa.array(["b"]), folder / "new")

    rows = read_files(spark, copies, frame.schema).orderBy("review_id")
    assert (
        rows.selectExpr(as_text := "to_json(struct(*))").collect()
        == frame.where("review_id != 'b'").selectExpr(as_text).collect()
    )


def test_a_file_in_the_julian_calendar_is_known(spark, tmp_path):
    for mode in ("LEGACY", "CORRECTED"):
        (own := spark.newSession()).conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", mode)
        own.sql("select date'1000-01-01' as day").write.parquet(str(tmp_path / mode))
        assert any(map(has_legacy_dates, whole_files(Location.parse(tmp_path / mode).parquet_files()))) == (
            mode == "LEGACY"
        )


def test_files_of_another_writer_and_of_format_1_are_counted_and_copied(spark, tmp_path):
    folder, moment = Location.parse(tmp_path), datetime(2024, 5, 1, tzinfo=UTC)
    rows = pa.table({"review_id": ["7.0", "7.0", "8.0", "1.05"], "updated_at": [moment] * 4})
    pq.write_table(rows, tmp_path / "a.parquet", row_group_size=1, use_deprecated_int96_timestamps=True)
    pq.write_table(pa.table({"review_id": ["9"]}), tmp_path / "b.parquet")
    files, ids = whole_files(folder.parquet_files()), pa.array(["7", "9"])

    counted = stored_versions(spark, files, ids).groupBy("review_id", "file").sum("row_count").collect()
    assert sorted(map(tuple, counted)) == [("7.0", "a.parquet", 2), ("9", "b.parquet", 1)]

    schema = StructType().add("review_id", "string").add("updated_at", "timestamp")
    [copy] = copy_without(spark, files, schema, ids, folder / "new")
    assert pq.read_table(copy.location.path).to_pylist() == [
        {"review_id": each, "updated_at": moment} for each in ("8", "1.05")
    ]
