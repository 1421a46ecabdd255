"""The layers that the train step adds to a GICF head: attention, the verdict and context."""

from itertools import islice

import numpy as np

from gicf_core import verdict
from gicf_core.head import Head
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import as_batch, balanced_sample, count_training_reviews, read_pool
from gicf_jobs.pipeline.validation import ValidationReviews

ATTENTION_REVIEWS = 4_000
"""The most reviews that the attention layer learns from. A round number."""
WORD_REVIEWS = 12_500
"""The most reviews of each class whose words are read, in the driver's memory. A round number."""


def add_review_layers(context: Context, head: Head, validation: ValidationReviews) -> Head:
    """The head, with the layers that read whole reviews fitted to the training reviews."""
    embedded = context.done["embed"]
    count = min(ATTENTION_REVIEWS, count_training_reviews(embedded["reviews"]))
    reviews = as_batch(balanced_sample(embedded, ["label", "size", "vectors"], count, context.settings.seed))
    head = verdict.fit_attention(head, reviews)
    if len(validation.texts) >= verdict.FEWEST_BLENDING_REVIEWS:
        head = _add_verdict_words(context, head, validation)
    return head.with_context()


def _add_verdict_words(context: Context, head: Head, validation: ValidationReviews) -> Head:
    """Let the verdict read a review's words too, weighed against its sentences' scores on the validation reviews."""
    negative = _prepared_reviews(context, "negative")
    positive = _prepared_reviews(context, "positive")
    is_positive = np.repeat([False, True], [len(negative), len(positive)])
    head = verdict.fit_words(head, negative + positive, is_positive)
    return verdict.blend(head, validation.batch, validation.sentences)


def _prepared_reviews(context: Context, pool: str) -> list[list[str]]:
    """The sentences of each of a pool's first WORD_REVIEWS reviews, whether or not they were embedded."""
    rows = islice(read_pool(context.done["prepare"], pool, ["sentences"]), WORD_REVIEWS)
    return [row["sentences"] for row in rows]
