"""Cells that hold a whole record. The reviews here are model-written."""

import csv
import datetime
import io
import json
from zoneinfo import ZoneInfo

import pytest
from dateutil.tz import tzoffset
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.dates import parse_date
from gicf_jobs.sources.formats.packed_cells import unpack

ONE, OTHER = "The lid doesn't close well.", 'A "bright" lamp for the money.'


@pytest.fixture
def table(save):
    def write(cells):
        out = io.StringIO()
        csv.writer(out).writerows([["id", "data"], *((f"r{place}", cell) for place, cell in enumerate(cells))])
        return save("a.csv", out.getvalue())

    return write


@pytest.mark.parametrize("write", [repr, lambda record: json.dumps(record, default=str)], ids=["python", "json"])
def test_the_fields_of_a_cell_are_columns(table, rows_of, write):
    common = {"at": datetime.datetime(2024, 3, 5, 10, 30), "shop": {"town": "Leeds"}, "price": float("nan")}
    path = table([write({"content": text, "stars": stars, **common}) for text, stars in [(ONE, 1), (OTHER, 5)]])
    assert [(row.text, row.rating.value, row.date, *row.kept) for row in rows_of(path, keep="data.shop.town")] == [
        (ONE, 1, parse_date("2024-03-05 10:30"), "Leeds"),
        (OTHER, 5, parse_date("2024-03-05 10:30"), "Leeds"),
    ]


def test_a_broken_record_costs_only_its_row(table, texts_of):
    cells = [repr({"text": ONE}), repr({"text": OTHER})[:20], "", "{'text': " + "[" * 500, repr({"text": OTHER})]
    assert texts_of(table(cells)) == [ONE, "malformed", "", "malformed", OTHER]


def test_a_cell_is_never_run(tmp_path):
    cell = f"{{'text': open({str(tmp_path / 'made')!r}, 'w')}}"
    assert unpack({"data": cell}, {"data.text": "data"})["data.text"] is None
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("reviews", [[ONE, OTHER], [{"text": ONE}], [("Rated 1", ONE), ("Rated 5", OTHER)]])
def test_a_list_of_reviews_in_a_cell_is_refused(table, texts_of, reviews):
    with pytest.raises(InputError, match="'data' hold whole records or lists"):
        texts_of(table([repr(reviews)]))


@settings(max_examples=60, derandomize=True)
@given(st.text() | st.integers() | st.booleans() | st.none() | st.lists(st.text()), st.sampled_from([repr, json.dumps]))
def test_any_value_comes_back(value, write):
    assert unpack({"data": write({"a": {"b": value}})}, {"data.a.b": "data"})["data.a.b"] == value


@pytest.mark.parametrize(
    "zone", [datetime.UTC, datetime.timezone(datetime.timedelta(hours=-5)), ZoneInfo("Asia/Tokyo"), tzoffset(None, -60)]
)
def test_a_printed_time_keeps_its_zone(zone):
    moment = datetime.datetime(2024, 3, 5, 22, 30, tzinfo=zone)
    assert unpack({"data": repr({"at": moment})}, {"data.at": "data"})["data.at"] == moment.isoformat()
