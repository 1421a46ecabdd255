"""Figures for context, clauses and requests, from any model that can score texts."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from gicf_core import SentimentModel
from gicf_core.metrics import measure
from gicf_core.neutral import NEGATIVE, NEUTRAL, classify
from gicf_jobs.inference.evaluation import score_labelled
from gicf_jobs.sources.labelled_sentences import read_labelled_sentences

POSITIVE_FROM = {"imdb": 6, "yelp": 3}
"""SPOT counts ratings from 0: 7 of 10, and 4 of 5."""


def on_labelled(path: Path, model: SentimentModel | Callable[[list[str]], Any], domain: str) -> dict[str, Any]:
    labelled, ours = read_labelled_sentences(str(path)), isinstance(model, SentimentModel)
    scores, band = (score_labelled(model, labelled), model.neutral_band) if ours else (model(labelled.texts), None)
    figures = measure(scores, labelled.classes, labelled.groups, band)
    results = {name: asdict(figure) for name, figure in figures.items()}
    if ours and (is_neutral := labelled.classes == NEUTRAL).any():
        called = classify(scores, band) == NEUTRAL
        results["called_neutral"] = [called[is_neutral].mean(), called[~is_neutral].mean()]
    if path.parent.name == "spot":
        ratings = np.array(re.findall(r"(?m)^(\d+) \S+ *$", path.read_text()), dtype=int)
        praising = ratings[labelled.groups] >= POSITIVE_FROM[domain]
        results["hidden"] = average_precision_score(labelled.classes[praising] == NEGATIVE, -scores[praising])
    return results


def on_mixed(path: Path, model: SentimentModel | Callable[[list[str]], Any]) -> float:
    """The share of terms whose clause scores on the right side. A peer scores the whole sentence."""
    terms = _rows(path)
    texts, wanted = [term["text"] for term in terms], np.array([term["label"] == "positive" for term in terms])
    if not isinstance(model, SentimentModel):
        return float(np.mean((model(texts) > 0.5) == wanted))
    rows = model.score_reviews(texts, "clause").to_pandas()
    rows = rows[rows["start_offset"] <= np.array([int(term["start"]) for term in terms])[rows["review_index"]]]
    return float(np.mean((rows.groupby("review_index")["score"].last() > 0.5) == wanted))


def on_requests(path: Path, model: SentimentModel) -> float:
    """F1, where a text is a request if any of its clauses is."""
    texts = _rows(path)
    rows = model.score_reviews([text["text"] for text in texts], "review").to_pandas()
    called = np.isin(np.arange(len(texts)), rows["review_index"][rows["requests"] > 0])
    return float(f1_score([text["request"] == "1" for text in texts], called))


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
