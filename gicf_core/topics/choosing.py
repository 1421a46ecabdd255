"""From a sample of clauses to a catalogue: its encoders, its ignored words, and its topics."""

from collections.abc import Callable, Sequence

from gicf_core.encoders import Encoder
from gicf_core.errors import InputError
from gicf_core.languages import MULTILINGUAL_ENCODER, is_mixed, language_shares, seems_english
from gicf_core.text.columns import as_column
from gicf_core.topics.catalogue import MOST_TOPICS, Catalogue, Topic
from gicf_core.topics.definitions import Definitions
from gicf_core.topics.finding import FEWEST_CLAUSES, find_topics
from gicf_core.topics.reviews import Complaints
from gicf_core.topics.sample import Sample
from gicf_core.topics.wording import find_ignored

TOPIC_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LANGUAGE_CLAUSES = 1_000
"""So many clauses tell the corpus's languages. A round number."""
NEW_FIT, NEW_SHARE, FEWEST_NEW_CLAUSES = 0.15, 0.01, 10
"""A new problem needs this share and number of all complaints to fit it this well. Judgements."""
KNOWN_LIKENESS = 0.7
"""A problem that is this like a known topic is not new. A judgement."""

Encoders = Callable[[str], Encoder]
"""Loads an encoder by its name."""


class TooFewComplaintsError(InputError):
    """The reviews hold too few complaints and requests to find topics in."""


def found(complaints: Complaints, count: int | None, encoder: str | None, load: Encoders) -> Catalogue:
    """Return the topics that these complaints and requests raise: `count` of them, or as many as there are."""
    if len(complaints) >= FEWEST_CLAUSES:
        name, foreign_name = encoders_for(list(complaints), encoder)
        ignored = find_ignored(complaints)
        sample = encoded(complaints, ignored, load(name), english_only=foreign_name is not None)
        if len(sample.texts) >= FEWEST_CLAUSES:
            topics, no_topic = find_topics(sample, count)
            if topics:
                return Catalogue(
                    encoder=name, foreign_encoder=foreign_name, ignore=ignored, topics=topics, no_topic=no_topic
                )
    raise TooFewComplaintsError(
        f"Too few complaints and requests to find topics in. At least {FEWEST_CLAUSES} must have a subject."
    )


def new_topics(known: Catalogue, unassigned: Complaints, all_complaints: int, load: Encoders) -> list[Topic]:
    """Return a topic for each new problem in `unassigned`, which are those of `all_complaints` that got no topic."""
    encoder = load(known.encoder or TOPIC_ENCODER)
    sample = encoded(unassigned, known.ignore, encoder, english_only=known.foreign_encoder is not None)
    if len(sample.texts) < FEWEST_CLAUSES:
        return []
    candidates = find_topics(sample, taken_ids={topic.key for topic in known.topics}).topics
    if not candidates:
        return []
    definitions = Definitions(known.model_copy(update={"topics": candidates}), encoder)
    close_counts = (definitions.fits(as_column(sample.masked), sample.vectors) >= NEW_FIT).sum(axis=0)
    likeness_to_known = (definitions.vectors @ Definitions(known, encoder).vectors.T).max(axis=1)
    is_new = (close_counts >= max(FEWEST_NEW_CLAUSES, NEW_SHARE * all_complaints)) & (
        likeness_to_known < KNOWN_LIKENESS
    )
    new = [topic for topic, is_kept in zip(candidates, is_new, strict=True) if is_kept]
    return new[: max(0, MOST_TOPICS - len(known.topics))]


def encoders_for(texts: Sequence[str], named: str | None) -> tuple[str, str | None]:
    """Return the encoder that finds the topics, and the one for clauses that are not in English if one is needed.

    The multilingual encoder groups by mood as well as by subject, so English finds the topics if there is enough.
    """
    if named:
        return named, None
    shares = language_shares(texts[:LANGUAGE_CLAUSES])
    if not is_mixed(shares):
        return TOPIC_ENCODER, None
    if shares.get("en", 0) >= 0.5:
        return TOPIC_ENCODER, MULTILINGUAL_ENCODER
    return MULTILINGUAL_ENCODER, None


def encoded(complaints: Complaints, ignored: Sequence[str], encoder: Encoder, english_only: bool) -> Sample:
    """Return the sample of the complaints that this encoder is to read."""
    if english_only:
        complaints = {text: review_id for text, review_id in complaints.items() if seems_english(text)}
    return Sample.of(complaints, ignored, encoder)
