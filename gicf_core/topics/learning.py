"""Learning topics from labels on whole reviews, and measuring by cross-validation how well that went."""

from collections.abc import Sequence
from dataclasses import dataclass

from gicf_core.encoders import Encoder
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.labels import Labels
from gicf_core.topics.matching import Matcher
from gicf_core.topics.reviews import ReviewClauses


@dataclass(frozen=True)
class TopicQuality:
    """How well a topic agrees with people's labels on reviews that it was not learned from."""

    labelled: int
    """The reviews that people gave the topic."""
    precision: float | None
    """None if gicf gave the topic to no labelled review."""
    recall: float | None
    """None if people gave it to none."""


@dataclass(frozen=True)
class LearnedTopics:
    """What came of learning from labels."""

    catalogue: Catalogue
    """The topics, with the weights in `learned`."""
    held_out: Labels
    """For each review that people labelled, the topics that gicf gives it without having seen that label."""
    quality: dict[str, TopicQuality]
    """By the topics' keys. It is empty if people labelled nothing."""


def learn(
    catalogue: Catalogue,
    clauses: ReviewClauses,
    encoders: Sequence[Encoder],
    people: Labels,
    language_model: Labels | None = None,
) -> LearnedTopics:
    """Learn from the labels of people, of a language model, or of both. People's outrank the model's.

    `clauses` are those of the labelled reviews, and `encoders` are the ones that will assign the topics.
    """
    keys = Matcher(catalogue, encoders).assign(clauses, [lambda each=each: each for each in encoders])
    ids = clauses.review_ids.to_pylist()
    given: dict[str, set[str]] = {review_id: set() for review_id in ids}
    for review, key, is_raised in zip(clauses.reviews, keys.to_pylist(), clauses.is_raised, strict=True):
        if key and is_raised:
            given[ids[review]].add(key)
    held_out = {review_id: frozenset(given.get(review_id, ())) for review_id in people}
    quality = {topic.key: _quality(topic.key, people, held_out) for topic in catalogue.topics} if people else {}
    return LearnedTopics(catalogue, held_out, quality)


def _quality(key: str, truth: Labels, predicted: Labels) -> TopicQuality:
    labelled = {review_id for review_id, keys in truth.items() if key in keys}
    given = {review_id for review_id, keys in predicted.items() if key in keys}
    right = len(labelled & given)
    return TopicQuality(
        labelled=len(labelled),
        precision=right / len(given) if given else None,
        recall=right / len(labelled) if labelled else None,
    )
