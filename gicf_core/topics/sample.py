"""The sample of clauses in which topics are found, with its vectors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gicf_core.arrays import Floats, Ints, unit
from gicf_core.encoders import Encoder
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.topics.phrases import Stemmer, stemmer_for
from gicf_core.topics.reviews import Complaints
from gicf_core.topics.vectors import embed
from gicf_core.topics.wording import has_subject, masker

NEIGHBOURS = 10
"""Chosen on the sets of benchmarks/problems.py, where 1 and 20 did a little worse."""
CLAUSES_PER_NEIGHBOUR = 30
"""A small sample gets fewer neighbours, or they would come from other topics. A judgement."""
EXAMPLES = 20
EXAMPLE_CHARS = 200
"""These two keep a topics file short enough to read."""
LEAST_USUAL_SHARE = 0.2
"""A group is named in the sample's commonest language if this share of it is in that language. A judgement."""


@dataclass(frozen=True)
class Sample:
    """Distinct clauses that have a subject. A group of them is an array of their indexes."""

    texts: list[str]
    review_ids: list[str]
    ignored: list[str]
    masked: list[str]
    """The texts without the ignored words, as the encoder read them."""
    vectors: Floats
    encoder: Encoder

    @classmethod
    def of(cls, complaints: Complaints, ignored: Sequence[str], encoder: Encoder) -> "Sample":
        """Encode those of the complaints that have a subject. Their order does not matter."""
        mask = masker(ignored)
        kept = [text for text in sorted(complaints) if has_subject(mask(text))]
        masked = [mask(text) for text in kept]
        vectors = embed(encoder, masked) if kept else np.empty((0, 0), dtype=np.float32)
        return cls(kept, [complaints[text] for text in kept], list(ignored), masked, vectors, encoder)

    def smoothed(self) -> Floats:
        """Return each clause as the mean of its neighbours, which share its subject and not its wording."""
        from sklearn.neighbors import NearestNeighbors

        centred = unit(self.vectors - self.vectors.mean(axis=0))
        neighbours = min(NEIGHBOURS, 1 + len(centred) // CLAUSES_PER_NEIGHBOUR)
        graph = NearestNeighbors(n_neighbors=neighbours).fit(centred).kneighbors_graph(centred)
        return unit(np.asarray(graph @ centred, dtype=np.float32))

    def middle(self, members: Ints) -> Floats:
        """Return the direction of a group's mean vector."""
        return unit(self.vectors[members].mean(axis=0))

    def most_central(self, members: Ints) -> Ints:
        """Return the group, sorted from its middle outwards."""
        return members[np.argsort(-(self.vectors[members] @ self.middle(members)), kind="stable")]

    def examples(self, members: Ints, most: int = EXAMPLES, aim: Floats | None = None) -> list[str]:
        """Return a few of the group's short clauses whose mean is near `aim`, or else near the group's middle."""
        short = [index for index in members if len(self.texts[index]) <= EXAMPLE_CHARS] or list(members)
        aim = self.middle(members) if aim is None else aim
        vectors = self.vectors[short]
        chosen: list[int] = []
        for _ in range(min(most, len(short))):
            likeness_if_added = unit(vectors[chosen].sum(axis=0) + vectors) @ aim
            likeness_if_added[chosen] = -1
            chosen.append(int(likeness_if_added.argmax()))
        return [self.texts[short[index]] for index in chosen]

    @cached_property
    def _languages(self) -> list[str]:
        return [language_of(text) for text in self.masked]

    @cached_property
    def language(self) -> str:
        """The commonest language, or English if the clauses are too short to tell."""
        known = Counter(language for language in self._languages if language != UNKNOWN)
        return known.most_common(1)[0][0] if known else "en"

    @property
    def stem(self) -> Stemmer:
        """The stemmer of the commonest language."""
        return stemmer_for(self.language)

    def in_usual_language(self, members: Ints) -> Ints:
        """Return the members that are not clearly in another language than the commonest, or all if those are few."""
        is_usual = np.array([self._languages[member] in (self.language, UNKNOWN) for member in members])
        return members[is_usual] if is_usual.mean() > LEAST_USUAL_SHARE else members
