"""Sources that change between runs or during one, and days on which nothing arrives."""

import os
import time

import pytest
from pyarrow import fs

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.rows.rejections import NoReviewsError
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source


def test_the_fingerprint_changes_with_a_file_that_kept_its_size_and_time(save):
    path = save("a.csv", "rating,text\n5,Good\n")
    before, times = open_source(str(path), InputSettings()).fingerprint, path.stat()
    time.sleep(0.02)  # The kernel's clock for files ticks every few milliseconds.

    path.write_text("rating,text\n1,Poor\n")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    assert open_source(str(path), InputSettings()).fingerprint != before


def test_a_row_appended_to_a_table_is_left_for_the_next_read(spark, reviews_of, tmp_path):
    spark.sql(f"create table growing using parquet location '{tmp_path}/t' as select 'a' as review_id, 'Good' as text")
    try:
        reviews = reviews_of("table:growing")
        spark.sql("insert into growing values ('b', 'Late')")
        assert [row.text for row in reviews.accepted.collect()] == ["Good"]
        assert reviews_of("table:growing").rows == 2
    finally:
        spark.sql("drop table growing")


@pytest.fixture
def bucket(save, tmp_path, monkeypatch):
    """s3://reviews, kept in a local folder. As in a real bucket, a folder with no files does not exist."""
    save("reviews/arrivals/2026-01-31/a.csv", "text\nGood\n")
    monkeypatch.setattr(Location, "open_filesystem", lambda self: (fs.LocalFileSystem(), f"{tmp_path}/{self.path}"))
    return "s3://reviews"


@pytest.mark.parametrize("day", ["2026-02-01/", "2026-02-01", "2026-02-01/*.csv", "y=2026/m=02/d=01/", "today/"])
def test_a_day_with_no_files_in_an_object_store_has_no_reviews(bucket, day):
    with pytest.raises(NoReviewsError):
        open_source(f"{bucket}/arrivals/{day}", InputSettings())


@pytest.mark.parametrize("path", ["arivals/2026-02-01/", "arivals", "arrivals/2026-01-31/b.csv"])
def test_a_mistyped_path_in_an_object_store_is_still_a_mistake(bucket, path):
    with pytest.raises(InputError, match="no such file or folder"):
        open_source(f"{bucket}/{path}", InputSettings())
