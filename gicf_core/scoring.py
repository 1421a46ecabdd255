"""Scores of a batch of split reviews, and the rows of each unit: sentence, clause and review."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints, group_sums, positions_within, starts_of
from gicf_core.fields import Fields
from gicf_core.head import Readings
from gicf_core.neutral import LABELS, classify
from gicf_core.text.clauses import Clauses, split_clauses
from gicf_core.text.columns import Sentences
from gicf_core.units import KINDS, Unit, columns_of

if TYPE_CHECKING:
    from gicf_core.model import SentimentModel

NEUTRAL_SCORE = 0.5
VERDICT_BAND = 0.09
"""A verdict this close to the middle takes neither side, as 3 stars of 5 does not. Not tuned."""

Columns = dict[str, Any]
"""A NumPy or Arrow array for each column's name."""


class ScoredBatch:
    """The scores of some split reviews. Get one with `SentimentModel.score_batch`.

    The sentences are encoded once, and everything else is worked out on first use, so several units share the work.
    A review with no sentence has no scores and no rows.
    """

    def __init__(self, model: SentimentModel, sentences: Sentences, readings: Readings, fields: Sequence[str]) -> None:
        """`readings` are those of `sentences`. `fields` names the text columns that were joined into each review."""
        self._model = model
        self._sentences = sentences
        self._fields = Fields.of(sentences.reviews, fields) if len(fields) > 1 else None
        self._is_non_answer = self._find_non_answers()
        self._readings = Readings(*np.where(self._is_non_answer, 0, self._with_answers(readings, sentences)))
        self._review_indices = np.flatnonzero(sentences.sizes)
        self._sentences_per_review = sentences.sizes[self._review_indices]

    @cached_property
    def sentence_scores(self) -> Floats:
        """Each sentence's score, in the context of its review."""
        scores = self._model.in_context(self._readings, self._sentences.texts, self._sentences_per_review)
        return np.where(self._is_non_answer, NEUTRAL_SCORE, scores)

    @cached_property
    def review_scores(self) -> Floats:
        """The mean of each review's sentence scores."""
        return self._model.head.review_scores(self.sentence_scores, self._sentences_per_review)

    @cached_property
    def verdicts(self) -> Floats:
        """The rating that each review's text implies, from 0 to 1."""
        return self._model.verdicts(self._readings, self._sentences.texts, self._sentences_per_review)

    def rows(self, unit: Unit, first_review: int = 0) -> pa.RecordBatch:
        """One row for each sentence, clause or review. `review_index` counts the reviews from `first_review`."""
        if unit == "sentence":
            columns = self._sentence_columns()
            rows_per_review = self._sentences_per_review
        elif unit == "clause":
            columns = dict(self._clause_columns)
            rows_per_review = self._clauses_per_review
        else:
            columns = self._review_columns()
            rows_per_review = np.ones_like(self._sentences_per_review)
        columns["review_index"] = np.repeat(first_review + self._review_indices, rows_per_review)
        columns["review_score"] = np.repeat(self.review_scores, rows_per_review)
        columns["model_id"] = pa.repeat(self._model.model_id, int(rows_per_review.sum()))
        return _as_record_batch(columns, unit, several_fields=self._fields is not None)

    def _find_non_answers(self) -> NDArray[np.bool_]:
        """Marks the sentences that only fill a field, as "Nothing" does under "Cons". They count as neutral."""
        if self._fields is None:
            return np.zeros(len(self._sentences.texts), dtype=bool)
        return self._fields.non_answers(self._sentences)

    def _with_answers(self, readings: Readings, units: Sentences) -> Readings:
        sizes = units.sizes if self._fields is None else self._fields.sizes(units)
        return self._model.with_answers(readings, units.texts, sizes)

    def _sentence_columns(self) -> Columns:
        return {
            "sentence_index": positions_within(self._sentences_per_review),
            "sentence": self._sentences.texts,
            "score": self.sentence_scores,
            "label": _labels(self.sentence_scores, self._model.neutral_band),
            **self._position_columns(self._sentences),
        }

    @cached_property
    def _read_clauses(self) -> tuple[Clauses, Readings]:
        """The clauses and their readings. Rules make the sure cuts, and the model then cuts where an opinion turns."""
        model = self._model
        by_rules = split_clauses(self._sentences, model.splitter.markup)
        readings = model.read_clauses(by_rules.texts, by_rules.counts, self._readings)
        if not model.finds_turns:
            return by_rules, readings
        finer = model.cut_at_turns(by_rules, readings)
        per_sentence = group_sums(finer.counts.astype(float), by_rules.counts).astype(np.int64)
        readings = model.read_clauses(finer.texts, finer.counts, readings)
        return replace(finer, counts=per_sentence), self._with_answers(readings, finer)

    @property
    def _clauses(self) -> Clauses:
        clauses, _readings = self._read_clauses
        return clauses

    @property
    def _clauses_per_review(self) -> Ints:
        return self._clauses.sizes[self._review_indices]

    @cached_property
    def _clause_columns(self) -> Columns:
        model = self._model
        clauses, readings = self._read_clauses
        texts = clauses.texts
        per_sentence = clauses.counts
        scores = model.in_context(readings, texts, self._clauses_per_review, per_sentence)
        scores[np.repeat(self._is_non_answer, per_sentence)] = NEUTRAL_SCORE
        kinds = model.kinds(readings, texts, scores, model.neutral_band)
        return {
            "sentence_index": np.repeat(positions_within(self._sentences_per_review), per_sentence),
            "clause_index": positions_within(per_sentence),
            "clause": texts,
            "score": scores,
            "label": _labels(scores, model.neutral_band),
            "kind": pa.array(KINDS).take(kinds),
            **self._position_columns(self._clauses),
        }

    def _review_columns(self) -> Columns:
        """Each review's verdict, its counts of clauses by kind, and its lowest-scoring complaint."""
        clauses = self._clause_columns
        review_count = len(self._review_indices)
        review_of_clause = np.repeat(np.arange(review_count), self._clauses_per_review)
        kinds = clauses["kind"].to_numpy(zero_copy_only=False)
        counts = {f"{kind}s": np.bincount(review_of_clause[kinds == kind], minlength=review_count) for kind in KINDS}
        # By review, then complaints first, then by score: each review starts with its main complaint, if it has one.
        order = np.lexsort((clauses["score"], kinds != "complaint", review_of_clause))
        main_complaints = pa.array(order[starts_of(self._clauses_per_review)], mask=counts["complaints"] == 0)
        return {
            "verdict": self.verdicts,
            "label": _labels(self.verdicts, VERDICT_BAND),
            "main_complaint": clauses["clause"].take(main_complaints),
            **counts,
        }

    def _position_columns(self, spans: Sentences) -> Columns:
        """Where each sentence or clause stands: in its review, or in its field where there are several."""
        if self._fields is None:
            return {"start_offset": spans.starts, "end_offset": spans.ends}
        return self._fields.place(spans)


def _labels(scores: Floats, neutral_band: float) -> pa.Array:
    return pa.array(LABELS).take(classify(scores, neutral_band))


def _as_record_batch(columns: Columns, unit: Unit, several_fields: bool) -> pa.RecordBatch:
    """`review_index` and the unit's columns, in their documented order and types."""
    arrays = {"review_index": pa.array(columns["review_index"], pa.int64())}
    for name, spark_type in columns_of(unit, several_fields).items():
        values = columns[name]
        array = values if isinstance(values, pa.Array) else pa.array(values)
        arrays[name] = array.cast("int32" if spark_type == "int" else spark_type)
    return pa.record_batch(arrays)
