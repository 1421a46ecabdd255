import json
import shutil

import pytest

from gicf_core import SentimentModel
from gicf_core.fields import join
from gicf_core.neutral import NEGATIVE, POSITIVE
from gicf_jobs.config import Settings
from gicf_jobs.inference.evaluation import score_rated_reviews
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source


def rated(model, rows, path, details=False, **settings):
    path.write_text(json.dumps([{"review_id": str(number), **row} for number, row in enumerate(rows)]))
    source = open_source(str(path), InputSettings(**settings), need_rating=True)
    return score_rated_reviews(model, source, Settings(), details)


@pytest.fixture(scope="module")
def trained_out_of_ten(paper_model, tmp_path_factory):
    folder = shutil.copytree(paper_model, tmp_path_factory.mktemp("ten") / "model")
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {"rating_scale": [1, 10]}))
    return SentimentModel.load(folder)


def test_low_marks_out_of_ten_are_not_taken_for_stars(spark, trained_out_of_ten, tmp_path):
    rows = [{"rating": mark, "text": f"It is awful, a poor thing {mark}."} for mark in (1, 2, 3, 4, 5)]
    found = rated(trained_out_of_ten, rows, tmp_path / "unhappy.json")
    assert dict(zip(found.review_ids, found.classes, strict=True)) == dict.fromkeys("0123", NEGATIVE)


def test_reviews_are_measured_on_their_own_scale_by_the_scores_that_the_table_holds(
    spark, trained_out_of_ten, tmp_path
):
    rows = [
        {"rating": 5, "pros": "Excellent, I love it.", "cons": "Nothing"},
        {"rating": 1, "pros": "The box.", "cons": "It is awful. It broke."},
    ]
    model, fields = trained_out_of_ten, ["pros", "cons"]
    found = rated(model, rows, tmp_path / "stars.json", details=True, text_col=fields)
    order = [int(number) for number in found.review_ids]
    assert found.classes.tolist() == [[POSITIVE, NEGATIVE][number] for number in order]

    sentences = model.splitter.split_all([join([row[field] for field in fields]) for row in rows])
    table = model.score_split(sentences, unit="review", fields=fields).take(order)
    assert found.scores == pytest.approx(table["review_score"].to_pylist())
    assert found.verdicts == pytest.approx(table["verdict"].to_pylist())
    assert found.sentences[order.index(0)] == ["Excellent, I love it.", "Nothing"]
    assert found.vectors.shape == (2, model.head.size)
