"""The random sample that people are asked to label, to_label.csv, and how much of it can correct the shares."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.labels import NO_PROBLEM, SEPARATOR
from gicf_jobs.topics.label_files import SAMPLE_COLUMNS, as_cell, as_csv, text_digest
from gicf_jobs.topics.sampling import ReviewPool, raised_topics, review_texts

SAMPLE_SIZE = 200
# These three are judgements.
FEWEST_FAIR_LABELS = 30
LEAST_LABELLED_SHARE = 0.9
"""Someone who labels only the rows that catch their eye, such as the wrong ones, has not labelled a random sample."""
MOST_LATER_SHARE = 0.5
"""A sample no longer speaks for a table of which more than this arrived after the draw."""


class DrawnSample(NamedTuple):
    """A new sample, and its to_label.csv."""

    digests: dict[str, str]
    """The `text_digest` of each review, by id and in the order of the draw."""
    content: bytes


def draw_sample(mentions: ReviewPool, catalogue: Catalogue) -> DrawnSample:
    """Draw the reviews to label, each with the topics that gicf gave it as a suggestion."""
    rows = mentions.sample(["kind", "topic", "text"], SAMPLE_SIZE)
    all_names = [topic.name.casefold() for topic in catalogue.topics]
    # A suggestion must be fit to copy into `problems`, so a name that two topics share gives way to the id.
    names = {
        topic.key: topic.name if all_names.count(topic.name.casefold()) == 1 else topic.key
        for topic in catalogue.topics
    }
    texts = {review_id: as_cell(text) for review_id, text in review_texts(rows).items()}
    lines = [
        (review_id, texts[review_id], f"{SEPARATOR} ".join(names[key] for key in keys) or NO_PROBLEM, "")
        for review_id, keys in raised_topics(rows).items()
    ]
    digests = {review_id: text_digest(text) for review_id, text in texts.items()}
    return DrawnSample(digests, as_csv(SAMPLE_COLUMNS, lines))


class FairSample(NamedTuple):
    """The labelled reviews that are a random sample of the table, or of the part of it that was there at the draw."""

    review_ids: list[str]
    later_share: float
    """The share of the table that arrived after the draw."""
    is_begun: bool
    """Whether any review of the draw is labelled."""

    @property
    def is_worth_keeping(self) -> bool:
        """Whether a new draw would undo work that corrects the shares, or that will once it is finished."""
        return self.is_begun and self.later_share <= MOST_LATER_SHARE

    @property
    def is_usable(self) -> bool:
        """Whether it may correct the shares."""
        return len(self.review_ids) >= FEWEST_FAIR_LABELS and self.later_share <= MOST_LATER_SHARE


def fair_sample(
    drawn: Sequence[str], drawn_from: int, labelled: Collection[str], gone: Collection[str], all_reviews: int
) -> FairSample:
    """Return the labelled reviews in the longest start of the draw that is nearly all labelled.

    Any start of a random order is a random sample, so people may stop where they like. `gone` are labelled reviews that
    the table no longer has.
    """
    staying = [review_id for review_id in drawn if review_id not in gone]
    found: list[str] = []
    fair_count = 0
    for seen, review_id in enumerate(staying, start=1):
        if review_id in labelled:
            found.append(review_id)
            if len(found) >= LEAST_LABELLED_SHARE * seen:
                fair_count = len(found)
    staying_share = len(found) / (len(found) + len(drawn) - len(staying)) if found else 1
    later_share = max(0.0, 1 - drawn_from * staying_share / max(all_reviews, 1))
    return FairSample(found[:fair_count], later_share, is_begun=bool(found))
