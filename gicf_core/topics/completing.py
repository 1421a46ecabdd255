"""Completing a user's topics: those that have only a name and a description get examples from the reviews."""

import numpy as np

from gicf_core.text.columns import as_column
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.choosing import Encoders, encoded, encoders_for
from gicf_core.topics.definitions import Definitions
from gicf_core.topics.reviews import ReviewClauses
from gicf_core.topics.sample import Sample
from gicf_core.topics.wording import find_ignored, words_of

ADDED_EXAMPLES = 5
"""Chosen on the sets of benchmarks/problems.py. With more, the wrong ones among them pull a topic off its name."""


def completed(given: Catalogue, clauses: ReviewClauses, load: Encoders) -> Catalogue:
    """Return the topics with their encoders and ignored words, and with examples for those that have none."""
    complaints = clauses.complaints()
    encoder, foreign_encoder = encoders_for(list(complaints), given.encoder)
    given = given.model_copy(update={"encoder": encoder, "foreign_encoder": given.foreign_encoder or foreign_encoder})
    if not (given.ignore or any(topic.examples for topic in given.topics)):
        own_words = {word for topic in given.topics for text in topic.wording for word in words_of(text)}
        ignored = [word for word in find_ignored(complaints) if word not in own_words]
        given = given.model_copy(update={"ignore": ignored})
    sample = encoded(complaints, given.ignore, load(encoder), english_only=given.foreign_encoder is not None)
    return _with_examples(given, sample) if sample.texts else given


def _with_examples(catalogue: Catalogue, sample: Sample) -> Catalogue:
    """Give each topic that has no examples those of its clauses which together come nearest to its wording."""
    definitions = Definitions(catalogue, sample.encoder)
    fits = definitions.fits(as_column(sample.masked), sample.vectors)
    topics = []
    for number, topic in enumerate(catalogue.topics):
        members = np.flatnonzero((fits.argmax(axis=1) == number) & (fits[:, number] >= 0))
        if len(members) and not topic.examples:
            examples = sample.examples(members, ADDED_EXAMPLES, aim=definitions.vectors[number])
            if topic.id and not topic.defining_name:  # Its name stops defining it once it has examples.
                examples.insert(0, topic.name)
            topic = topic.model_copy(update={"examples": examples})
        topics.append(topic)
    return catalogue.model_copy(update={"topics": topics})
