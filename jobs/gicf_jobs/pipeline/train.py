"""The train job, on the driver: GICF over streamed batches of vectors, then the other layers and the neutral band."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from gicf_core import neutral, profile
from gicf_core.arrays import Floats, Ints, starts_of
from gicf_core.encoders import Files, read_config
from gicf_core.encoders.wordpieces import TOKENIZER_FILE, Wordpieces
from gicf_core.fitting import Recipe, count_batches, fit_head
from gicf_core.head import Head, Readings
from gicf_core.languages import ENGLISH_ENCODER, REAL_SHARE, UNKNOWN, language_of
from gicf_core.model import SentimentModel, assemble
from gicf_core.objective import Batch, Cost
from gicf_core.selection import check_head, choose_head
from gicf_core.text.columns import as_column
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.inference.evaluation import score_labelled
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.opinions import CUES, add_opinion_layers
from gicf_jobs.pipeline.pools import VALIDATION, Row, Share, as_batch, read_pool, training_pools
from gicf_jobs.sources.labelled_sentences import read_band_sentences
from gicf_jobs.tracking.runs import thin_curve

GROUP_WEIGHTS = (1.0, 3.0, 10.0, 30.0)
FEWEST_OF_A_LANGUAGE = 5
PAPER_VARIANCE = 2.0
"""The paper fixes gamma but not the vectors' scale. At this one its band leaves about its 76% of sentences labelled."""
_COLUMNS = ["label", "size", "vectors"]


def inputs(context: Context) -> dict[str, Any]:
    path = context.settings.neutral.sentences
    return {
        **{name: context.done[name]["identity"] for name in ("embed", "distil") if name in context.done},
        "neutral.file": read_band_sentences(path).digest if path else None,
        **context.settings.public("seed", "train.", "neutral."),
    }


def run(context: Context, draft: Draft) -> dict[str, Any]:
    settings, pretrained = context.settings, context.done["pretrain"]
    weights = GROUP_WEIGHTS if settings.train.group_weight == "auto" else (settings.train.group_weight,)
    fits = [_fit(context, weight) for weight in weights]

    held = [row for pool in VALIDATION for row in read_pool(context.done["embed"], pool, [*_COLUMNS, "sentences"])]
    validation = as_batch(held)
    checks = [check_head(head, validation) for head, _, _ in fits]
    best = choose_head(checks)
    (head, gamma, costs), check = fits[best], checks[best]

    sentences, is_paper = [sentence for row in held for sentence in row["sentences"]], settings.preset == "paper"
    encoder = pretrained.read_files("files") | (context.done["distil"].read_files() if "distil" in context.done else {})
    description = {
        "preset": settings.preset,
        "precision": pretrained["precision"],
        "splitter": context.done["prepare"]["splitter"],
        "rating_scale": context.done["prepare"]["rating_scale"],
        "training": {"group_weight": weights[best], "gamma": gamma},
        "cues": {} if is_paper else CUES,
        "languages": _readable_languages(context, encoder),
        "neutral_band": 0.0,
        "profile": profile.describe([], np.zeros(1), np.ones(1)),
    }
    if not is_paper:
        with threadpool_limits(1):
            head = add_opinion_layers(context, assemble(encoder, head, description), held)
    model, read, texts = assemble(encoder, head, description), head.read(validation.features), as_column(sentences)
    scores = model.in_context(read, texts, validation.sizes)
    band = _choose_band(context, model, read, validation.sizes, scores)
    description["profile"] = profile.describe(sentences, scores, corpus_weights(context, validation))
    model = assemble(encoder, head, {**description, "neutral_band": round(band, 6)})
    draft.folder.write_files(model.files)
    coverage = float(np.mean(neutral.classify(scores, band) != neutral.NEUTRAL))
    console.say(
        f"Validation reviews: {check.balanced_accuracy:.1%} balanced accuracy. Lambda {weights[best]:g}; "
        f"neutral band {band:.3f}, which leaves {coverage:.0%} of sentences positive or negative."
    )
    metrics = {f"validation.{name}": value for name, value in {**asdict(check), "coverage": coverage}.items()}
    metrics |= _accuracy_by_language(
        held, (model.verdicts(read, texts, validation.sizes) > 0.5) == (validation.labels > 0.5)
    )
    chosen = {"train.group_weight": weights[best], "train.gamma": gamma or 0, "train.neutral_band": band}
    curves = {
        "train.similarity_term": thin_curve([cost.similarity for cost in costs]),
        "train.group_term": thin_curve([cost.group for cost in costs]),
    }
    return {"identity": model.model_id, "metrics": metrics | chosen, "curves": curves}


def _fit(context: Context, group_weight: float) -> tuple[Head, float | None, list[Cost]]:
    """The head, its gamma, and the cost on each batch before it was trained on."""
    settings, embedded = context.settings.train, context.done["embed"]
    pools = training_pools(embedded["reviews"])
    reviews = sum(embedded["reviews"][pool] for pool in pools)
    recipe = Recipe(
        group_weight=group_weight,
        batches=count_batches(reviews, settings.batch_reviews, settings.epochs),
        steps_per_batch=settings.steps_per_batch,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        gamma=None if settings.gamma == "off" else settings.gamma,
        normalise_kernel=context.settings.preset != "paper",
        seed=context.settings.seed,
        total_variance=PAPER_VARIANCE if context.settings.preset == "paper" else None,
    )
    share = Share(seed=context.settings.seed)
    batches = map(as_batch, share.balanced(embedded, pools, _COLUMNS, settings.batch_reviews))
    costs = []
    # One thread: the matrices are small, and the result then does not depend on the driver's cores.
    with console.progress("train") as show, threadpool_limits(1):

        def record(index: int, cost: Cost) -> None:
            costs.append(cost)
            show(index / recipe.batches)

        return *fit_head(batches, recipe, on_batch=record), costs


def _readable_languages(context: Context, encoder: Files) -> list[str] | None:
    """None for any. An encoder that we do not know is taken to read what it was trained on."""
    if TOKENIZER_FILE in encoder and Wordpieces(encoder).is_multilingual:
        return None
    if read_config(encoder).get("name") == ENGLISH_ENCODER:
        return ["en"]
    return [language for language, share in context.languages.items() if share >= REAL_SHARE / 2] or None


def _accuracy_by_language(held: Sequence[Row], right: NDArray[np.bool_]) -> dict[str, float]:
    """Of the verdict."""
    languages = np.array([language_of(" ".join(row["sentences"])) for row in held])
    counts = {name: count for name, count in Counter(languages).most_common() if count >= FEWEST_OF_A_LANGUAGE}
    accuracy = {name: float(right[languages == name].mean()) for name in counts if name != UNKNOWN}
    by_language = "".join(f"; {name} {value:.0%} of {counts[name]:,}" for name, value in accuracy.items())
    console.say(f"Verdicts on them: {right.mean():.1%} right{by_language}.")
    named = {f"validation.language.{name}.verdict_accuracy": value for name, value in accuracy.items()}
    return {"validation.verdict_accuracy": float(right.mean()), **named}


def corpus_weights(context: Context, validation: Batch) -> Floats:
    """For each validation sentence, how many of the corpus's its class makes it stand for."""
    held, embedded = context.done["prepare"]["reviews"], context.done["embed"]["reviews"]
    negative, positive = (held[pool] / embedded[pool] for pool in VALIDATION)
    return np.repeat(np.where(validation.labels > 0.5, positive, negative), validation.sizes)


def _choose_band(
    context: Context, model: SentimentModel, read: Readings, sizes: Ints, validation_scores: Floats
) -> float:
    settings = context.settings.neutral
    if settings.band is not None:
        return settings.band
    if settings.coverage is not None:
        return neutral.band_for_coverage(validation_scores, settings.coverage)
    if settings.sentences is not None:
        labelled = read_band_sentences(settings.sentences)
        return neutral.band_for_labels(score_labelled(model, labelled), labelled.classes)
    # A fact is scored as it will be met: inside a review, whose other sentences pull at it.
    facts = np.array(model.read(as_column(neutral.plain_facts())))
    places = starts_of(sizes) + (sizes + 1) // 2
    mixed = Readings(*np.insert(np.array(read), places, facts[:, np.arange(len(sizes)) % facts.shape[1]], axis=1))
    scores = model.head.scores_in_context(mixed, sizes + 1, np.zeros(len(mixed.logit), dtype=bool))
    return neutral.band_for_facts(scores[places + np.arange(len(sizes))], validation_scores)


JOB = Job("train", "model", inputs, run)
