"""From a clause to its topic. The numbers were chosen on the sets of benchmarks/problems.py."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints, group_sums
from gicf_core.encoders import Encoder
from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.definitions import NO_FIT
from gicf_core.topics.evidence import Evidence, EvidenceReader
from gicf_core.topics.head import FIT_WEIGHT, TopicLayers
from gicf_core.topics.reviews import ReviewClauses

NO_TOPIC = -1
TONE_DOUBT, LENGTH_DOUBT = 0.02, 0.03
"""How much better a complaint must fit, for each unit of its review's tone and length. In a happy review it is more
often a misreading, and a long review has more chances to fit by accident."""
NEUTRAL_DOUBT, NEUTRAL_TONE_DOUBT = 0.2, 0.1
"""How much better a neutral clause that leans negative must fit, if it is to count as a complaint."""
LEAST_CHANCE = 0.25
"""A review raises a taught topic from this chance on. F1 is best near half its own value, and not at one half."""


class Matches(NamedTuple):
    """For each clause, its topic's number or NO_TOPIC, and whether it raises that topic as a problem."""

    topics: Ints
    is_raising: NDArray[np.bool_]


class Matcher:
    """Gives clauses their topics. It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoders: Sequence[Encoder]) -> None:
        """`encoders` are the catalogue's `encoder` and then, if it has one, its `foreign_encoder`."""
        self.keys = [topic.key for topic in catalogue.topics]
        self._fixed_topics: dict[str, int] = {}
        for number, topic in enumerate(catalogue.topics):
            self._fixed_topics |= {text: number for part in topic.parts for text in part.always}
        self._layers = TopicLayers.from_bytes(catalogue.learned)
        pieces_by_topic = [_as_taught(topic, self._layers.layers) for topic in catalogue.topics]
        pieces = [piece for own in pieces_by_topic for piece in own]
        self._piece_keys = [piece.key for piece in pieces]
        self._topic_of_piece = np.repeat(np.arange(len(self.keys)), [len(own) for own in pieces_by_topic])
        self._reader = EvidenceReader(catalogue.model_copy(update={"topics": pieces}), encoders)
        if not self._layers.suit(self._reader.vector_size):
            raise InputError(
                "These topics were taught with other encoders. Delete `learned:`, and give the labels again."
            )

    def match(self, clauses: ReviewClauses, load_encoder: Callable[[int], Encoder]) -> Matches:
        """Decide each clause's topic. An encoder is loaded, by its place, only if it has work."""
        pieces, is_raising = decide(self._reader.read(clauses, load_encoder), self._piece_keys, self._layers)
        matches = Matches(np.where(pieces == NO_TOPIC, NO_TOPIC, self._topic_of_piece[pieces]), is_raising)
        if not self._fixed_topics:
            return matches
        is_fixed = pc.is_in(clauses.texts, pa.array(list(self._fixed_topics), clauses.texts.type))
        for clause in np.flatnonzero(is_fixed):
            matches.topics[clause] = self._fixed_topics[clauses.texts[clause].as_py()]
            matches.is_raising[clause] = not clauses.is_praise[clause]
        return matches

    def keys_of(self, matches: Matches) -> pa.Array:
        """Return the key of each clause's topic, or null."""
        return pa.array(self.keys, pa.string()).take(pa.array(matches.topics, mask=matches.topics == NO_TOPIC))


def _as_taught(topic: Topic, taught_keys: Collection[str]) -> list[Topic]:
    """Return the pieces in which a topic is matched: itself, and each merged topic that was taught before the merge.

    The topic's own layer has learned to refuse the clauses of such a one.
    """
    kept: list[Topic] = []
    apart: list[Topic] = []
    for merged in topic.merged:
        itself, *its_pieces = _as_taught(merged, taught_keys)
        if itself.key in taught_keys:
            apart.append(itself)
        else:
            kept.append(itself)
        apart += its_pieces
    return [topic.model_copy(update={"merged": kept}), *apart]


def decide(evidence: Evidence, keys: list[str], layers: TopicLayers) -> Matches:
    """Give each clause the topic that it most clearly raises. Praise and neutral clauses may just mention one."""
    nearest, best_fits = _best_of(evidence.fits)
    is_taught = np.array([key in layers.layers for key in keys])
    if is_taught.any():
        taught_margins = _taught_margins(layers.chances(evidence, keys), evidence.clauses)
        clearest, margins = _best_of(np.where(is_taught, taught_margins, _untaught_margins(evidence, evidence.fits)))
    else:  # A clause's doubt is the same for every topic, so only its nearest needs a margin.
        clearest, margins = nearest, _untaught_margins(evidence, best_fits[:, None])[:, 0]
    is_raising = margins >= 0
    is_mentioning = ~evidence.clauses.is_raised & (best_fits >= 0)
    return Matches(np.where(is_raising, clearest, np.where(is_mentioning, nearest, NO_TOPIC)), is_raising)


def _best_of(values: Floats) -> tuple[Ints, Floats]:
    """Return the column of each row's highest value, and that value."""
    columns = values.argmax(axis=1)
    return columns, values[np.arange(len(values)), columns]


def _untaught_margins(evidence: Evidence, fits: Floats) -> Floats:
    """Return how clearly each clause raises the topics of these `fits` by their definitions. From 0 on, it does."""
    clauses = evidence.clauses
    doubt = TONE_DOUBT * evidence.review_tone + LENGTH_DOUBT * evidence.review_length
    # A plain statement, such as "the bag is in another city", is a complaint if it fits a problem closely.
    doubt += np.where(clauses.is_raised, 0, NEUTRAL_DOUBT + NEUTRAL_TONE_DOUBT * evidence.tone)
    may_raise = clauses.is_raised | (~clauses.is_praise & (evidence.tone < 0))
    return np.where(may_raise[:, None], fits - doubt[:, None], NO_FIT)


def _taught_margins(chances: Floats, clauses: ReviewClauses) -> Floats:
    """Return the same from what labels taught, on about the same scale.

    Several doubtful clauses can add up to a likely topic, so a review's likeliest clause gets the review's own chance.
    """
    tiny = np.finfo(float).eps
    of_reviews = -np.expm1(group_sums(np.log1p(-chances.clip(max=1 - tiny)), clauses.sizes))
    highest = np.maximum.reduceat(chances, clauses.starts, axis=0)
    credited = np.where(chances == highest[clauses.reviews], of_reviews[clauses.reviews], chances)
    margins: Floats = np.log(credited.clip(min=tiny) / LEAST_CHANCE) / FIT_WEIGHT
    return margins
