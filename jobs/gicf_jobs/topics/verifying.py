"""Correcting the summary's shares by the labelled random sample."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from gicf_core.metrics import Estimate
from gicf_core.topics.correction import corrected_share
from gicf_core.topics.learning import TopicQuality
from gicf_jobs.inference.groups import NO_GROUP, Groups
from gicf_jobs.topics.counting import ALL_GROUPS
from gicf_jobs.topics.sampling import raised_topics
from gicf_jobs.topics.teaching import Taught
from gicf_jobs.topics.to_label import FairSample


class CheckedReview(NamedTuple):
    """A labelled review, with three opinions of which topics it raises."""

    group: int
    is_sampled: bool
    """Whether it belongs to the fair sample."""
    labelled: frozenset[str]
    assigned: frozenset[str]
    """What the mentions say. It was learned from this review's own label, and so flatters gicf."""
    held_out: frozenset[str]
    """What gicf says when it has not seen this review's label."""


@dataclass(frozen=True)
class Verification:
    """What people's labels say of gicf's counts. The default has no labels, and corrects nothing."""

    reviews: list[CheckedReview] = field(default_factory=list)
    judged: frozenset[str] = frozenset()
    """The keys of the topics that the labels speak of."""
    later_share: float = 0.0
    """The share of the table that arrived after the sample was drawn."""
    quality: Mapping[str, TopicQuality] = field(default_factory=dict)

    def corrected_share(self, keys: Collection[str], group: int, raised: int, all_reviews: int) -> Estimate | None:
        """Return the share of a group's reviews that people would give any of these topics, if the labels can tell.

        gicf counted `raised` of the group's `all_reviews` as complaining of those topics or asking about them.
        """
        reviews = [review for review in self.reviews if group in (ALL_GROUPS, review.group)]
        sample = [review for review in reviews if review.is_sampled]
        if not (sample and self.judged.issuperset(keys)):
            return None
        raised -= sum(not review.assigned.isdisjoint(keys) for review in reviews)
        raised += sum(not review.held_out.isdisjoint(keys) for review in reviews)
        truth = [not review.labelled.isdisjoint(keys) for review in sample]
        predicted = [not review.held_out.isdisjoint(keys) for review in sample]
        corrected = corrected_share(raised, all_reviews, truth, predicted)
        if corrected is None:
            return None
        # The later reviews were not sampled. The interval allows for their needing no correction, or twice as much.
        doubt = self.later_share * abs(corrected.share - raised / all_reviews)
        return Estimate(corrected.share, max(0.0, corrected.low - doubt), min(1.0, corrected.high + doubt))


def verify(taught: Taught, mentions: pa.Table, sample: FairSample, groups: Groups) -> Verification:
    """Set people's labels beside the labelled reviews' `mentions`, which have `kind`, `topic` and `group_key`."""
    group_numbers = {key: number for number, key in enumerate(groups.keys)}
    group_keys = dict(zip(mentions["review_id"].to_pylist(), mentions["group_key"].to_pylist(), strict=True))
    sampled = set(sample.review_ids) if sample.is_usable else set()
    reviews = [
        CheckedReview(
            group=group_numbers.get(group_keys[review_id], NO_GROUP),
            is_sampled=review_id in sampled,
            labelled=taught.people[review_id],
            assigned=frozenset(keys),
            held_out=taught.held_out[review_id],
        )
        for review_id, keys in raised_topics(mentions).items()
    ]
    return Verification(reviews, taught.judged, sample.later_share, taught.quality)
