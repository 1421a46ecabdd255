"""Scales on which 1 is best, and short scales, as a whole read settles them."""

import json
import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from gicf_core.errors import InputError


@pytest.fixture
def rated(sample_reviews, tmp_path):
    """Writes the sample's reviews with each rating changed by a function."""
    reviews = [json.loads(line) for line in sample_reviews.read_text().splitlines()]

    def write(change, column="rating"):
        rows = [
            {"review_id": row["review_id"], "date": "13/01/2024", "text": row["text"], column: change(row["rating"])}
            for row in reviews
        ]
        rows[0]["date"] = "01/02/2024"
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        pq.write_table(pa.Table.from_pylist(rows), path)
        return path

    return write


def content(reviews):
    rows = reviews.frame.select("review_id", "review_hash", "rating").collect()
    return sorted(rows), reviews.digest, reviews.scale, sorted(reviews.ratings)


def test_a_reversed_scale_reads_as_the_original(rated, reviews_of):
    original = content(reviews_of(rated(float), need_rating=True))
    path = rated(lambda stars: 6.0 - stars, column="Note")

    turned = reviews_of(path, need_rating=True)

    assert content(turned) == original
    assert "turned round" in turned.notes[-1]
    assert content(reviews_of(path, rating_scale="5-1")) == original


def test_a_given_scale_that_the_text_clearly_contradicts_stops(rated, reviews_of):
    with pytest.raises(InputError, match=r"input\.rating_scale=5-1"):
        reviews_of(rated(lambda stars: 6 - stars), rating_scale="1-5")


def test_ratings_that_run_both_ways_stop_until_the_scale_is_given(rated, reviews_of):
    chance = random.Random(0)
    path = rated(lambda stars: chance.choice([stars, 6 - stars]))
    with pytest.raises(InputError, match=r"input\.rating_scale"):
        reviews_of(path)
    assert str(reviews_of(path, rating_scale="1-5").scale) == "1 to 5"


def test_many_ratings_of_1_to_4_are_a_scale_of_four(rated, reviews_of):
    assert str(reviews_of(rated({1: 1, 2: 2, 3: 2, 4: 3, 5: 4}.get), need_rating=True).scale) == "1 to 4"


@pytest.mark.slow
def test_real_reviews_turned_round_read_as_the_original(real_data, reviews_of, tmp_path):
    path = real_data / "apps" / "train.parquet"
    table = pq.read_table(path)
    turned = table.drop_columns("rating").append_column("rating", pc.subtract(6, table["rating"]))
    pq.write_table(turned, tmp_path / "turned.parquet")
    assert content(reviews_of(tmp_path / "turned.parquet")) == content(reviews_of(path))


@pytest.mark.slow
@pytest.mark.parametrize(("corpus", "scale"), [("imdb", "1-10"), ("amazon", "1-5"), ("yelp", "1-5")])
def test_real_reviews_keep_their_direction(real_data, reviews_of, corpus, scale):
    assert reviews_of(real_data / corpus / "train.parquet").conventions.rating_scale == scale
