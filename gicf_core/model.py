"""A trained model, and the one path by which text is scored."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gicf_core import verdict
from gicf_core.arrays import Floats, Ints, positions_within, starts_of
from gicf_core.encoders import (
    Encoder,
    Files,
    Precision,
    Runtime,
    check_precision,
    load_encoder,
    read_config,
)
from gicf_core.errors import InputError
from gicf_core.fields import Fields
from gicf_core.head import Head, Readings
from gicf_core.languages import ENGLISH_ENCODER
from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE, digest, read_manifest, write_manifest
from gicf_core.neutral import LABELS, classify
from gicf_core.requests import matches
from gicf_core.text.clauses import Clauses, split_clauses, without_connectives
from gicf_core.text.columns import Sentences, Texts, given_texts
from gicf_core.text.splitting import Splitter
from gicf_core.units import KINDS, Unit, check_unit, columns_of

CHUNK_SENTENCES = 20_000
CHUNK_REVIEWS = 2_000
VERDICT_BAND = 0.09
"""A verdict this close to the middle takes neither side, as 3 stars of 5 does not."""


class SentimentModel:
    """Splitter, encoder, head and neutral band. Get one with `SentimentModel.load`."""

    def __init__(
        self, files: Files, precision: Precision | None = None, device: str = "cpu", threads: int | None = None
    ) -> None:
        self.manifest = read_manifest(files)
        self.files = {name: files[name] for name in (MANIFEST_FILE, *self.manifest["files"])}
        self.precision: Precision = precision or self.manifest["precision"]
        check_precision(files, self.precision)
        self._runtime = Runtime(self.precision, device, threads)
        self.model_id = digest(files[MANIFEST_FILE] + self.precision.encode())[:16]
        self.neutral_band: float = self.manifest["neutral_band"]
        self.splitter = Splitter(self.manifest["splitter"])
        self.head = Head.from_bytes(files[HEAD_FILE])
        self._cues: dict[str, str] = self.manifest.get("cues", {})

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, precision: Precision | None = None, device: str = "cpu"
    ) -> SentimentModel:
        """Open a model folder. `precision` overrides the recorded one, and changes `model_id`."""
        folder = Path(path).expanduser()
        if not (folder / MANIFEST_FILE).is_file():
            raise InputError(f"{path} is not a model folder: it has no {MANIFEST_FILE}.")
        files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
        return cls(files, precision, device)

    def __reduce__(self) -> tuple[type[SentimentModel], tuple[Files, Precision, str]]:
        return SentimentModel, (self.files, self.precision, self._runtime.device)

    @cached_property
    def _encoder(self) -> Encoder:
        return load_encoder(self.files, self._runtime)

    def embed(self, sentences: Texts) -> Floats:
        if not len(sentences):
            return np.empty((0, self.head.size), dtype=np.float32)
        return self._encoder.encode(self.splitter.as_read(sentences))

    def score_sentences(self, sentences: Iterable[str]) -> Floats:
        """One score for each sentence, taken alone, from 0 (negative) to 1 (positive)."""
        texts = given_texts(sentences)
        if texts.null_count:
            raise TypeError("A sentence is missing. Drop it, or use score_reviews, which gives it no rows.")
        scores = np.empty(len(texts))
        for first in range(0, len(texts), CHUNK_SENTENCES):
            part = slice(first, first + CHUNK_SENTENCES)
            scores[part] = self.head.scores(self.embed(texts[part]))
        return scores

    def score_reviews(self, reviews: Iterable[str | None], unit: Unit = "sentence") -> pa.Table:
        """One row for each sentence, clause or review, scored in context. A review with no sentence gives no rows."""
        texts, unit = given_texts(reviews), check_unit(unit)
        return pa.Table.from_batches(
            self.score_split(self.splitter.split_all(texts.slice(first, CHUNK_REVIEWS)), first, unit)
            for first in range(0, len(texts) or 1, CHUNK_REVIEWS)
        )

    def score_split(
        self, sentences: Sentences, first_review: int = 0, unit: Unit = "sentence", fields: Sequence[str] = ()
    ) -> pa.RecordBatch:
        """As `score_reviews`, for reviews that are already split. `fields` names the columns that were joined."""
        joined = Fields.of(sentences.reviews, fields) if len(fields) > 1 else None
        silent = joined.non_answers(sentences) if joined else np.zeros(len(sentences.texts), dtype=bool)
        filled, read = np.flatnonzero(sentences.sizes), Readings(*np.where(silent, 0, self.read(sentences.texts)))
        sizes = sentences.sizes[filled]
        scores = np.where(silent, 0.5, self.in_context(read, sentences.texts, sizes))
        by_review = {"review_index": first_review + filled, "review_score": self.head.review_scores(scores, sizes)}
        if unit == "sentence":
            rows = {"sentence_index": positions_within(sizes), **self._spans(sentences, "sentence", scores)}
            rows |= joined.place(sentences) if joined else {}
        else:
            clauses = split_clauses(sentences, self.splitter.markup)
            rows = self._clauses(clauses, sentences, read, silent) | (joined.place(clauses) if joined else {})
            if unit == "review":
                verdicts = self.verdicts(read, sentences.texts, sizes)
                rows = {
                    "verdict": verdicts,
                    "label": _labels(verdicts, VERDICT_BAND),
                    **_tally(rows, clauses.sizes[filled]),
                }
            sizes = clauses.sizes[filled] if unit == "clause" else np.ones_like(sizes)
        rows |= {name: np.repeat(values, sizes) for name, values in by_review.items()}
        rows["model_id"] = pa.repeat(self.model_id, int(sizes.sum()))
        own = columns_of(unit, joined is not None)
        types = {"review_index": "int64"} | {name: kind.replace("int", "int32") for name, kind in own.items()}
        return pa.record_batch({name: _as_array(rows[name]).cast(kind) for name, kind in types.items()})

    def read(self, sentences: pa.Array) -> Readings:
        parts = (sentences[first : first + CHUNK_SENTENCES] for first in range(0, len(sentences) or 1, CHUNK_SENTENCES))
        return Readings(*np.hstack([self.head.read(self.embed(part)) for part in parts]))

    def in_context(self, read: Readings, texts: pa.Array, sizes: Ints, counts: Ints | None = None) -> Floats:
        turns = np.zeros(len(texts), dtype=bool)
        if "contrast" in self._cues:
            turns = matches(texts, self._cues["contrast"])
        if "concession" in self._cues and counts is not None:
            turns |= np.roll(matches(texts, self._cues["concession"]), 1) & (positions_within(counts) > 0)
        return self.head.scores_in_context(read, sizes, turns, counts)

    def verdicts(self, read: Readings, texts: pa.Array, sizes: Ints) -> Floats:
        if self.head.pooling is None:
            return self.head.review_scores(self.in_context(read, texts, sizes), sizes)
        return verdict.verdicts(self.head, read, texts, sizes)

    def requests(self, read: Readings, texts: pa.Array) -> NDArray[np.bool_]:
        return (read.request > 0) | (matches(texts, self._cues["request"]) if "request" in self._cues else False)

    def languages(self) -> list[str] | None:
        """Those that it can read; None for any."""
        is_english = read_config(self.files).get("name") == ENGLISH_ENCODER
        languages: list[str] | None = self.manifest.get("languages", ["en"] if is_english else None)
        return languages

    def _clauses(
        self, clauses: Clauses, sentences: Sentences, of_sentences: Readings, silent: NDArray[np.bool_]
    ) -> dict[str, Any]:
        """Only the sentences that were cut are encoded again."""
        values, cut = np.repeat(of_sentences, clauses.counts, axis=1), np.repeat(clauses.counts > 1, clauses.counts)
        values[:, cut] = self.read(without_connectives(clauses.texts.filter(cut)))
        scores = self.in_context(
            read := Readings(*values), clauses.texts, clauses.sizes[clauses.sizes > 0], clauses.counts
        )
        scores[np.repeat(silent, clauses.counts)] = 0.5
        kinds = np.where(
            self.requests(read, clauses.texts), KINDS.index("request"), classify(scores, self.neutral_band)
        )
        return {
            "sentence_index": np.repeat(positions_within(sentences.sizes), clauses.counts),
            "clause_index": positions_within(clauses.counts),
            "kind": pa.array(KINDS).take(kinds),
            **self._spans(clauses, "clause", scores),
        }

    def _spans(self, found: Sentences, name: str, scores: Floats) -> dict[str, Any]:
        offsets = {"start_offset": found.starts, "end_offset": found.ends}
        return {**offsets, name: found.texts, "score": scores, "label": _labels(scores, self.neutral_band)}


def _labels(scores: Floats, band: float) -> pa.Array:
    return pa.array(LABELS).take(classify(scores, band))


def _as_array(values: Any) -> pa.Array:
    return values if isinstance(values, pa.Array) else pa.array(values)


def _tally(clauses: Mapping[str, Any], sizes: Ints) -> dict[str, Any]:
    """Each review's counts of clauses by kind, and its lowest-scoring complaint."""
    reviews, kinds = np.repeat(np.arange(len(sizes)), sizes), clauses["kind"].to_numpy(zero_copy_only=False)
    counts = {f"{kind}s": np.bincount(reviews[kinds == kind], minlength=len(sizes)) for kind in KINDS}
    lowest = np.lexsort((clauses["score"], kinds != "complaint", reviews))[starts_of(sizes)]
    return {**counts, "main_complaint": clauses["clause"].take(pa.array(lowest, mask=counts["complaints"] == 0))}


def assemble(encoder: Files, head: Head, description: Mapping[str, object]) -> SentimentModel:
    """A model from its parts. `description` holds its splitter, precision, neutral band, cues and profile."""
    files = {**encoder, HEAD_FILE: head.to_bytes()}
    return SentimentModel({**files, MANIFEST_FILE: write_manifest(files, description)})
