"""`gicf promote`: move an alias to a candidate model, if it beats the holder on the same data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.errors import GicfError, InputError
from gicf_core.metrics import Estimate, Ranking, Statistic, bootstrap, measure
from gicf_core.model import SentimentModel
from gicf_core.neutral import LABELS, NEUTRAL, POSITIVE, classify, macro_f1
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.config import Settings
from gicf_jobs.inference.evaluation import as_metrics, score_labelled, score_rated_reviews
from gicf_jobs.sources.labelled_sentences import LabelledSentences, read_labelled_sentences
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.registry import Alias
from gicf_jobs.tracking.runs import Result, Run, track

FLIP_SENTENCES = 2_000
"""Of the reviews' sentences, how many both models label on the driver."""
FLIP_EXAMPLES = 2
"""Of each kind of flip."""


class RefusedPromotionError(GicfError):
    exit_status = 3


@dataclass(frozen=True)
class Contest:
    """The same items, scored by the candidate and then by the holder, if there is one."""

    role: str
    classes: Ints
    groups: Ints
    scores: list[Floats]
    sentences: Sequence[str]


def run(settings: Settings, model_name: str, to: str, reviews: str | None, sentences: str | None) -> Result:
    """Returns a result whether or not the alias moved."""
    alias = Alias.parse(to)
    if settings.precision != "auto":
        raise InputError("A model is registered and measured in its own precision. Leave precision unset.")
    source = open_source(reviews, settings.input, need_rating=True) if reviews else None
    labelled = read_labelled_sentences(sentences) if sentences else None
    candidate = load_model(model_name)
    with track(settings, "promote", {"model": model_name}, candidate, name=f"promote {alias}") as run:
        return _promote(candidate, alias, source, labelled, settings, run)


def _promote(
    candidate: SentimentModel,
    alias: Alias,
    reviews: Source | None,
    sentences: LabelledSentences | None,
    settings: Settings,
    run: Run,
) -> Result:
    held = alias.holder()
    if held and not (reviews or sentences):
        raise InputError(f"Version {held} holds {alias}. Give --sentences or --reviews to measure both models on.")
    models = [candidate, *([load_model(alias.version_uri(held))] if held else [])]
    contests = [
        *([_on_sentences(models, sentences, run)] if sentences else []),
        *([_on_reviews(models, reviews, settings, run)] if reviews else []),
    ]
    results = [_judge(contest, models, run) for contest in contests]
    result: dict[str, Any] = {
        "alias": str(alias),
        "model_id": candidate.model_id,
        "holder": held and {"version": held, "model_id": models[1].model_id},
        "measured": results,
        "flips": _flips(models, contests[0]) if held else None,
        "run_id": run.id,
    }
    reason = _objection(alias, models, results[0]) if held else None
    version = None if reason else alias.register(candidate, run)
    if version and alias.holder() != held:
        reason = f"{alias} was moved while the models were being measured. Run this again."
    elif version:
        alias.move_to(version)
        result |= {"version": version, "roll_back": alias.command_to_restore(held)}
    outcome = "refused" if reason else "promoted"
    run.set_tags({"gicf.alias": alias, "gicf.promotion": outcome, "mlflow.runName": f"{outcome} {alias}"})
    result |= {"promoted": reason is None, "reason": reason}
    run.client.log_dict(run.id, result, "promotion.json")
    return result


def _on_sentences(models: Sequence[SentimentModel], labelled: LabelledSentences, run: Run) -> Contest:
    role = f"sentences.{labelled.name}"
    run.log_dataset(role, labelled.name, labelled.digest)
    scores = [score_labelled(model, labelled) for model in models]
    return Contest(role, labelled.classes, labelled.groups, scores, labelled.texts)


def _on_reviews(models: Sequence[SentimentModel], source: Source, settings: Settings, run: Run) -> Contest:
    rated = [score_rated_reviews(model, source, settings, details=model is models[0]) for model in models]
    run.log_dataset("test", source.name, rated[0].digest)
    # Two splitters may disagree on which reviews hold a sentence.
    shared = set.intersection(*(set(each.review_ids) for each in rated))
    paired = [np.array([review in shared for review in each.review_ids]) for each in rated]
    classes = rated[0].classes[paired[0]]
    if len(set(classes)) < 2:
        raise InputError(f"{source.name} needs both positive and negative reviews to tell two models apart.")
    scores = [each.scores[kept] for each, kept in zip(rated, paired, strict=True)]
    sentences = list(islice(chain.from_iterable(rated[0].sentences), FLIP_SENTENCES))
    return Contest("test", classes, np.arange(len(classes)), scores, sentences)


def _judge(contest: Contest, models: Sequence[SentimentModel], run: Run) -> dict[str, Any]:
    """Each model's figure, and the difference with an interval from resampling the same items for both."""
    three_classes = NEUTRAL in contest.classes
    metric = "macro_f1_own_band" if three_classes else "balanced_accuracy"

    def statistic(model: SentimentModel, scores: Floats) -> Statistic:
        if not three_classes:
            return Ranking(scores, contest.classes == POSITIVE).balanced_accuracy
        predicted = classify(scores, model.neutral_band)
        return lambda weights: macro_f1(contest.classes, predicted, weights)

    result: dict[str, Any] = {"data": contest.role, "items": len(contest.classes), "metric": metric}
    statistics = []
    for who, model, scores in zip(("candidate", "holder"), models, contest.scores, strict=False):
        figures = measure(scores, contest.classes, contest.groups, model.neutral_band)
        run.log_metrics(as_metrics(contest.role if who == "candidate" else f"holder.{contest.role}", figures))
        statistics.append(statistic(model, scores))
        result[who] = statistics[-1](np.ones_like(contest.classes))
    if len(models) == 2:
        gain = bootstrap(lambda weights: statistics[0](weights) - statistics[1](weights), contest.groups)
        run.log_metrics(as_metrics(f"gain.{contest.role}", {metric: gain}))
        result["gain"] = asdict(gain)
    return result


def _objection(alias: Alias, models: Sequence[SentimentModel], result: dict[str, Any]) -> str | None:
    gain = Estimate(**result["gain"])
    if models[0].model_id == models[1].model_id:
        return f"This model already holds {alias}."
    if gain.high < 0:
        return f"The candidate is worse than the holder, so {alias} stays."
    return None if gain.low > 0 else f"The candidate is not clearly better than the holder, so {alias} stays."


def _flips(models: Sequence[SentimentModel], contest: Contest) -> dict[str, Any]:
    """The sentences whose label would change; the examples are those whose score moves most."""
    if contest.role == "test":
        contest = replace(contest, scores=[model.score_sentences(contest.sentences) for model in models])
    new, old = (classify(scores, model.neutral_band) for model, scores in zip(models, contest.scores, strict=True))
    flipped: dict[tuple[str, str], list[str]] = {}
    for at in np.argsort(-np.abs(contest.scores[0] - contest.scores[1]), kind="stable"):
        if new[at] != old[at]:
            flipped.setdefault((LABELS[old[at]], LABELS[new[at]]), []).append(contest.sentences[at])
    kinds = sorted(flipped.items(), key=lambda kind: -len(kind[1]))
    return {
        "sentences": len(contest.sentences),
        "counts": {f"{before} to {after}": len(texts) for (before, after), texts in kinds},
        "examples": [
            {"from": before, "to": after, "sentence": text[:300]}
            for (before, after), texts in kinds
            for text in texts[:FLIP_EXAMPLES]
        ],
    }


def show_promotion(result: dict[str, Any]) -> None:
    for each in result["measured"]:
        line = f"{each['data']}, {each['metric']} on {each['items']:,}: candidate {each['candidate']:.1%}"
        if gain := each.get("gain"):
            line += (
                f", holder {each['holder']:.1%}, gain {gain['value']:+.1%} ({gain['low']:+.1%} to {gain['high']:+.1%})"
            )
        show_line(line)
    if flips := result["flips"]:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in flips["counts"].items())
        show_line(f"Labels that would flip, of {flips['sentences']:,} sentences: {kinds or 'none'}.")
        if flips["examples"]:
            show_table(["holder", "candidate", "sentence"], [list(each.values()) for each in flips["examples"]])
    if result["promoted"]:
        before = f"version {result['holder']['version']}" if result["holder"] else "nobody"
        show_line(f"{result['alias']} is now version {result['version']}; {before} held it before.", "bold")
        show_line(f"To roll back: {result['roll_back']}")
