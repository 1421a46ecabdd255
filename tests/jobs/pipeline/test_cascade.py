import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_core.text.columns import as_column


@pytest.mark.slow
def test_the_transformer_reads_its_share_and_the_rest_is_guessed(gicf, sample_reviews, tmp_path):
    options = ["--input", sample_reviews, "--workdir", tmp_path / "work", "--no-score"]
    plain = gicf("run", *options)
    gicf("run", *options, "--set", "cascade.share=0.4")
    full, cascade = (SentimentModel.load(tmp_path / "work" / name) for name in ("full", "model"))
    assert plain["model_id"] == full.model_id != cascade.model_id

    gicf("score", "--model", tmp_path / "work" / "model", "--input", sample_reviews, "--output", tmp_path / "scores")
    reviews = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()]
    rows, exact = cascade.score_reviews(reviews), full.score_reviews(reviews)
    in_spark = pq.read_table(tmp_path / "scores").sort_by([("review_id", "ascending"), ("sentence_index", "ascending")])
    assert in_spark["score"].to_pylist() == pytest.approx(rows["score"].to_pylist(), abs=1e-4)
    assert np.mean(rows["label"].to_numpy() == exact["label"].to_numpy()) > 0.85
    texts = as_column(rows["sentence"].to_pylist())
    assert 0.25 < np.isclose(cascade.embed(texts), full.embed(texts), atol=1e-5).all(axis=1).mean() < 0.6

    again = gicf("train", *options[2:4], "--set", "cascade.share=0.8")
    assert again["metrics"]["validation.cascade_agreement"] > 0.93
    assert gicf("run", *options)["model_id"] == plain["model_id"]


def test_a_cascade_needs_a_transformer(gicf, sample_reviews, tmp_path):
    with pytest.raises(InputError, match="accurate alone"):
        gicf("run", "--preset", "fast", "--set", "cascade.share=0.4", "--input", sample_reviews, "--workdir", tmp_path)
