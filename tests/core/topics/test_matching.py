"""Assigning topics by their definitions, and by what labels taught. All text is model-written."""

import random

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from gicf_core.errors import InputError
from gicf_core.topics import head
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.completing import completed
from gicf_core.topics.evidence import EvidenceReader
from gicf_core.topics.learning import learn
from gicf_core.topics.matching import Matcher

FEES = Topic(name="fees", description="Charges and commission.")
CARD = Topic(id="card", name="card delivery")
TOPICS = Catalogue(encoder="words", topics=[FEES, CARD])


@pytest.fixture
def matched(encoder, clauses_of):
    """Each clause's topic, with "!" after it if the clause raises it as a problem."""

    def match(reviews, catalogue=TOPICS):
        matcher = Matcher(catalogue, [encoder])
        matches = matcher.match(clauses_of(reviews), lambda _: encoder)
        keys = matcher.keys_of(matches).to_pylist()
        return [f"{key}!" if is_raising else key for key, is_raising in zip(keys, matches.is_raising, strict=True)]

    return match


def test_a_description_counts_and_what_fits_no_topic_gets_none(matched):
    reviews = [["The commission is awful."], ["The screen flickers."], ["Avoid!"], [("I love the card.", "praise")]]
    assert matched(reviews) == ["fees!", None, None, "card"]


def test_a_neutral_clause_is_a_complaint_only_if_it_fits_closely(matched):
    reviews = [[("Still no card delivery.", "other")], [("My brother lent me a small blue card.", "other")]]
    assert matched(reviews) == ["card!", "card"]


def test_a_merged_topic_keeps_the_clauses_of_each_part(matched):
    reviews = [["The commission is awful."], ["No card delivery."], ["The card reader is broken."]]
    card = CARD.model_copy(update={"counter_examples": ["The card reader beeps."]})
    merged = FEES.model_copy(update={"merged": [card], "counter_examples": ["Still no card delivery."]})
    assert matched(reviews, Catalogue(topics=[merged])) == ["fees!", "fees!", None]


@pytest.mark.parametrize("examples", [[], ["High fees."]])
def test_a_defining_name_lets_a_topic_be_renamed_freely(examples, encoder, clauses_of):
    before = FEES.model_copy(update={"examples": examples})
    after = before.model_copy(update={"id": "fees", "name": "Pricing", "defining_name": "fees"})
    clauses = clauses_of([["The fees are high."], ["It crashes."]])
    catalogues = [Catalogue(encoder="words", topics=[topic]) for topic in (before, after)]
    assert len({completed(catalogue, clauses, lambda _: encoder).identity for catalogue in catalogues}) == 1


def test_a_clause_that_was_moved_gets_its_topic_however_it_fits(matched):
    reviews = [["No card delivery."], ["Card delivery is slow."], [("Avoid!", "other")]]
    fees = FEES.model_copy(update={"always": ["No card delivery.", "Avoid!"]})
    assert matched(reviews, Catalogue(topics=[fees, CARD])) == ["fees!", "card!", "fees!"]
    assert Catalogue(topics=[fees]).identity != Catalogue(topics=[FEES]).identity


def test_a_counter_example_keeps_its_like_out(matched):
    reviews = [["The card reader is broken."], ["No card delivery."]]
    strict = CARD.model_copy(update={"counter_examples": ["The card reader beeps."]})
    assert matched(reviews) == ["card!", "card!"]
    assert matched(reviews, Catalogue(topics=[strict])) == [None, "card!"]


def test_a_topic_that_has_an_id_still_answers_to_its_name_once_it_has_examples(encoder, clauses_of):
    filled = completed(TOPICS, clauses_of([["The card is late."], ["High fees."], ["It crashes."]]), lambda _: encoder)
    assert [topic.examples for topic in filled.topics] == [["High fees."], ["card delivery", "The card is late."]]


@pytest.fixture(scope="module")
def labelled():
    """Reviews of several clauses. People call a "markup" a fee, and a "card reader" nothing of the list."""
    rng = random.Random(0)
    topic_of = {"The markup is steep.": "fees", "High fees.": "fees", "No card delivery.": "card"}
    others = ["The card reader is broken.", "The screen flickers.", "The queue is long."]
    reviews = [rng.sample([*topic_of, *others], 2) for _ in range(120)]
    labels = [frozenset(topic_of[text] for text in review if text in topic_of) for review in reviews]
    return reviews, {str(number): own for number, own in enumerate(labels)}


def test_a_reviews_label_goes_to_the_clause_that_earned_it(labelled, matched, encoder, clauses_of):
    reviews, labels = labelled
    learned = learn(TOPICS, clauses_of(reviews), [encoder], labels)
    probe = [["The markup is steep.", "The queue is long.", "The card reader is broken.", "No card delivery."]]
    assert matched(probe) == [None, None, "card!", "card!"]
    assert matched(probe, learned.catalogue) == ["fees!", None, None, "card!"]
    assert learned.held_out == labels
    assert {(quality.precision, quality.recall) for quality in learned.quality.values()} == {(1, 1)}


def test_topics_that_are_merged_after_teaching_keep_their_clauses(labelled, matched, encoder, clauses_of):
    taught = learn(TOPICS, clauses_of(labelled[0]), [encoder], labelled[1]).catalogue
    probe = [["The markup is steep.", "The card reader is broken.", "No card delivery.", "The screen flickers."]]
    card = CARD.model_copy(update={"merged": [FEES]})
    screen = Topic(name="screen")
    merged = taught.model_copy(update={"topics": [card, screen]})
    assert matched(probe, merged) == ["card!", None, "card!", "screen!"]
    merged_again = taught.model_copy(update={"topics": [screen.model_copy(update={"merged": [card]})]})
    assert matched(probe, merged_again) == ["screen!", None, "screen!", "screen!"]


def test_held_out_topics_have_not_seen_their_own_label(encoder, clauses_of):
    rng = random.Random(0)
    reviews = [["".join(rng.choices("bcdfg", k=9))] for _ in range(100)]
    labels = {str(number): frozenset(["fees"] * (number % 2)) for number in range(100)}
    assert learn(TOPICS, clauses_of(reviews), [encoder], labels).quality["fees"].precision < 0.75


def test_people_outrank_a_language_model(labelled, matched, encoder, clauses_of):
    reviews, labels = labelled
    people = dict(list(labels.items())[:60])
    silent_on_fees = {review_id: own - {"fees"} for review_id, own in list(labels.items())[60:]}
    learned = learn(TOPICS, clauses_of(reviews), [encoder], people, silent_on_fees)
    assert matched([["The markup is steep."]], learned.catalogue) == ["fees!"]
    assert learned.held_out.keys() == people.keys()


def test_a_clauses_topic_depends_on_no_other_review(labelled, matched, encoder, clauses_of):
    reviews, labels = labelled
    for catalogue in (TOPICS, learn(TOPICS, clauses_of(reviews), [encoder], labels).catalogue):
        alone = [topic for review in reviews[:20] for topic in matched([review], catalogue)]
        assert matched(reviews[:20], catalogue) == alone


def test_a_topic_added_after_teaching_is_assigned_by_its_definition(labelled, matched, encoder, clauses_of):
    taught = learn(TOPICS, clauses_of(labelled[0]), [encoder], labelled[1]).catalogue
    longer = taught.model_copy(update={"topics": [*taught.topics, Topic(name="screen")]})
    assert matched([["The screen flickers.", "The markup is steep."]], longer) == ["screen!", "fees!"]
    with pytest.raises(InputError, match="other encoders"):
        Matcher(taught, [encoder, encoder])


def test_the_gradient_is_that_of_the_loss(labelled, encoder, clauses_of):
    rng = np.random.default_rng(0)
    evidence = EvidenceReader(TOPICS, [encoder]).read(clauses_of(labelled[0][:20]), lambda _: encoder)
    problem = head._Problem(evidence, rng.random((20, 2)) < 0.4, rng.random(20))
    point = rng.normal(scale=0.2, size=problem.parameter_count)
    by_differences = approx_fprime(point, lambda each: problem.loss(each)[0], 1e-3)
    assert problem.loss(point)[1] == pytest.approx(by_differences, abs=0.03)
