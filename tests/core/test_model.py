import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core import SentimentModel
from gicf_core.errors import InputError


@pytest.fixture(scope="module")
def model(paper_model):
    return SentimentModel.load(paper_model)


def test_a_stored_model_keeps_its_scores(format1_model):
    model = SentimentModel.load(format1_model)
    expected = json.loads((format1_model.parent / "scores.json").read_text())
    assert model.model_id == expected["model_id"]
    assert model.score_sentences(expected["sentences"]) == pytest.approx(expected["scores"], abs=1e-5)


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_stored_transformer_keeps_its_scores(format1_model, precision):
    stored = json.loads((format1_model.parent / "transformer-scores.json").read_text())
    model = SentimentModel.load(format1_model.parent / "transformer", precision=precision)
    assert model.model_id == stored[precision]["model_id"]
    tolerance = 2e-3 if precision == "int8" else 1e-5  # Another CPU may round an activation the other way.
    assert model.score_sentences(stored["sentences"]) == pytest.approx(stored[precision]["scores"], abs=tolerance)


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table, dict])
def test_a_table_gives_its_text_column_or_is_refused(model, table):
    texts = ["Bright. Too loud.", "Fine."]
    for columns in ({"id": ["a", "b"], "Text": texts}, {"opinion": texts}):
        assert model.score_reviews(table(columns)) == model.score_reviews(texts)
        assert model.score_sentences(table(columns)).tolist() == model.score_sentences(texts).tolist()
    for columns in ({"id": ["a", "b"], "opinion": texts}, {"text": texts, "body": texts}):
        with pytest.raises(TypeError, match="which of the columns"):
            model.score_reviews(table(columns))


def test_a_manifest_without_any_one_key_is_refused_by_name(model):
    needed = ["files", "neutral_band", "precision", "preset", "profile", "rating_scale", "splitter"]
    for key in [*needed, "splitter.titles", "profile.common_words"]:
        manifest, (outer, _, inner) = json.loads(model.files["model.json"]), key.partition(".")
        del (manifest[outer] if inner else manifest)[inner or outer]
        with pytest.raises(InputError, match=f"'{key}' is missing"):
            SentimentModel({**model.files, "model.json": json.dumps(manifest).encode()})


@settings(max_examples=40)
@given(sentences=st.lists(st.lists(st.sampled_from(["the", "great", "not", "!", "é"])).map(" ".join) | st.text()))
def test_a_sentence_scores_the_same_alone_and_in_any_batch(model, sentences):
    alone = [model.score_sentences([sentence])[0] for sentence in sentences]
    np.testing.assert_allclose(model.score_sentences(sentences), alone, atol=1e-6)


def test_reviews_become_rows(model):
    table = model.score_reviews(["😍 bright.<br>Too &amp;amp; loud.", None, " ... ", float("nan"), "Fine"]).to_pydict()
    assert list(table)[:5] == ["review_index", "sentence_index", "start_offset", "end_offset", "sentence"]
    assert list(table)[5:] == ["score", "label", "review_score", "model_id"]
    assert (table["review_index"], table["sentence_index"]) == ([0, 0, 4], [0, 1, 0])
    assert (table["start_offset"], table["end_offset"]) == ([0, 13, 0], [9, 32, 4])
    assert table["review_score"][0] == pytest.approx(np.mean(table["score"][:2]))
    assert table["score"] == pytest.approx(model.score_sentences(["😍 bright.", "Too &amp;amp; loud.", "Fine"]))
    assert model.score_reviews([]).schema == model.score_reviews(["Fine"]).schema


def test_one_string_is_not_taken_for_a_list(model):
    with pytest.raises(TypeError):
        model.score_sentences("Fine")


def test_a_model_can_be_sent_to_another_process(model):
    assert pickle.loads(pickle.dumps(model)).score_sentences(["Fine"]) == model.score_sentences(["Fine"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("encoder.safetensors", "cut", "encoder.safetensors is missing or damaged"),
        ("model.json", "{", "damaged"),
        ("model.json", '{"format_version": 99}', "Upgrade gicf"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(paper_model, tmp_path, name, content, message):
    copy = shutil.copytree(paper_model, tmp_path / "model")
    (copy / name).write_text(content)
    with pytest.raises(InputError, match=message):
        SentimentModel.load(copy)


def test_scoring_with_a_cnn_or_in_int8_imports_neither_spark_mlflow_nor_torch(paper_model, opinion_model):
    script = (
        "import sys; from gicf_core import GICF, SentimentModel;"
        "[SentimentModel.load(each).score_reviews(['Fine, etc. It works.'], 'review') for each in sys.argv[1:]];"
        "print({'pyspark', 'mlflow', 'torch', 'transformers', 'nltk', 'gicf_jobs'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, paper_model, opinion_model], text=True) == "set()\n"


def test_clauses_that_are_given_score_as_those_that_the_model_cuts(opinion_model):
    model = SentimentModel.load(opinion_model, precision="float32")
    rows = model.score_reviews(["It is great but it is loud. I love it.", "Although it is small, it works."], "clause")
    given = model.score_clauses(rows["clause"].combine_chunks(), sizes=np.array([3, 2]), counts=np.array([2, 1, 2]))
    assert given == pytest.approx(rows["score"].to_pylist(), abs=1e-6)


def test_a_folder_named_starter_is_opened_and_any_other_missing_name_is_refused(paper_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(paper_model, "starter")
    assert SentimentModel.load("starter").model_id == SentimentModel.load(paper_model).model_id
    with pytest.raises(InputError, match="not a model folder"):
        SentimentModel.load("finisher")


@pytest.mark.slow
def test_the_starter_opens_by_name():
    model = SentimentModel.load("starter")
    assert (model.score_sentences(["Lovely sound.", "The battery died within a week."]) > 0.5).tolist() == [True, False]


def test_half_an_emoji_costs_no_review_its_scores(paper_model):
    table = SentimentModel.load(paper_model).score_reviews(["Good \ud83d day. Bad.", None, "Fine."])
    assert table["end_offset"].to_pylist() == [11, 16, 5]
