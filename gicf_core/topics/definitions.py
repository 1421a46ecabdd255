"""What a catalogue's names, descriptions and examples mean to one encoder, and how well a clause fits each topic.

The numbers here were chosen on the sets of benchmarks/problems.py.
"""

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Floats, unit
from gicf_core.encoders import Encoder
from gicf_core.encoders.word_bag import WordBagEncoder
from gicf_core.requests import matches
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.vectors import VERDICTS, embed, embed_groups, means
from gicf_core.topics.wording import has_subject, masker, tells, words_of

EXAMPLES_PER_WORDING = 10
"""So many examples weigh as much as a topic's name and description together."""
WORDING_FLOOR, EXAMPLES_FLOOR = 0.26, 0.46
"""The least cosine at which a clause fits a topic. Clauses are more like each other than like a name, so it rises
from the first number towards the second as the examples outweigh the wording."""
TIGHTNESS_SLACK = 0.15
"""Examples that are very like each other raise that second number, to this much below their own tightness."""
BAG_FLOOR_FACTOR = 1.1
"""A bag of words finds any two clauses more alike than its teacher does."""
NO_TOPIC_MARGIN, VERDICT_MARGIN = 0.0, 0.1
"""A clause fits no topic if it is this much nearer to a group under `no_topic`, or to one of the bare verdicts."""
OWN_WORD_BONUS, NO_OWN_WORD_PENALTY = 0.035, 0.025
"""What a clause's fit gains if it has a word of a topic's name or description, or loses if not. A topic that is mostly
defined by its examples has neither."""
SHORTEST_STEM, ENDING_LETTERS = 4, 2
"""A word is also known with another ending, as "batteries" is for "battery"."""
NO_FIT = -1.0
"""The fit of a clause that has no subject, or that a counter-example rules out."""


class Definitions:
    """A catalogue's topics as vectors. It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoder: Encoder) -> None:
        mask = masker(catalogue.ignore)  # Takes brands and other ignored words out of a text.
        # A topic that others were merged into keeps each of them as a part, since one mean vector would lose both.
        parts = [part for topic in catalogue.topics for part in topic.parts]
        self._first_parts = np.cumsum([0, *(len(topic.parts) for topic in catalogue.topics)])[:-1]
        examples = embed_groups(encoder, [[mask(text) for text in part.examples] for part in parts])
        wordings = embed_groups(encoder, [part.wording for part in parts])
        defined = list(map(_vector_and_floor, wordings, examples))
        self._part_vectors = np.stack([vector for vector, _ in defined])
        self.vectors = self._part_vectors[self._first_parts]
        self._floors = np.array([floor for _, floor in defined], np.float32)
        if isinstance(encoder, WordBagEncoder):
            self._floors *= BAG_FLOOR_FACTOR
        # The topics' rivals: the catalogue's groups without a subject, and bare verdicts such as "Avoid it."
        without_subject = [[mask(text) for text in group] for group in catalogue.no_topic if group]
        self._rivals = means(encoder, [*without_subject, *VERDICTS])
        margins = np.array([NO_TOPIC_MARGIN, VERDICT_MARGIN], np.float32)
        self._rival_margins = np.repeat(margins, [len(without_subject), len(VERDICTS)])
        self._own_words = {
            number: _pattern_of_words(topic.wording)
            for number, topic in enumerate(parts)
            if len(topic.examples) < EXAMPLES_PER_WORDING and any(map(has_subject, topic.wording))
        }
        self._counter_examples = {
            number: embed(encoder, [mask(text) for text in topic.counter_examples])
            for number, topic in enumerate(parts)
            if topic.counter_examples
        }

    def fits(self, texts: pa.Array, clauses: Floats) -> Floats:
        """Return, for each clause (its text and its vector) and each topic, by how much it fits more than it must."""
        similarity = clauses @ self._part_vectors.T
        # With a row for each rival, NumPy compares many clauses at once.
        rival_floors = (self._rivals @ clauses.T - self._rival_margins[:, None]).max(axis=0)
        fits: Floats = similarity - np.maximum(self._floors, rival_floors[:, None])
        for number, pattern in self._own_words.items():
            fits[:, number] += np.where(matches(texts, pattern), OWN_WORD_BONUS, -NO_OWN_WORD_PENALTY)
        for number, counter_examples in self._counter_examples.items():
            is_ruled_out = (clauses @ counter_examples.T).max(axis=1) >= similarity[:, number]
            fits[is_ruled_out, number] = NO_FIT
        if len(self._part_vectors) == len(self.vectors):  # No topic was merged.
            return fits
        best_fits: Floats = np.maximum.reduceat(fits, self._first_parts, axis=1)
        return best_fits


def _pattern_of_words(texts: list[str]) -> str:
    """Return a pattern for the start of any of the texts' telling words."""
    words = {word for text in texts for word in words_of(text) if tells(word)}
    stems = sorted({word[: max(SHORTEST_STEM, len(word) - ENDING_LETTERS)] for word in words})
    return rf"(?:^|\PL)(?:{'|'.join(stems)})"


def _vector_and_floor(wording: Floats, examples: Floats) -> tuple[Floats, float]:
    """Return the direction that a topic's wording and examples give together, and the least cosine that fits it."""
    if not len(examples):
        return unit(wording.mean(axis=0)), WORDING_FLOOR
    examples_share = len(examples) / (len(examples) + EXAMPLES_PER_WORDING)
    vector = examples_share * unit(examples.mean(axis=0))
    if len(wording):
        vector += (1 - examples_share) * unit(wording.mean(axis=0))
    return unit(vector), examples_share * _examples_floor(examples) + (1 - examples_share) * WORDING_FLOOR


def _examples_floor(examples: Floats) -> float:
    """Return the least cosine that would fit a topic if these examples alone defined it."""
    if len(examples) < EXAMPLES_PER_WORDING:
        return EXAMPLES_FLOOR
    # The root of the mean cosine of two examples estimates their cosine to the middle of all clauses like them.
    pairs = (examples @ examples.T)[np.triu_indices(len(examples), k=1)]
    tightness = float(np.sqrt(max(pairs.mean(), 0)))
    return max(EXAMPLES_FLOOR, tightness - TIGHTNESS_SLACK)
