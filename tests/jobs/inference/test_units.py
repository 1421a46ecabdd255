import json
import shutil

import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_core.units import COLUMNS
from gicf_jobs import score_dataframe
from gicf_jobs.config import load_settings

TEXTS = [
    "The screen is great but the battery is awful. Please add a lid.",
    "The room is poor. The bag is lovely.",
    "...",
]


def approximately(rows):
    return [pytest.approx(row, abs=1e-5) for row in rows]


@pytest.mark.parametrize("unit", ["clause", "review"])
def test_every_path_gives_the_models_rows_whatever_the_rating_or_partition(gicf, spark, opinion_model, tmp_path, unit):
    expected = SentimentModel.load(opinion_model).score_reviews(TEXTS, unit).drop_columns("review_index").to_pylist()
    rows = [
        {"review_id": f"{stars}-{n}", "rating": stars, "text": text, "kind": "mine"}
        for stars in (1, 5)
        for n, text in enumerate(TEXTS)
    ]
    (source := tmp_path / "in.json").write_text(json.dumps(rows))
    options = ["--model", opinion_model, "--unit", unit]
    summary = gicf("score", *options, "--input", source, "--output", tmp_path / "out", "--keep", "kind")
    assert (summary["reviews_scored"], summary["sentences"]) == (4, 8)
    table = pq.read_table(tmp_path / "out").sort_by("review_id")
    assert table.select([*COLUMNS[unit]]).to_pylist() == approximately(expected * 2)
    assert table.column_names[-1] == ("source_kind" if unit == "clause" else "kind")

    frame = spark.createDataFrame([(text,) for text in TEXTS], "text string").coalesce(1)
    assert [row.asDict() for row in score_dataframe(frame, opinion_model, unit=unit).collect()] == approximately(
        expected
    )
    explained = gicf("explain", *options, TEXTS[0])
    assert explained.get("clauses", [explained])[0] == pytest.approx(expected[0], abs=1e-5)


def test_a_stored_table_keeps_its_unit_and_columns(gicf, opinion_model, tmp_path):
    table = shutil.copytree(opinion_model.parent / "table", tmp_path / "table")
    rows = [
        {"key": str(n), "text": text, "changed": "2025-01-02"}
        for n, text in enumerate(["Poor but lovely sound.", TEXTS[1]])
    ]
    (source := tmp_path / "in.json").write_text(json.dumps(rows))
    command = ["rescore", "--model", opinion_model, "--input", source, "--output", table, "--mode", "arrivals"]
    with pytest.raises(InputError, match="has a row for each clause"):
        gicf(*command, "--unit", "review")
    result = gicf(*command)
    assert (result["reviews_edited"], result["reviews_reused"], result["table_sentences"]) == (1, 1, 4)


def test_a_mixed_corpus_changes_only_an_encoder_that_was_not_named():
    default, mixed = load_settings().encoder, {"en": 0.8, "es": 0.2}
    assert "multilingual" in default.for_languages(mixed).name
    assert default.for_languages({"en": 0.97, "es": 0.03}) == default
    assert load_settings(None, [f"encoder.name={default.name}"]).encoder.for_languages(mixed).name == default.name


def test_a_language_that_the_model_cannot_read_is_named(gicf, opinion_model, capsys):
    for text, warned in (
        ("The battery lasts for ages and charges quickly.", False),
        ("La batería dura muy poco y se calienta.", True),
    ):
        gicf("explain", "--model", opinion_model, text)
        assert ("other languages (es 100%)" in capsys.readouterr().err) == warned
