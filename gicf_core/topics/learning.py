"""Learning topics from labels on whole reviews, and measuring by cross-validation how well that went."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gicf_core.encoders import Encoder
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.evidence import EvidenceReader
from gicf_core.topics.head import fit_layers
from gicf_core.topics.labels import Labels
from gicf_core.topics.matching import decide
from gicf_core.topics.reviews import ReviewClauses

FOLDS = 5
LANGUAGE_MODEL_WEIGHT = 0.3
"""What a language model's label counts beside a person's. A judgement."""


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
    keys = [topic.key for topic in catalogue.topics]
    evidence = EvidenceReader(catalogue, encoders).read(clauses, encoders.__getitem__)
    ids = clauses.review_ids.to_pylist()
    labels = {**(language_model or {}), **people}
    truth = np.array([[key in labels[review_id] for key in keys] for review_id in ids], dtype=bool)
    is_peoples = np.array([review_id in people for review_id in ids])
    weights = np.where(is_peoples, 1.0, LANGUAGE_MODEL_WEIGHT if people else 1.0)

    held_out: dict[str, frozenset[str]] = dict.fromkeys(people, frozenset())
    folds = np.where(is_peoples, np.cumsum(is_peoples) % FOLDS, -1)
    reviews = clauses.reviews
    for fold in np.unique(folds[is_peoples]):
        layers = fit_layers(evidence, keys, truth, weights * (folds != fold))
        matches = decide(evidence, keys, layers)
        for clause in np.flatnonzero(matches.is_raising & (folds[reviews] == fold)):
            held_out[ids[reviews[clause]]] |= {keys[matches.topics[clause]]}

    learned = fit_layers(evidence, keys, truth, weights).to_bytes()
    quality = {key: _quality(key, people, held_out) for key in keys} if people else {}
    return LearnedTopics(catalogue.model_copy(update={"learned": learned}), held_out, quality)


def _quality(key: str, truth: Labels, predicted: Labels) -> TopicQuality:
    labelled = {review_id for review_id, keys in truth.items() if key in keys}
    given = {review_id for review_id, keys in predicted.items() if key in keys}
    right = len(labelled & given)
    return TopicQuality(
        labelled=len(labelled),
        precision=right / len(given) if given else None,
        recall=right / len(labelled) if labelled else None,
    )
