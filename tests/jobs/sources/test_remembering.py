"""What a request carries over from earlier runs: the scale, the order of dates and the erased reviews."""

import pytest

from gicf_jobs.sources.reviews import read_reviews
from gicf_jobs.sources.rows.erasure import id_hash
from gicf_jobs.sources.rows.generated_ids import content_key
from gicf_jobs.sources.settings import Conventions, InputSettings, Request
from gicf_jobs.sources.source import open_requested


@pytest.fixture
def open_with(save):
    def open_lines(*lines, settings=None, **request):
        path = save("a.csv", "\n".join(lines))
        return open_requested(str(path), Request(InputSettings(**settings or {}), **request))

    return open_lines


def test_one_days_rows_are_read_as_the_earlier_ones_were(spark, open_with):
    remembered = Conventions.from_json({"rating_scale": "10-1", "date_order": "month-first"})
    reviews = read_reviews(spark, open_with("date,rating,text", "01/02/2024,2,Fine", remembered=remembered))
    assert tuple(reviews.frame.selectExpr("rating", "string(date(review_date))").head()) == (9, "2024-01-02")
    assert Conventions.from_json(reviews.conventions.to_json()) == remembered


def test_an_erased_review_leaves_only_its_id_and_place(spark, open_with):
    lines = ["review_id,shop,rating,text", "a,Leeds,5,Secret", "a,Leeds,1,Also secret", "b,York,5,Good", "a,Secret"]
    source = open_with(*lines, settings={"keep": ["shop"]})
    without = source.without_erased([id_hash("a")])

    reviews = read_reviews(spark, without)

    assert reviews.rejected == {"erased": 2, "malformed": 1}
    rejected = reviews.frame.where("reject_reason is not null").select("review_id", "text", "shop", "rating")
    assert {tuple(row) for row in rejected.collect()} == {("a", None, None, None), (None, None, None, None)}
    assert without.fingerprint != source.fingerprint and without.stamps != source.stamps


def test_an_erased_review_without_an_id_stays_out_when_its_line_moves(spark, open_with):
    ids = dict(read_reviews(spark, open_with("text", "Good", "Secret")).frame.select("text", "review_id").collect())
    # Earlier releases logged the whole hash, and an id holds its start.
    assert content_key(ids["Secret"]) == id_hash("row\x1fSecret")[:16]
    erased = frozenset({id_hash("row\x1fSecret")})

    reviews = read_reviews(spark, open_with("text", "Secret", "New", erased=erased, settings={"max_rejected_share": 0}))

    assert (reviews.rejected, [row.text for row in reviews.accepted.collect()]) == ({"erased": 1}, ["New"])
