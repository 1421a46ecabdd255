"""The layers that the train step adds to a GICF head: attention, the verdict, requests, reservations and context."""

from dataclasses import replace
from itertools import islice

import numpy as np

from gicf_core import requests, reservations, verdict
from gicf_core.arrays import Floats
from gicf_core.head import Head
from gicf_core.model import SentimentModel
from gicf_core.objective import Batch
from gicf_core.text.clauses import CONCESSION, CONTRAST
from gicf_core.text.columns import as_column
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import Row, as_batch, balanced_sample, count_training_reviews, read_pool, sentences_of
from gicf_jobs.pipeline.validation import ValidationReviews

CUES = {"contrast": CONTRAST, "concession": CONCESSION, "request": requests.CUES}
"""The patterns that such a model carries in its manifest."""
CONTEXT_WEIGHTS = np.array([0.6, 0.15, -0.5, 0.3, 0.5])
"""How much a sentence's neighbours move its score; see `Head.context`. They are fixed, because ratings would teach
every sentence its review's score. There is no record of what they were chosen on."""
ATTENTION_REVIEWS = 4_000
"""The most reviews that the attention, request and reservation layers learn from. A round number."""
WORD_REVIEWS = 12_500
"""The most reviews of each class whose words are read, in the driver's memory. A round number."""


def add_opinion_layers(
    context: Context, plain_model: SentimentModel, validation: ValidationReviews, learns_from_cues: bool
) -> Head:
    """The plain model's head, with the further layers fitted to the training reviews.

    The layers for requests and reservations, which learn from cue patterns, are added only if `learns_from_cues`.
    """
    embedded = context.done["embed"]
    count = min(ATTENTION_REVIEWS, count_training_reviews(embedded["reviews"]))
    rows = balanced_sample(embedded, ["label", "size", "vectors", "sentences"], count, context.settings.seed)
    reviews = as_batch(rows)
    head = verdict.fit_attention(plain_model.head, reviews)
    if len(validation.texts) >= verdict.FEWEST_BLENDING_REVIEWS:
        head = _add_verdict_words(context, head, validation)
    if learns_from_cues:
        head = replace(
            head,
            request=_fit_request_layer(plain_model, rows, reviews),
            reservation=_fit_reservation_layer(context, plain_model, reviews),
        )
    return replace(head, context=CONTEXT_WEIGHTS)


def _add_verdict_words(context: Context, head: Head, validation: ValidationReviews) -> Head:
    """Let the verdict read a review's words too, weighed against its sentences' scores on the validation reviews."""
    negative = _prepared_reviews(context, "negative")
    positive = _prepared_reviews(context, "positive")
    is_positive = np.repeat([False, True], [len(negative), len(positive)])
    head = verdict.fit_words(head, negative + positive, is_positive)
    return verdict.blend(head, validation.batch, validation.sentences)


def _fit_request_layer(plain_model: SentimentModel, rows: list[Row], reviews: Batch) -> Floats:
    """A layer that tells requests, learned from the sentences with a request's cue and from built-in examples."""
    has_cue = requests.matches(sentences_of(rows), requests.CUES)
    return requests.fit_requests(reviews.features, has_cue, plain_model.embed(requests.example_requests()))


def _fit_reservation_layer(context: Context, plain_model: SentimentModel, reviews: Batch) -> Floats | None:
    """A layer that tells mild complaints, learned from cued sentences of positive reviews; None if those are few."""
    sentences = as_column([sentence for review in _prepared_reviews(context, "positive") for sentence in review])
    cued = sentences.filter(requests.matches(sentences, reservations.CUES))[: reservations.MOST_CUED]
    if len(cued) < reservations.FEWEST_CUED:
        return None
    vectors = reviews.features
    is_in_positive_review = np.repeat(reviews.labels > 0.5, reviews.sizes)
    return reservations.fit_reservations(
        plain_model.embed(cued), vectors[is_in_positive_review], vectors, plain_model.head.logits(vectors)
    )


def _prepared_reviews(context: Context, pool: str) -> list[list[str]]:
    """The sentences of each of a pool's first WORD_REVIEWS reviews, whether or not they were embedded."""
    rows = islice(read_pool(context.done["prepare"], pool, ["sentences"]), WORD_REVIEWS)
    return [row["sentences"] for row in rows]
