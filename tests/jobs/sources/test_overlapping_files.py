"""Exports without ids that share rows."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source

HEADER = ("author", "date", "rating", "text")
SHARED = [("Ann", f"2024-03-05 10:{minute:02}:00", "5", "Good") for minute in range(10)]
TWICE_IN_EACH = ("Bo", "2024-03-05 11:11:11", "5", "Good")
UNTIMED = ("Cy", "2024-03-06", "5", "Good")
FIRST = [*SHARED, TWICE_IN_EACH, TWICE_IN_EACH, UNTIMED, ("Di", "2024-03-07 09:30:00", "5", "Good")]
SECOND = [*SHARED, TWICE_IN_EACH, TWICE_IN_EACH, UNTIMED, ("Ed", "2024-03-07 09:30:00", "5", "Good")]


def write(path, rows, header=HEADER):
    if path.suffix == ".csv":
        path.write_text("\n".join(",".join(row) for row in [header, *rows]))
    else:
        pq.write_table(pa.Table.from_pylist([dict(zip(header, row, strict=True)) for row in rows]), path)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_rows_that_agree_in_every_column_and_the_time_of_day_are_one_review(kind, reviews_of, tmp_path):
    write(tmp_path / f"a.{kind}", FIRST)
    write(tmp_path / f"b.{kind}", SECOND)

    reviews = reviews_of(tmp_path)

    assert (reviews.rows, reviews.rejected) == (28, {"duplicate": 12})
    files = [row.source.rpartition("/")[2].partition(".")[0] for row in reviews.accepted.collect()]
    assert (files.count("a"), files.count("b")) == (14, 2)


def test_the_time_of_day_may_have_a_column_of_its_own(reviews_of, tmp_path):
    rows = [("2024-03-05", "10:15", "Good"), ("2024-03-05", "10:16", "Good")]
    write(tmp_path / "a.csv", rows, ("date", "time", "text"))
    write(tmp_path / "b.csv", rows[1:], ("date", "time", "text"))
    assert reviews_of(tmp_path).rejected == {"duplicate": 1}


@pytest.mark.parametrize(
    ("column", "cells", "is_time"),
    [
        ("sent", ["2024-03-05 10:15", "2024-03-05 11:20", "2024-03-05 12:01"], True),
        ("sent", ["2024-03-05 10:15", "", "2024-03-05 12:01"], False),
        ("sent", ["2024-03-05 00:00", "2024-03-06 00:00", "2024-03-07 00:00"], False),
        ("call length", ["3:15", "4:20", "2:01"], False),
    ],
)
def test_only_every_reviews_own_time_of_day_counts(column, cells, is_time, tmp_path):
    write(tmp_path / "a.csv", [("2024-03-05", cell, "Good") for cell in cells], ("date", column, "text"))
    assert open_source(str(tmp_path), InputSettings()).reader.columns.has_time_column == is_time


def test_midnight_in_another_zone_is_no_time_of_day(reviews_of, tmp_path):
    rows = [(f"2024-03-{day:02}T00:00:00+01:00", "Good") for day in range(1, 21)]
    for name in ("a.csv", "b.csv"):
        write(tmp_path / name, rows, ("date", "text"))
    assert reviews_of(tmp_path).rejected == {}


def test_a_page_scraped_twice_is_within_the_limit_on_bad_rows(reviews_of, tmp_path):
    rows = [(f"r{number}", "Good") for number in range(10)]
    write(tmp_path / "a.csv", rows * 2, ("review_id", "text"))
    assert reviews_of(tmp_path, max_rejected_share=0).rejected == {"duplicate": 10}
