"""The inputs with known right answers that lie beside the public corpora."""

import json

import pytest

from gicf_core.errors import InputError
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


def test_records_in_cells_are_not_scored_as_prose(real_inputs, rows_of):
    with pytest.raises(InputError, match="hold whole records"):
        rows_of(real_inputs / "exports" / "python-dict-in-a-cell.csv")
