"""The inputs with known right answers that lie beside the public corpora."""

import json

import pytest

from gicf_core.errors import InputError
from gicf_core.fields import SEPARATOR
from gicf_jobs.sources.detection.dates import parse_date
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source

RATINGS = {"007": 5, "r2": 1, "r3": 4, "r4": 2, "r5": 5, "r6": 1}
REASONS = {"cut-line.jsonl": "malformed", "blank-text.csv": "blank_text", "repeated-row.csv": "duplicate"}
CAUSES = {
    "unclosed-quote.csv": "line 3",
    "no-text-column.csv": "no text column",
    "header-only.csv": "no reviews",
}


@pytest.mark.slow
def test_same_and_damaged(real_inputs, reviews_of):
    sentences = json.loads((real_inputs / "expected.json").read_text(encoding="utf-8"))
    expected = sorted((key, " ".join(parts), RATINGS[key]) for key, parts in sentences.items())
    for path in [*(real_inputs / "same").iterdir(), *(real_inputs / "damaged").iterdir()]:
        reviews = reviews_of(path, need_rating=True)
        accepted = [row for row in reviews.frame.collect() if row.reject_reason is None]
        assert sorted((r.review_id, " ".join(r.text.split()), r.rating) for r in accepted) == expected, path
        assert reviews.rejected == ({REASONS[path.name]: 1} if path.name in REASONS else {}), path
        assert (str(reviews.scale), reviews.warnings) == ("1 to 5", []), path


@pytest.mark.parametrize("name", CAUSES)
def test_refused(real_inputs, rows_of, name):
    with pytest.raises(InputError, match=f"{name}.*{CAUSES[name]}"):
        rows_of(real_inputs / "refused" / name)


def test_a_prose_column_named_overall_is_text_and_no_rating(real_inputs):
    columns = open_source(str(real_inputs / "exports" / "overall-is-prose.csv"), InputSettings()).reader.columns
    assert (columns.texts, columns.rating, columns.date) == (("Overall", "Pros", "Cons"), None, "Date")


def test_the_answers_inside_a_cell_are_the_text(real_inputs, rows_of):
    rows = rows_of(real_inputs / "exports" / "python-dict-in-a-cell.csv")
    assert [row.rating.value for row in rows] == [4.5, 1, 5, 2]
    assert rows[0].text == f"The boards are easy to share with clients.{SEPARATOR}Loading is slow in the afternoon."
    assert rows[0].date == parse_date("2023-03-14 15:00")


def test_french_short_months(real_inputs, rows_of):
    days = ["2025-01-14 09:15", "2024-12-03 18:40", "2024-07-22 11:02", "2024-02-09 20:31", "2024-05-05 08:00"]
    rows = rows_of(real_inputs / "exports" / "french-short-months.csv")
    assert [row.date for row in rows] == [parse_date(day) for day in days]
