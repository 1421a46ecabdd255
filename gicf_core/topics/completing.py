"""Completing a user's topics: those that have only a name and a description get examples from the reviews."""

import math

import numpy as np

from gicf_core.arrays import Ints, unit
from gicf_core.languages import seems_english
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.choosing import Encoders, encoders_for
from gicf_core.topics.finding import Sample
from gicf_core.topics.matching import described, means
from gicf_core.topics.reviews import ReviewClauses
from gicf_core.topics.wording import find_ignored, words_of

LEAST_NAME_SIMILARITY = 0.1
ROUNDS, CORE_SHARE = 3, 0.7


def completed(given: Catalogue, clauses: ReviewClauses, load: Encoders) -> Catalogue:
    """With examples for the topics that have only a name."""
    texts = clauses.texts.to_pylist()
    name, foreign = encoders_for(texts, given.encoder)
    given = given.model_copy(update={"encoder": name, "foreign_encoder": given.foreign_encoder or foreign})
    if not (given.ignore or any(topic.examples for topic in given.topics)):
        named = {word for topic in given.topics for word in words_of(topic.name)}
        given = given.model_copy(update={"ignore": [word for word in find_ignored(texts) if word not in named]})
    sample = Sample.of([*filter(seems_english, texts)] if given.foreign_encoder else texts, given.ignore, load(name))
    return add_examples(given, sample) if sample.texts else given


def add_examples(catalogue: Catalogue, sample: Sample) -> Catalogue:
    """Give examples to the topics that have only a name: each name is moved towards its nearest clauses."""
    centre, given = sample.vectors.mean(axis=0), means(sample.encoder, described(catalogue))
    start = unit(given - (given.sum(axis=0) + centre) / (len(given) + 1))
    points, places = unit(unit(sample.vectors - centre) + sample.smoothed()), start.copy()
    # With few topics, most clauses belong to none of them.
    relevant = sample.vectors @ given.T >= LEAST_NAME_SIMILARITY
    cores: dict[int, Ints] = {}
    for _ in range(ROUNDS):
        similarity = points @ places.T
        for number, topic in enumerate(catalogue.topics):
            members = np.flatnonzero((similarity.argmax(axis=1) == number) & relevant[:, number])
            if len(members) and not topic.examples:
                cores[number] = members[
                    np.argsort(-similarity[members, number], kind="stable")[: math.ceil(CORE_SHARE * len(members))]
                ]
                places[number] = unit(start[number] / 2 + unit((sample.vectors[cores[number]] - centre).mean(axis=0)))
    topics = [
        topic.model_copy(update={"examples": sample.examples(cores[number])}) if number in cores else topic
        for number, topic in enumerate(catalogue.topics)
    ]
    return catalogue.model_copy(update={"topics": topics})
