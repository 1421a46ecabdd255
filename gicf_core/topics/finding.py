"""Finding topics in a sample of clauses, on the driver. Nothing here is random."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gicf_core.arrays import Floats, Ints, unit
from gicf_core.encoders import Encoder
from gicf_core.encoders.word_bag import WordBagEncoder
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.topics.catalogue import Topic
from gicf_core.topics.matching import VERDICTS, embed, means
from gicf_core.topics.wording import Words, has_subject, masker, name_topics

FEWEST_CLAUSES = 20
FEWEST_MEMBERS = 3
MOST_CLUSTERS = 32
NEIGHBOURS = 10
SAME_SUBJECT, SHARED_WORDS = 0.8, 2
"""Two clusters are merged when the cosine of their centred means, plus so many times their words', is this high."""
BARE_LIKENESS, BARE_COVERAGE = 0.45, 0.15
"""A cluster is no topic if it is this like a bare verdict, and its leading words cover this little."""
TREE_POINTS, TREE_FEATURES = 6_000, 48
THEME_SIMILARITY, THEME_SHARE = 0.55, 0.01
BAG_THEME_SIMILARITY = 0.65
"""A bag of words finds any two clauses about a fifth more alike than its teacher does."""
EXAMPLES, BARE_EXAMPLES = 20, 10
EXAMPLE_CHARS = 200


@dataclass(frozen=True)
class Sample:
    """The distinct clauses that have a subject."""

    texts: list[str]
    masked: list[str]
    vectors: Floats
    encoder: Encoder

    @classmethod
    def of(cls, texts: Sequence[str], ignored: Sequence[str], encoder: Encoder) -> "Sample":
        mask = masker(ignored)
        kept = {text: masked for text in sorted(set(texts)) if has_subject(masked := mask(text))}
        return cls([*kept], [*kept.values()], embed(encoder, [*kept.values()]), encoder)

    def smoothed(self) -> Floats:
        """Each clause as the mean of its neighbours, which share its subject and not its wording."""
        from sklearn.neighbors import NearestNeighbors

        centred = unit(self.vectors - self.vectors.mean(axis=0))
        search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, 1 + len(centred) // 30)).fit(centred)
        return unit(np.asarray(search.kneighbors_graph(centred) @ centred, dtype=np.float32))

    def examples(self, members: Ints) -> list[str]:
        """A few whose mean is near the mean of all, since they alone will define the topic."""
        short = [index for index in members if len(self.texts[index]) <= EXAMPLE_CHARS] or [*members]
        aim, vectors, chosen = unit(self.vectors[members].mean(axis=0)), self.vectors[short], list[int]()
        for _ in range(min(EXAMPLES, len(short))):
            gains = unit(vectors[chosen].sum(axis=0) + vectors) @ aim
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
        return [self.texts[short[index]] for index in chosen]


def find_topics(sample: Sample, count: int | None) -> tuple[list[Topic], list[list[str]]]:
    """The topics, largest first, and examples of each cluster of bare verdicts. `count` is met if it can be."""
    size, words = len(sample.texts), Words(sample.masked)
    verdicts = means(sample.encoder, VERDICTS)
    wanted = max(int(np.clip(0.8 * size**0.5, 2, MOST_CLUSTERS)), math.ceil(1.4 * (count or 0)))
    clusters, bare = list[Ints](), list[Ints]()
    for members in _clusters(sample.smoothed(), min(wanted, size // FEWEST_MEMBERS)):
        likeness = (verdicts @ unit(sample.vectors[members].mean(axis=0))).max()
        if len(members) >= FEWEST_MEMBERS:
            is_bare = likeness > BARE_LIKENESS and words.coverage(members) < BARE_COVERAGE
            (bare if is_bare else clusters).append(members)
    clusters = _merged(clusters, sample.vectors - sample.vectors.mean(axis=0), words, count)
    clusters.sort(key=len, reverse=True)
    names = _names(sample, clusters)
    ids = [re.sub(r"\W+", "-", name) for name in names]
    topics = [
        Topic(id=key + f"-{place}" * (key in ids[:place]), name=name, examples=sample.examples(members))
        for place, (key, name, members) in enumerate(zip(ids, names, clusters, strict=True))
    ]
    return topics, [sample.examples(members)[:BARE_EXAMPLES] for members in bare]


def _clusters(points: Floats, count: int) -> list[Ints]:
    """Ward's tree gives k-means a start that needs no seed."""
    from sklearn.cluster import AgglomerativeClustering, KMeans

    directions = np.linalg.eigh(points.T @ points)[1][:, -TREE_FEATURES:]
    some = points[:: math.ceil(len(points) / TREE_POINTS)]  # The tree's memory grows with their square.
    labels = AgglomerativeClustering(count).fit_predict(some @ directions)
    start = np.stack([some[labels == label].mean(axis=0) for label in range(count)])
    labels = KMeans(count, init=start, n_init=1).fit_predict(points)
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _merged(clusters: list[Ints], centred: Floats, words: Words, count: int | None) -> list[Ints]:
    while len(clusters) > (count or 1):
        middles = unit(np.stack([centred[members].mean(axis=0) for members in clusters]))
        profiles = unit(words.profiles(clusters))
        alike = middles @ middles.T + SHARED_WORDS * profiles @ profiles.T
        alike[np.tril_indices(len(clusters))] = -np.inf
        one, other = np.unravel_index(alike.argmax(), alike.shape)
        if not count and alike[one, other] < SAME_SUBJECT:
            break
        clusters[one] = np.r_[clusters[one], clusters.pop(other)]
    return clusters


def _names(sample: Sample, clusters: Sequence[Ints]) -> list[str]:
    """In the commonest language, where a topic has enough clauses in it."""
    languages = np.array([language_of(text) for text in sample.masked])
    known, counts = np.unique(languages[languages != UNKNOWN], return_counts=True)
    is_usual = languages == (known[counts.argmax()] if len(known) else UNKNOWN)
    named_from = [members[is_usual[members]] if is_usual[members].mean() > 0.2 else members for members in clusters]
    middles = [unit(sample.vectors[members].mean(axis=0)) for members in clusters]
    texts = [[sample.masked[index] for index in members] for members in named_from]
    return name_topics(texts, lambda names, number: embed(sample.encoder, names) @ middles[number])


def new_themes(unassigned: Sample, complaints: int) -> list[Topic]:
    """Tight clusters among the clauses that have no topic, each a real share of all the `complaints` sampled."""
    if len(unassigned.texts) < FEWEST_CLAUSES:
        return []
    themes, least = [], BAG_THEME_SIMILARITY if isinstance(unassigned.encoder, WordBagEncoder) else THEME_SIMILARITY
    for theme in find_topics(unassigned, None)[0]:
        near = unassigned.vectors @ means(unassigned.encoder, [theme.examples])[0] >= least
        if near.sum() >= max(FEWEST_CLAUSES / 2, THEME_SHARE * complaints):
            themes.append(theme.model_copy(update={"examples": theme.examples[:FEWEST_MEMBERS]}))
    return themes
