"""When a work folder's kept model no longer suits the reviews, and should be trained again. It needs no Spark."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from gicf_core.text.tokens import NUMBER, SYMBOL, tokeniser
from gicf_core.text.word_lists import function_words
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import VALIDATION, read_pool, read_rows
from gicf_jobs.pipeline.prepare import VOCABULARY_FILE

LEAST_FAMILIARITY = 0.8
"""Chosen on reviews of apps, restaurants and electronics, with vocabularies from 240 and 1,200 of them. Sets of 50
more from the same source gave 0.91 or more, and reviews from either of the other two at most 0.76."""
FEWEST_WORDS = 500
"""About the words in 50 short reviews. Fewer are not judged."""
SAMPLED_WORDS = 20_000
"""A round number that bounds the driver's work."""
MOST_GROWTH = 2
"""A model that had fewer reviews than it can use is outgrown by so many times as many. A judgement."""


def advise_retraining(context: Context, scores: Output) -> list[str]:
    """Warn if the model that made these scores should be trained again, and return the reasons."""
    prepared = context.done["prepare"]
    reasons = []
    familiarity = _familiarity(prepared, scores)
    if familiarity < LEAST_FAMILIARITY:
        reasons.append(f"the text has drifted, and new reviews use the words it knows only {familiarity:.0%} as often")
    trained_on = sum(prepared["reviews"].values())
    if trained_on < context.settings.train.max_reviews and scores["rated"] > MOST_GROWTH * trained_on:
        reasons.append(f"it learned from {trained_on:,} rated reviews, and there are now {scores['rated']:,}")
    if reasons:
        console.warn(f"It is time to train the model again: {'; and '.join(reasons)}. Repeat this run with --retrain.")
    return reasons


def _familiarity(prepared: Output, scores: Output) -> float:
    """How often the reviews last scored use the training vocabulary, against those held out of training. 1 is alike."""
    validation = chain.from_iterable(read_pool(prepared, pool, ["tokens"]) for pool in VALIDATION)
    held_out = _subject_words(chain.from_iterable(review["tokens"] for review in validation))
    new = _subject_words(map(tokeniser(prepared.inputs["tokens"]), _last_scored_sentences(scores)))
    vocabulary = set((prepared.location / VOCABULARY_FILE).read_json())
    known_held_out = sum(word in vocabulary for word in held_out)
    if len(new) < FEWEST_WORDS or not known_held_out:
        return 1.0
    known_new = sum(word in vocabulary for word in new)
    return (known_new / len(new)) / (known_held_out / len(held_out))


def _last_scored_sentences(scores: Output) -> Iterator[str]:
    for name in scores["scored_files"]:
        for rows in read_rows(scores.location / name, ["sentence"]):
            yield from (row["sentence"] for row in rows)


def _subject_words(tokenised_sentences: Iterable[str]) -> list[str]:
    """The first words of the sentences, without those like "the", which would hide a change of subject."""
    left_out = {*function_words(), NUMBER, SYMBOL}
    tokens = chain.from_iterable(sentence.split() for sentence in tokenised_sentences)
    return list(islice((token for token in tokens if token.isalpha() and token not in left_out), SAMPLED_WORDS))
