from datetime import UTC, datetime

import pytest

from gicf_jobs.sources.detection.dates import DateReadings, parse_date, settle_order


def microseconds(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 10**6


@pytest.mark.parametrize(
    "written",
    ["2024-03-05", "2024/03/05", "2024.3.5", "20240305", "45356", "1709596800", "1709596800.0",
     "1709596800000", "1709596800000000000", "5 Mar 2024", "05-Mar-24", "March 5th, 2024",
     "Tuesday, March 5, 2024",
     "Reviewed in the United States on March 5, 2024", "2024-03-05T01:00:00+01:00", "2024-03-05 00:00:00 UTC",
     "Mon, 04 Mar 2024 19:00:00 EST", "Tue Mar 05 2024 02:00:00 GMT+0200 (Eastern European Time)"],
)  # fmt: skip
def test_ways_to_write_one_date(written):
    assert parse_date(written) == DateReadings(microseconds(2024, 3, 5), microseconds(2024, 3, 5))


def test_day_and_month_are_read_both_ways():
    assert parse_date("01/02/2024 3:04 PM") == (
        microseconds(2024, 2, 1, 15, 4),
        microseconds(2024, 1, 2, 15, 4),
    )
    assert parse_date("31.01.24") == (microseconds(2024, 1, 31), None)
    assert parse_date("09 13, 2009") == (None, microseconds(2009, 9, 13))


@pytest.mark.parametrize("written", ["3 déc. 2024 à 18:40", "3 décembre 2024 à 18h40", "3. Dezember 2024 um 18:40 Uhr"])
def test_a_date_in_another_language_keeps_its_time(written):
    assert set(parse_date(written)) == {microseconds(2024, 12, 3, 18, 40)}


def test_a_month_is_its_first_day():
    assert parse_date("Date of stay: January 2019").day_first == microseconds(2019, 1, 1)


@pytest.mark.parametrize(
    "written",
    [
        "yesterday",
        "2 weeks ago",
        "March 5",
        "12:30",
        "2019",
        "7",
        "31/31/2024",
        "2024-02-30",
        "0001-01-01",
        "1e99",
    ],
)
def test_nothing_is_made_up(written):
    assert parse_date(written) == DateReadings(None, None)


def test_order_needs_evidence_for_one_side_only():
    assert [settle_order(3, 0), settle_order(0, 1)] == ["day-first", "month-first"]
    assert settle_order(0, 0) is settle_order(3, 1) is None
