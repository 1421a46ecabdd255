"""From a sample of clauses to a catalogue: its encoders, its ignored words, and its topics or their examples."""

from collections.abc import Callable, Sequence

from gicf_core.encoders import Encoder
from gicf_core.errors import InputError
from gicf_core.languages import MULTILINGUAL_ENCODER, is_mixed, language_shares, seems_english
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.finding import FEWEST_CLAUSES, Sample, find_topics
from gicf_core.topics.wording import find_ignored

TOPIC_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LANGUAGE_CLAUSES = 1_000
Encoders = Callable[[str], Encoder]


class TooFewComplaintsError(InputError):
    """The reviews hold too few complaints and requests to find topics in."""


def found(texts: Sequence[str], count: int | None, encoder: str | None, load: Encoders) -> Catalogue:
    if len(texts) >= FEWEST_CLAUSES:
        (name, foreign), ignored = encoders_for(texts, encoder), find_ignored(texts)
        sample = Sample.of([*filter(seems_english, texts)] if foreign else texts, ignored, load(name))
        topics, bare = find_topics(sample, count) if len(sample.texts) >= FEWEST_CLAUSES else ([], [])
        if topics:
            return Catalogue(encoder=name, foreign_encoder=foreign, ignore=ignored, topics=topics, no_topic=bare)
    raise TooFewComplaintsError(
        f"Too few complaints and requests to find topics in. At least {FEWEST_CLAUSES} must have a subject."
    )


def encoders_for(texts: Sequence[str], named: str | None) -> tuple[str, str | None]:
    """The multilingual encoder groups by mood as well as by subject, so English finds the topics if there is enough."""
    if named or not is_mixed(shares := language_shares(texts[:LANGUAGE_CLAUSES])):
        return named or TOPIC_ENCODER, None
    return (TOPIC_ENCODER, MULTILINGUAL_ENCODER) if shares.get("en", 0) >= 0.5 else (MULTILINGUAL_ENCODER, None)
