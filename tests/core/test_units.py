"""Context, clauses, kinds and verdicts, on stored models."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_core.fields import SEPARATOR
from gicf_core.head import Head, Readings
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.objective import Batch
from gicf_core.requests import CUES, matches
from gicf_core.text.columns import as_column
from gicf_core.text.splitting import Splitter
from gicf_core.units import COLUMNS
from gicf_core.verdict import fit_attention, fit_words, word_logits

STORED = Path(__file__).parents[1] / "stored"
PIECES = [
    "The screen is great",
    "it is awful",
    " but ",
    ", and ",
    ". ",
    "\n",
    "Please add a lid",
    "Although ",
    "👎",
    " ",
]
IN_CONTEXT = Head(np.zeros(1), context=np.array([0.6, 0.15, -0.5, 0.3, 0.5]))


@pytest.fixture(scope="module")
def model(opinion_model):
    return SentimentModel.load(opinion_model, precision="float32")


@pytest.fixture(scope="module")
def turning_model():
    """It has an opinion layer, and cuts clauses where an opinion turns."""
    return SentimentModel.load(STORED / "format3" / "model")


def in_context(logits, turns=()):
    read = Readings(np.array(logits, dtype=float), *np.zeros((5, len(logits))))
    return IN_CONTEXT.scores_in_context(read, np.array([len(logits)]), np.isin(np.arange(len(logits)), turns))


@pytest.mark.parametrize(("others", "lowered"), [([2, 2], True), ([-2, -2], False), ([], False)])
def test_a_reservation_counts_only_amid_praise(others, lowered):
    logits, head = np.array([0.2, *others]), replace(IN_CONTEXT, reservation=np.zeros(1))
    read = Readings(logits, *np.zeros((3, len(logits))), np.eye(len(logits))[0], np.zeros(len(logits)))
    score = head.scores_in_context(read, np.array([len(logits)]), np.zeros(len(logits), dtype=bool))[0]
    assert score < in_context(logits)[0] - 0.1 if lowered else score == in_context(logits)[0]


@pytest.mark.parametrize("unit", COLUMNS)
@pytest.mark.parametrize("version", ["format2", "format3"])
def test_a_stored_model_keeps_its_rows(version, unit):
    model = SentimentModel.load(STORED / version / "model", precision="float32")
    stored = json.loads((STORED / version / "rows.json").read_text())
    rows = model.score_reviews(stored["reviews"], unit).to_pylist()
    assert rows == [pytest.approx(row, abs=1e-4) for row in stored[unit]]
    assert model.score_reviews([], unit).schema == model.score_reviews(["Fine"], unit).schema


@settings(max_examples=30)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=4), st.sampled_from([*COLUMNS]))
def test_a_review_scores_the_same_alone_and_in_any_batch(turning_model, reviews, unit):
    model = turning_model
    alone = [
        row | {"review_index": index}
        for index, review in enumerate(reviews)
        for row in model.score_reviews([review], unit).to_pylist()
    ]
    assert model.score_reviews(reviews, unit).to_pylist() == [pytest.approx(row, abs=1e-4) for row in alone]


def test_several_units_at_once_give_the_separate_rows_and_encode_each_text_once(model, monkeypatch):
    reviews = [f"Bright but loud. It is fine.{SEPARATOR}Nothing", SEPARATOR, f"Please add a lid{SEPARATOR}It broke."]
    split, fields = model.splitter.split_all(reviews), ["pros", "cons"]
    separate = {unit: model.score_split(split, unit=unit, fields=fields) for unit in COLUMNS}
    encoded, embed = [], model.embed
    monkeypatch.setattr(model, "embed", lambda texts: encoded.extend(texts.to_pylist()) or embed(texts))
    assert model.score_units(split, COLUMNS, fields) == separate
    assert encoded == ["Bright but loud.", "It is fine.", "Nothing", "Please add a lid", "It broke.", "Bright", "loud."]


def test_a_clause_that_is_cut_at_a_turn_keeps_its_place_and_offsets(turning_model):
    text = "Fine.<br>Great <b>sound</b>, awful battery but I love it."
    rows = turning_model.score_reviews([text], "clause").to_pylist()
    assert [(row["sentence_index"], row["clause_index"], row["clause"]) for row in rows] == [
        (0, 0, "Fine."),
        (1, 0, "Great sound,"),
        (1, 1, "awful battery"),
        (1, 2, "but I love it."),
    ]
    assert [text[row["start_offset"] : row["end_offset"]] for row in rows[1:3]] == [
        "Great <b>sound</b>,",
        "awful battery",
    ]


def test_a_heading_and_its_bare_answer_are_read_together_but_never_across_reviews(turning_model):
    split = turning_model.splitter.split_all(["Problems? None at all. Great sound.", "Problems?", "None at all."])
    logits = turning_model.with_answers(turning_model.read(split.texts), split.texts, split.sizes).logit
    as_read = ["Problems? None at all."] * 2 + ["Great sound.", "Problems?", "None at all."]
    assert logits == pytest.approx(turning_model.read(as_column(as_read)).logit, abs=1e-4)


@pytest.mark.parametrize("cells", [["Lovely room - no hot water.", ""], ["Great sound?", "No."]])
def test_an_answer_with_a_subject_or_in_another_field_is_read_alone(turning_model, cells):
    split = turning_model.splitter.split_all([SEPARATOR.join(cells)])
    first, second = turning_model.score_split(split, unit="clause", fields=["title", "pros"])["score"].to_pylist()
    assert abs(first - second) > 0.01


def test_the_units_agree_with_each_other(model):
    text = "The screen is great but the battery is awful. Please add a bigger lid."
    sentences, clauses, (review,) = (model.score_reviews([text], unit).to_pylist() for unit in COLUMNS)
    places = [(row["sentence_index"], row["clause_index"], row["kind"]) for row in clauses]
    assert places == [(0, 0, "praise"), (0, 1, "complaint"), (1, 0, "request")]
    assert [review[name] for name in ("complaints", "requests", "praises")] == [1, 1, 1]
    assert review["main_complaint"] == "but the battery is awful."
    mean = np.mean([row["score"] for row in sentences])
    assert (review["review_score"], clauses[0]["review_score"]) == pytest.approx((mean, mean))
    with pytest.raises(InputError, match="sentence, clause or review"):
        model.score_reviews([text], "word")


def test_a_model_of_format_1_scores_clauses_alone_and_finds_no_requests(format1_model):
    model = SentimentModel.load(format1_model)
    rows = model.score_reviews(["Great sound but it broke. Please add a lid."], "clause").to_pydict()
    assert rows["score"] == pytest.approx(model.score_sentences(["Great sound", "it broke.", "Please add a lid."]))
    assert "request" not in rows["kind"]


def test_context_sways_a_doubtful_sentence_and_spares_a_lone_complaint():
    assert in_context([2, 2, -0.1, 2])[2] > 0.6
    assert in_context([2, 2, -2, 2])[2] < 0.15
    assert in_context([2, 0], turns=[1])[1] < 0.4 < 0.6 < in_context([2, 0])[1]
    assert in_context([0.7])[0] == pytest.approx(1 / (1 + np.exp(-0.7)))


def test_the_opinion_layer_flattens_a_fact_and_never_changes_its_side():
    head = replace(IN_CONTEXT, theta=np.array([1.0, 0, 0]), opinion=np.array([0, 1.0, 0]))
    opinion, fact = head.scores(np.array([[-3.0, 5.0], [-3.0, -3.0]]))
    assert opinion < 0.1 and 0.45 < fact < 0.5


def test_attention_finds_the_sentence_that_gives_the_rating():
    rng = np.random.default_rng(0)
    leanings, is_verdict = rng.normal(size=(1500, 4)), np.eye(4)[rng.integers(4, size=1500)]
    labels = ((leanings * is_verdict).sum(axis=1) > 0).astype(float)
    reviews = Batch(np.column_stack([leanings.ravel(), is_verdict.ravel()]), np.full(1500, 4), labels)
    head = fit_attention(Head(np.array([1.0, 0, 0])), reviews)
    assert np.mean((leanings.mean(axis=1) > 0) == labels) < 0.7
    assert np.mean((head.verdict_logits(head.read(reviews.features), reviews.sizes) > 0) == labels) > 0.85


def test_pairs_of_words_count_and_never_span_two_reviews():
    reviews = [["Not good, just bad."], ["Not bad, just good."]] * 10
    head = fit_words(Head(np.zeros(1)), reviews, np.arange(20) % 2 == 1)
    texts = ["not good", "NOT BAD!", "not", "good"]
    logits = word_logits(head, as_column(texts), np.ones(4, dtype=int))
    assert logits[0] < -0.1 < 0.1 < logits[1] and logits[2:] == pytest.approx(0, abs=1e-3)
    assert word_logits(replace(head, word_weights=None), as_column(texts), np.array([4])).tolist() == [0]


def test_cues_tell_requests_from_advice_regret_and_repairs():
    requests = [
        "Five stars if you add dark mode",
        "Pls add a sync button",
        "I wish it had a lid.",
        "Sería genial un modo oscuro",
    ]
    others = [
        "You should buy this.",
        "I wish I had read the reviews.",
        "I should add that it broke.",
        "Please do not buy.",
        "Please fix it",
    ]
    assert matches(requests + others, CUES).tolist() == [True] * 4 + [False] * 5


def test_garbled_and_decorated_text_is_read_plainly():
    read = Splitter().as_read(["I donâ€™t like it", "𝐁𝐚𝐝 lid", "⭐⭐⭐⭐⭐", "Très âgé"]).to_pylist()
    assert read == ["I don’t like it", "Bad lid", "five stars, excellent", "Très âgé"]
    assert Splitter().as_read(["(Translated by Google) Fine"]).to_pylist() == ["Fine"]


def test_languages():
    texts = [
        "The battery lasts for ages and it charges quickly.",
        "La batería dura muchísimo y funciona muy bien.",
        "Ok!",
    ]
    assert [*map(language_of, texts)] == ["en", "es", UNKNOWN]
