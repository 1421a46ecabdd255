"""What a catalogue's names, descriptions and examples mean to one encoder, and how well a clause fits each topic.

The numbers here were chosen on the sets of benchmarks/problems.py.
"""

import numpy as np

from gicf_core.arrays import Floats, unit
from gicf_core.encoders import Encoder
from gicf_core.encoders.word_bag import WordBagEncoder
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.vectors import VERDICTS, embed, means
from gicf_core.topics.wording import masker

EXAMPLES_PER_WORDING = 10
"""So many examples weigh as much as a topic's name and description together."""
WORDING_FLOOR, EXAMPLES_FLOOR = 0.26, 0.46
"""The least cosine at which a clause fits a topic. Clauses are more like each other than like a name, so it rises
from the first number towards the second as the examples outweigh the wording."""
BAG_FLOOR_FACTOR = 1.1
"""A bag of words finds any two clauses more alike than its teacher does."""
VERDICT_MARGIN = 0.1
"""A clause fits no topic if it is this much nearer to a group of clauses that have no subject."""
NO_FIT = -1.0
"""The fit of a clause that has no subject, or that a counter-example rules out."""


class Definitions:
    """A catalogue's topics as vectors. It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoder: Encoder) -> None:
        mask = masker(catalogue.ignore)
        self.vectors = np.stack([_topic_vector(topic, catalogue, encoder) for topic in catalogue.topics])
        example_counts = np.array([len(topic.examples) for topic in catalogue.topics])
        example_shares = example_counts / (example_counts + EXAMPLES_PER_WORDING)
        self._floors = WORDING_FLOOR + (EXAMPLES_FLOOR - WORDING_FLOOR) * example_shares
        if isinstance(encoder, WordBagEncoder):
            self._floors *= BAG_FLOOR_FACTOR
        without_subject = [[mask(text) for text in group] for group in catalogue.no_topic if group]
        self._verdicts = means(encoder, [*without_subject, *VERDICTS])
        self._counter_examples = {
            number: embed(encoder, [mask(text) for text in topic.counter_examples])
            for number, topic in enumerate(catalogue.topics)
            if topic.counter_examples
        }

    def fits(self, clauses: Floats) -> Floats:
        """Return, for each clause's vector and each topic, by how much their cosine exceeds the least that would do."""
        similarity = clauses @ self.vectors.T
        verdict_floors = (clauses @ self._verdicts.T).max(axis=1, keepdims=True) - VERDICT_MARGIN
        fits: Floats = similarity - np.maximum(self._floors, verdict_floors)
        for number, counter_examples in self._counter_examples.items():
            is_ruled_out = (clauses @ counter_examples.T).max(axis=1) >= similarity[:, number]
            fits[is_ruled_out, number] = NO_FIT
        return fits


def _topic_vector(topic: Topic, catalogue: Catalogue, encoder: Encoder) -> Floats:
    """Return the direction that the topic's wording and examples give together."""
    mask = masker(catalogue.ignore)
    parts = []
    if topic.wording:
        parts.append(means(encoder, [topic.wording])[0])
    if topic.examples:
        of_examples = means(encoder, [[mask(text) for text in topic.examples]])[0]
        parts.append(of_examples * len(topic.examples) / EXAMPLES_PER_WORDING)
    return unit(np.sum(parts, axis=0))
