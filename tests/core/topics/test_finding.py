"""Finding and naming topics. All text is model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gicf_core.topics import choosing
from gicf_core.topics.phrases import LONGEST_PHRASE, phrases_in, stemmer_for

PROBLEMS = {
    "cannot verify passport": ["I can't verify my passport", "Unable to verify the passport"],
    "transfers stay pending": ["My transfers stay pending", "Transfers stay pending"],
    "hidden fees": ["There are hidden fees", "So many hidden fees"],
}
ENDINGS = [
    " again",
    " today",
    " too",
    " now",
    ", sadly",
    " as ever",
    " with Zorbank",
    ", and Zorbank is awful",
    "",
    "!",
]


def complaints_of(names):
    texts = [f"{start}{ending}." for name in names for start in PROBLEMS[name] for ending in ENDINGS]
    return {text: str(number) for number, text in enumerate(texts)}


def test_each_problem_is_one_topic_under_the_customers_own_phrase(encoder):
    found = choosing.found(complaints_of(PROBLEMS), None, "words", lambda _: encoder)
    assert sorted(topic.name for topic in found.topics) == sorted(PROBLEMS)
    assert found.ignore == ["zorbank"]
    assert all(topic.name in topic.description and topic.theme for topic in found.topics)


def test_the_order_of_the_complaints_does_not_matter(encoder):
    complaints = complaints_of(PROBLEMS)
    orders = (complaints, dict(reversed(complaints.items())))
    first, second = (choosing.found(order, None, "words", lambda _: encoder) for order in orders)
    assert first == second


def test_what_one_review_alone_says_is_no_topic_and_no_name(encoder):
    rant = {f"Mister Quixbarlow shouted{ending}.": "one review" for ending in ENDINGS}
    found = choosing.found(complaints_of(PROBLEMS) | rant, None, "words", lambda _: encoder)
    assert sorted(topic.name for topic in found.topics) == sorted(PROBLEMS)
    assert found.ignore == ["zorbank"]


def test_only_a_problem_that_is_not_yet_a_topic_is_new(encoder):
    known = choosing.found(complaints_of(list(PROBLEMS)[:2]), None, "words", lambda _: encoder)
    known = known.model_copy(update={"ignore": ["zorbank"]})
    new = choosing.new_topics(known, complaints_of(PROBLEMS), 60, lambda _: encoder)
    assert [(topic.id, topic.name) for topic in new] == [("hidden-fees", "hidden fees")]


def whole_phrases(clause):
    return {phrase.text for phrase in phrases_in(clause, {"zorbank"}, stemmer_for("en")) if phrase.wholeness}


@pytest.mark.parametrize(
    ("clause", "wanted", "unwanted"),
    [
        ("I could not access my account", "cannot access account", "access account"),
        ("The page does not load", "doesn’t load", "not load"),
        ("Zorbank closed my account", "closed account", "zorbank closed account"),
        ("I can't log in", "cannot log in", "log in"),
    ],
)
def test_a_phrase_keeps_its_negation_and_drops_the_brand(clause, wanted, unwanted):
    assert wanted in whole_phrases(clause) and unwanted not in whole_phrases(clause)


@given(st.lists(st.sampled_from(["not", "the", "card", "Zorbank", "in", "7", "-", "'", ",", "é", "can't", "I", "_"])))
def test_any_clause_gives_short_phrases_without_the_brand(words):
    for phrase in whole_phrases(" ".join(words)):
        assert 0 < len(phrase.split()) <= LONGEST_PHRASE and "zorbank" not in phrase
