"""Finding topics in a sample of clauses: specific problems, their names, and the themes that group them.

The numbers were chosen on the sets of benchmarks/problems.py, and by reading the topics of reviews of banks' apps.
"""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from gicf_core.arrays import Floats, Ints, unit
from gicf_core.topics.catalogue import MOST_TOPICS, Topic
from gicf_core.topics.clustering import cluster, join_alike, members_of
from gicf_core.topics.naming import Candidate, Namer, describe
from gicf_core.topics.sample import Sample
from gicf_core.topics.vectors import VERDICTS, embed, means

FEWEST_CLAUSES = 20
FEWEST_MEMBERS = 3
CLUSTERS_PER_ROOT, MOST_CLUSTERS = 1.1, 128
"""A sample is first cut into this many clusters for each square root of its size, so that small problems get theirs."""
CLUSTERS_PER_WANTED_TOPIC = 1.4
WORD_SHARE, FEWEST_WORD_USES, WORD_CLARITY, COVERED_LIKENESS = 0.005, 30, 0.03, 0.86
"""The clauses that share a word are a topic if they are this many and this clear, and no cluster is this like them."""
SAME_PROBLEM, SAME_THEME = 0.82, 0.3
"""Clusters that are this alike are one topic, and topics that are this alike share a theme. See `join_alike`."""
SAMPLE_SIZES = (1_000, 8_000)
"""A larger sample gives sharper clusters. So each of the next two limits rises from one size to the other."""
LEAST_TIGHTNESS = (0.45, 0.56)
"""A cluster is about no one thing if its clauses' mean cosine to its middle is lower."""
LEAST_NAME_LIKENESS = (0.45, 0.62)
"""Nor is it if no phrase of its clauses comes this near to its middle."""
MOST_VERDICT_LIKENESS = 0.6
"""A cluster that is more like a group of bare verdicts than this, and than like any of its phrases, is one itself."""
LEAST_KEPT_SHARE = 0.4
"""The clearest clusters, up to this share, always stay, since each encoder's cosines have their own scale."""
NAME_PULL = 0.5
"""How much a name counts, beside its cluster's middle, when the examples are chosen."""
NO_TOPIC_EXAMPLES = 10


class FoundTopics(NamedTuple):
    """The topics, largest first, and examples of each cluster that has no one subject."""

    topics: list[Topic]
    no_topic: list[list[str]]


def find_topics(sample: Sample, count: int | None = None, taken_ids: Collection[str] = ()) -> FoundTopics:
    """Find the problems that the sample's clauses raise. `count` is met if it can be."""
    namer = Namer(sample)
    clusters = cluster(sample.smoothed(), _cluster_count(len(sample.texts), count))
    clusters = [members for members in clusters if len(members) >= FEWEST_MEMBERS]
    clarity = _clarities(sample, namer, clusters)
    named = sorted((own for own in clarity if own > -math.inf), reverse=True)
    least_clarity = min([0.0, *named[: max(count or 0, math.ceil(LEAST_KEPT_SHARE * len(named)))]])
    clear = [members for members, own in zip(clusters, clarity, strict=True) if own >= least_clarity]
    vague = [members for members, own in zip(clusters, clarity, strict=True) if own < least_clarity]
    clear += _scattered_problems(sample, namer, clear)

    joined = join_alike(sample, clear, -math.inf, count) if count else join_alike(sample, clear, SAME_PROBLEM)
    groups = sorted(members_of(clear, joined), key=len, reverse=True)[:MOST_TOPICS]
    topics = _as_topics(sample, namer, groups, taken_ids)
    return FoundTopics(topics, [sample.examples(members, NO_TOPIC_EXAMPLES) for members in vague])


def _cluster_count(sample_size: int, wanted_topics: int | None) -> int:
    """Return how many clusters to start from."""
    usual = min(int(CLUSTERS_PER_ROOT * math.sqrt(sample_size)), MOST_CLUSTERS)
    needed = math.ceil(CLUSTERS_PER_WANTED_TOPIC * (wanted_topics or 0))
    return min(max(usual, needed), sample_size // FEWEST_MEMBERS)


def _scattered_problems(sample: Sample, namer: Namer, clusters: list[Ints]) -> list[Ints]:
    """Return groups of clauses that share a word and are about one thing, but that no cluster stands for.

    A problem that comes up beside many different subjects is scattered over their clusters.
    """
    fewest = max(FEWEST_WORD_USES, WORD_SHARE * len(sample.texts))
    groups = [members for members in namer.clauses_by_stem() if len(members) >= fewest]
    middles = [sample.middle(members) for members in clusters]
    scattered = []
    for members, clarity in zip(groups, _clarities(sample, namer, groups), strict=True):
        middle = sample.middle(members)
        if clarity >= WORD_CLARITY and all(middle @ other < COVERED_LIKENESS for other in middles):
            scattered.append(members)
            middles.append(middle)
    return scattered


def _clarities(sample: Sample, namer: Namer, clusters: list[Ints]) -> list[float]:
    """Return the `_clarity` of each cluster."""
    verdicts = means(sample.encoder, VERDICTS)
    rankings = namer.ranked(clusters)
    return [_clarity(sample, members, names, verdicts) for members, names in zip(clusters, rankings, strict=True)]


def _clarity(sample: Sample, members: Ints, names: Sequence[Candidate], verdicts: Floats) -> float:
    """Return by how much a cluster passes the closest of three tests of being about one thing. Below 0, it fails."""
    if not names:
        return -math.inf
    middle = sample.middle(members)
    tightness = float((sample.vectors[members] @ middle).mean())
    name_likeness = max(name.likeness for name in names)
    verdict_likeness = float((verdicts @ middle).max())
    size = len(sample.texts)
    return min(
        tightness - float(np.interp(size, SAMPLE_SIZES, LEAST_TIGHTNESS)),
        name_likeness - float(np.interp(size, SAMPLE_SIZES, LEAST_NAME_LIKENESS)),
        max(MOST_VERDICT_LIKENESS, name_likeness) - verdict_likeness,
    )


def _as_topics(sample: Sample, namer: Namer, groups: list[Ints], taken_ids: Collection[str]) -> list[Topic]:
    """Return a topic for each group of clauses, with a name and an id of its own."""
    rankings = namer.ranked(groups)
    names = _distinct_names(rankings, "problem")
    themes = _theme_names(sample, namer, groups, names)
    ids = set(taken_ids)
    topics = []
    for members, ranking, name, theme in zip(groups, rankings, names, themes, strict=True):
        topic_id = _unused_id(name, ids)
        ids.add(topic_id)
        # The examples lean towards the name, so that what is counted is what the name says.
        aim = unit(sample.middle(members) + NAME_PULL * embed(sample.encoder, [name])[0])
        examples = sample.examples(members, aim=aim)
        topics.append(Topic(id=topic_id, name=name, description=describe(ranking), theme=theme, examples=examples))
    return topics


def _distinct_names(rankings: Sequence[Sequence[Candidate]], noun: str) -> list[str]:
    """Return each group's best name that does not say the same as an earlier group's, or else a numbered `noun`."""
    names = []
    used_stems = set()
    for number, ranking in enumerate(rankings, start=1):
        best = next((candidate for candidate in ranking if candidate.meaning.stems not in used_stems), None)
        names.append(best.text if best else f"{noun} {number}")
        if best:
            used_stems.add(best.meaning.stems)
    return names


def _theme_names(sample: Sample, namer: Namer, groups: list[Ints], names: list[str]) -> list[str]:
    """Return the theme of each group. One that is like no other is a theme of its own, under its own name."""
    shared = [numbers for numbers in join_alike(sample, groups, SAME_THEME) if len(numbers) > 1]
    shared_names = _distinct_names(namer.subjects(members_of(groups, shared)), "theme")
    themes = list(names)
    for numbers, theme in zip(shared, shared_names, strict=True):
        for number in numbers:
            themes[number] = theme
    return themes


def _unused_id(name: str, taken: Collection[str]) -> str:
    """Return the name with hyphens between its words, and a number if that is taken."""
    plain = re.sub(r"\W+", "-", name.replace("’", ""))
    numbered = (f"{plain}-{number}" for number in range(2, len(taken) + 2))
    return plain if plain not in taken else next(each for each in numbered if each not in taken)
