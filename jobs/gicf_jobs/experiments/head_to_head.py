"""Measuring a candidate model against an alias's holder, on the same reviews or sentences."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.errors import InputError
from gicf_core.metrics import Ranking, Statistic, bootstrap, measure
from gicf_core.model import SentimentModel
from gicf_core.neutral import LABELS, NEUTRAL, POSITIVE, classify, macro_f1
from gicf_jobs.config import Settings
from gicf_jobs.inference.evaluation import as_metrics, score_labelled, score_rated_reviews
from gicf_jobs.sources.labelled_sentences import LabelledSentences
from gicf_jobs.sources.source import Source
from gicf_jobs.tracking.runs import Run

# Round numbers, for a summary that is quick to make and to read.
FLIP_SENTENCES = 2_000
"""Of the reviews' sentences, how many both models label on the driver."""
EXAMPLES_PER_FLIP = 2
EXAMPLE_CHARS = 300

REVIEWS_ROLE = "test"
"""What rated reviews are called in MLflow's metrics and datasets."""


@dataclass(frozen=True)
class Contest:
    """A set of labelled items, reviews or sentences, with each model's scores for them."""

    role: str
    """What the set is called in MLflow."""
    classes: Ints
    """Each item's true class."""
    groups: Ints
    """Each item's review. The bootstrap draws whole reviews."""
    candidate_scores: Floats
    holder_scores: Floats | None
    """None if nobody holds the alias."""
    sentences: Sequence[str]
    """The items if they are sentences, or else some sentences of the reviews."""


def contest_on_sentences(
    candidate: SentimentModel, holder: SentimentModel | None, labelled: LabelledSentences, run: Run
) -> Contest:
    """Score labelled sentences with both models."""
    role = f"sentences.{labelled.name}"
    run.log_dataset(role, labelled.name, labelled.digest)
    holder_scores = score_labelled(holder, labelled) if holder else None
    candidate_scores = score_labelled(candidate, labelled)
    return Contest(role, labelled.classes, labelled.groups, candidate_scores, holder_scores, labelled.texts)


def contest_on_reviews(
    candidate: SentimentModel, holder: SentimentModel | None, source: Source, settings: Settings, run: Run
) -> Contest:
    """Score the positive and negative reviews with both models."""
    if holder:
        _check_same_scale(candidate, holder, settings)
    rated = score_rated_reviews(candidate, source, settings, details=True)
    run.log_dataset(REVIEWS_ROLE, source.name, rated.digest)
    classes = rated.classes
    candidate_scores = rated.scores
    holder_scores = None
    if holder:
        by_holder = score_rated_reviews(holder, source, settings)
        # The two models' splitters may disagree on which reviews hold a sentence. The order is the same for both.
        scored_by_both = set(rated.review_ids) & set(by_holder.review_ids)
        kept_of_candidate = np.array([review_id in scored_by_both for review_id in rated.review_ids])
        kept_of_holder = np.array([review_id in scored_by_both for review_id in by_holder.review_ids])
        classes = classes[kept_of_candidate]
        candidate_scores = candidate_scores[kept_of_candidate]
        holder_scores = by_holder.scores[kept_of_holder]
    if len(set(classes)) < 2:
        raise InputError(f"{source.name} needs both positive and negative reviews to tell two models apart.")
    sentences = list(islice(chain.from_iterable(rated.sentences), FLIP_SENTENCES))
    return Contest(REVIEWS_ROLE, classes, np.arange(len(classes)), candidate_scores, holder_scores, sentences)


def _check_same_scale(candidate: SentimentModel, holder: SentimentModel, settings: Settings) -> None:
    """Refuse to guess the reviews' rating scale if the models were trained on different ones."""
    if candidate.manifest["rating_scale"] != holder.manifest["rating_scale"] and not settings.input.rating_scale:
        raise InputError(
            "The candidate and the holder were trained on different rating scales. "
            "Give these reviews' own, as in --set input.rating_scale=1-5."
        )


def measure_contest(
    contest: Contest, candidate: SentimentModel, holder: SentimentModel | None, run: Run
) -> dict[str, Any]:
    """Return each model's deciding figure and the candidate's gain, and log all their figures to MLflow.

    The gain's interval comes from resampling the same items for both models.
    """
    metric = "macro_f1_own_band" if NEUTRAL in contest.classes else "balanced_accuracy"
    each_item_once = np.ones_like(contest.classes)
    result: dict[str, Any] = {"data": contest.role, "items": len(contest.classes), "metric": metric}

    def measure_model(model: SentimentModel, scores: Floats, prefix: str) -> Statistic:
        run.log_metrics(as_metrics(prefix, measure(scores, contest.classes, contest.groups, model.neutral_band)))
        return _deciding_statistic(scores, contest.classes, model.neutral_band)

    of_candidate = measure_model(candidate, contest.candidate_scores, contest.role)
    result["candidate"] = of_candidate(each_item_once)
    if holder and contest.holder_scores is not None:
        of_holder = measure_model(holder, contest.holder_scores, f"holder.{contest.role}")
        gain = bootstrap(lambda weights: of_candidate(weights) - of_holder(weights), contest.groups)
        run.log_metrics(as_metrics(f"gain.{contest.role}", {metric: gain}))
        result["holder"] = of_holder(each_item_once)
        result["gain"] = asdict(gain)
    return result


def _deciding_statistic(scores: Floats, classes: Ints, neutral_band: float) -> Statistic:
    """Return macro-F1 over three classes if some items are neutral, or else balanced accuracy."""
    if NEUTRAL not in classes:
        return Ranking(scores, classes == POSITIVE).balanced_accuracy
    predicted = classify(scores, neutral_band)
    return lambda weights: macro_f1(classes, predicted, weights)


def find_flips(contest: Contest, candidate: SentimentModel, holder: SentimentModel) -> dict[str, Any]:
    """Count the sentences whose label the candidate would change. The examples are those whose score moves most."""
    if contest.role == REVIEWS_ROLE:  # Its scores are those of whole reviews.
        new_scores = candidate.score_sentences(contest.sentences)
        old_scores = holder.score_sentences(contest.sentences)
    else:
        assert contest.holder_scores is not None
        new_scores = contest.candidate_scores
        old_scores = contest.holder_scores
    new_classes = classify(new_scores, candidate.neutral_band)
    old_classes = classify(old_scores, holder.neutral_band)

    sentences_by_flip: dict[tuple[str, str], list[str]] = {}
    for index in np.argsort(-np.abs(new_scores - old_scores), kind="stable"):
        if new_classes[index] != old_classes[index]:
            flip = (LABELS[old_classes[index]], LABELS[new_classes[index]])
            sentences_by_flip.setdefault(flip, []).append(contest.sentences[index])

    counts = {}
    examples = []
    commonest_first = sorted(sentences_by_flip.items(), key=lambda item: len(item[1]), reverse=True)
    for (before, after), sentences in commonest_first:
        counts[f"{before} to {after}"] = len(sentences)
        for sentence in sentences[:EXAMPLES_PER_FLIP]:
            examples.append({"from": before, "to": after, "sentence": sentence[:EXAMPLE_CHARS]})
    return {"sentences": len(contest.sentences), "counts": counts, "examples": examples}
