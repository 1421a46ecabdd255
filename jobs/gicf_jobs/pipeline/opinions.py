"""What the train job adds to the GICF layer, outside `paper`: context, the verdict, requests and reservations."""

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
from gicf_jobs.pipeline.pools import TRAINING, Row, Share, as_batch, read_pool, training_pools

CUES = {"contrast": CONTRAST, "concession": CONCESSION, "request": requests.CUES}
CONTEXT = np.array([0.6, 0.15, -0.5, 0.3, 0.5])
"""See `Head.context`. Ratings cannot teach these: they would give every sentence its review's score."""
ATTENTION_REVIEWS = 4_000
WORD_REVIEWS = 12_500
"""Of each class. They are held in the driver's memory."""


def add_opinion_layers(context: Context, plain: SentimentModel, held_out: list[Row]) -> Head:
    embedded = context.done["embed"]
    pools, share = training_pools(embedded["reviews"]), Share(seed=context.settings.seed)
    count = min(ATTENTION_REVIEWS, sum(embedded["reviews"][pool] for pool in pools))
    rows = next(share.balanced(embedded, pools, ["label", "size", "vectors", "sentences"], count))
    reviews = as_batch(rows)
    head = verdict.fit_attention(plain.head, reviews)

    if len(held_out) >= verdict.FEWEST_BLENDING_REVIEWS:
        sides = [_sentences(context, pool) for pool in TRAINING[:2]]
        head = verdict.fit_words(head, sides[0] + sides[1], np.repeat([False, True], [*map(len, sides)]))
        head = verdict.blend(
            head, as_batch(held_out), as_column([each for row in held_out for each in row["sentences"]])
        )

    if context.settings.preset == "accurate":  # A CNN's few features hold little but sentiment, so it has only cues.
        cued = requests.matches([each for row in rows for each in row["sentences"]], requests.CUES)
        head = replace(
            head, request=requests.fit_requests(reviews.features, cued, plain.embed(requests.example_requests()))
        )
        head = replace(head, reservation=_reservation_layer(context, plain, reviews))
    return replace(head, context=CONTEXT)


def _sentences(context: Context, pool: str) -> list[list[str]]:
    return [row["sentences"] for row in islice(read_pool(context.done["prepare"], pool, ["sentences"]), WORD_REVIEWS)]


def _reservation_layer(context: Context, plain: SentimentModel, reviews: Batch) -> Floats | None:
    praising = as_column([each for review in _sentences(context, TRAINING[1]) for each in review])
    cued = praising.filter(requests.matches(praising, reservations.CUES))[: reservations.MOST_CUED]
    if len(cued) < reservations.FEWEST_CUED:
        return None
    vectors, is_praising = reviews.features, np.repeat(reviews.labels > 0.5, reviews.sizes)
    return reservations.fit_reservations(plain.embed(cued), vectors[is_praising], vectors, plain.head.logits(vectors))
