"""A trained model, and the one path by which text is scored."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from gicf_core import turns, verdict
from gicf_core.answers import find_answered_headings
from gicf_core.arrays import Floats, Ints, positions_within, starts_of
from gicf_core.encoders import Encoder, Files, Precision, Runtime, check_precision, load_encoder, read_config
from gicf_core.errors import InputError
from gicf_core.head import Head, Readings
from gicf_core.languages import ENGLISH_ENCODER
from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE, digest, read_manifest, write_manifest
from gicf_core.neutral import classify
from gicf_core.requests import matches
from gicf_core.rules import rules_tag
from gicf_core.scoring import ScoredBatch
from gicf_core.text.clauses import Clauses, cut_apart, without_connectives
from gicf_core.text.columns import Sentences, Texts, as_column, given_texts
from gicf_core.text.splitting import Splitter
from gicf_core.units import KINDS, Unit, check_unit

STARTER = "starter"
"""The name of the model that is shipped with gicf."""
CHUNK_SENTENCES = 20_000
CHUNK_REVIEWS = 2_000
"""These two bound the memory of a call, however long its list. Round numbers; not tuned."""
MODEL_ID_CHARS = 16


class SentimentModel:
    """Scores sentences, clauses and reviews from 0 (negative) to 1 (positive). Get one with `SentimentModel.load`.

    A splitter cuts a review into sentences, an encoder turns each into a vector, and a head turns that into a score.
    `model_id` changes with whatever changes a score: the model's files, its precision and the version of gicf's rules.
    """

    def __init__(
        self, files: Files, precision: Precision | None = None, device: str = "cpu", threads: int | None = None
    ) -> None:
        """`files` holds the content of each file of a model folder, by name."""
        self.manifest = read_manifest(files)
        self.files = {name: files[name] for name in (MANIFEST_FILE, *self.manifest["files"])}
        self.precision: Precision = precision or self.manifest["precision"]
        check_precision(files, self.precision)
        self._runtime = Runtime(self.precision, device, threads)
        # The starter is built on each machine, so the recipe and not the result identifies it.
        identity = self.manifest["recipe"].encode() if "recipe" in self.manifest else files[MANIFEST_FILE]
        self.model_id = digest(identity + self.precision.encode() + rules_tag())[:MODEL_ID_CHARS]
        self.neutral_band: float = self.manifest["neutral_band"]
        self.splitter = Splitter(self.manifest["splitter"])
        self.head = Head.from_bytes(files[HEAD_FILE])
        self._cues: dict[str, str] = self.manifest.get("cues", {})

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, precision: Precision | None = None, device: str = "cpu"
    ) -> SentimentModel:
        """Open a model folder, or the shipped model if `path` is "starter" and no model folder has that name.

        `precision` overrides the recorded one, and changes `model_id`.
        """
        folder = Path(path).expanduser()
        if (folder / MANIFEST_FILE).is_file():
            files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
            return cls(files, precision, device)
        if path == STARTER:
            from gicf_core.starter.building import load_starter

            of_device: Precision | None = None if device == "cpu" else "float32"  # int8 runs on CPUs only.
            return cls(load_starter().files, precision or of_device, device)
        raise InputError(f"{path} is not a model folder: it has no {MANIFEST_FILE}.")

    def __reduce__(self) -> tuple[type[SentimentModel], tuple[Files, Precision, str]]:
        """A model is pickled as its files, since a loaded encoder cannot be pickled."""
        return SentimentModel, (self.files, self.precision, self._runtime.device)

    def languages(self) -> list[str] | None:
        """The languages that the model can read; None for any."""
        is_english = read_config(self.files).get("name") == ENGLISH_ENCODER
        languages: list[str] | None = self.manifest.get("languages", ["en"] if is_english else None)
        return languages

    def score_sentences(self, sentences: Iterable[str]) -> Floats:
        """One score for each sentence, taken alone, from 0 (negative) to 1 (positive)."""
        texts = given_texts(sentences)
        if texts.null_count:
            raise TypeError("A sentence is missing. Drop it, or use score_reviews, which gives it no rows.")
        scores = [self.head.scores(self.embed(chunk)) for chunk in _chunks(texts, CHUNK_SENTENCES)]
        return np.concatenate(scores, dtype=np.float64)

    def score_reviews(self, reviews: Iterable[str | None], unit: Unit = "sentence") -> pa.Table:
        """One row for each sentence, clause or review, scored in context. A review with no sentence gives no rows."""
        texts = given_texts(reviews)
        unit = check_unit(unit)
        batches = []
        for number, chunk in enumerate(_chunks(texts, CHUNK_REVIEWS)):
            batches.append(self.score_split(self.splitter.split_all(chunk), number * CHUNK_REVIEWS, unit))
        return pa.Table.from_batches(batches)

    def score_split(
        self, sentences: Sentences, first_review: int = 0, unit: Unit = "sentence", fields: Sequence[str] = ()
    ) -> pa.RecordBatch:
        """As `score_reviews`, for reviews that are already split. `fields` names the columns that were joined."""
        return self.score_batch(sentences, fields).rows(unit, first_review)

    def score_units(
        self, sentences: Sentences, units: Iterable[Unit], fields: Sequence[str] = ()
    ) -> dict[Unit, pa.RecordBatch]:
        """What `score_split` gives for each of `units`. A sentence that is a single clause is encoded only once."""
        scored = self.score_batch(sentences, fields)
        return {unit: scored.rows(unit) for unit in units}

    def score_batch(
        self, sentences: Sentences, fields: Sequence[str] = (), vectors: Floats | None = None
    ) -> ScoredBatch:
        """Score split reviews. A caller that has already embedded their sentences passes those `vectors`."""
        readings = self.read(sentences.texts) if vectors is None else self.head.read(vectors)
        return ScoredBatch(self, sentences, readings, fields)

    def score_clauses(self, clauses: pa.Array, sizes: Ints, counts: Ints) -> Floats:
        """Score clauses that someone else has cut, as `score_reviews` scores its own.

        `sizes` has each review's number of clauses, and `counts` each sentence's.
        """
        # A sentence's readings are used only if it is a single clause, so its first clause can stand for it.
        of_sentences = self.read(clauses.take(starts_of(counts)))
        read = self.with_answers(self.read_clauses(clauses, counts, of_sentences), clauses, sizes)
        return self.in_context(read, clauses, sizes, counts)

    # The steps of scoring, which training also applies to vectors that it has stored.

    @cached_property
    def _encoder(self) -> Encoder:
        return load_encoder(self.files, self._runtime)

    def embed(self, sentences: Texts) -> Floats:
        """The encoder's vector for each sentence."""
        if not len(sentences):
            return np.empty((0, self.head.size), dtype=np.float32)
        return self._encoder.encode(self.splitter.as_read(sentences))

    def read(self, sentences: pa.Array) -> Readings:
        """Encode the sentences, and keep only what the head's layers give for each."""
        parts = [self.head.read(self.embed(chunk)) for chunk in _chunks(sentences, CHUNK_SENTENCES)]
        return Readings(*np.hstack(parts))

    def read_clauses(self, clauses: pa.Array, counts: Ints, of_sentences: Readings) -> Readings:
        """As `read`, for the clauses of sentences that have been read. `counts` has each sentence's number of clauses.

        A sentence's only clause takes the sentence's readings. Only the other clauses are encoded.
        """
        readings = np.repeat(of_sentences, counts, axis=1)
        is_part = np.repeat(counts > 1, counts)
        readings[:, is_part] = self.read(without_connectives(clauses.filter(is_part)))
        return Readings(*readings)

    def with_answers(self, read: Readings, texts: pa.Array, sizes: Ints) -> Readings:
        """The readings of sentences or clauses, with a heading and its bare answer both read as the two together.

        `sizes` has the number of texts in each review, or in each of its fields. No pair spans two of those.
        """
        if "answer" not in self._cues:
            return read
        headings = find_answered_headings(texts, sizes, self._cues["heading"], self._cues["answer"])
        pairs = [" ".join(texts[heading : heading + 2].to_pylist()) for heading in headings.tolist()]
        together = self.read(as_column(pairs))
        readings = np.array(read)
        readings[:, headings] = together
        readings[:, headings + 1] = together
        return Readings(*readings)

    @property
    def finds_turns(self) -> bool:
        """Whether the model cuts clauses by their scores, beyond the rules."""
        return "turn" in self._cues

    def cut_at_turns(self, clauses: Clauses, read: Readings) -> Clauses:
        """Cut clauses that have been read where their opinion turns. The result's `counts` are for each of them."""

        def clear_kinds(parts: list[str]) -> Ints:
            texts = without_connectives(as_column([part.strip() for part in parts]))
            of_parts = self.read(texts)
            return self.kinds(of_parts, texts, self.head.scores_alone(of_parts), turns.CLEAR_BAND)

        doubtful = np.flatnonzero(np.abs(self.head.scores_alone(read) - 0.5) < turns.ONE_SIDED_BAND)
        find = partial(turns.find_turns, pattern=self._cues["turn"], clear_kinds=clear_kinds)
        return cut_apart(clauses, self.splitter.markup, doubtful, find)

    def in_context(self, read: Readings, texts: pa.Array, sizes: Ints, counts: Ints | None = None) -> Floats:
        """The score of each sentence or clause, swayed by the rest of its review.

        `sizes` has each review's number of texts. If they are clauses, `counts` has each sentence's number of them.
        """
        is_contrast = np.zeros(len(texts), dtype=bool)
        if "contrast" in self._cues:
            is_contrast = matches(texts, self._cues["contrast"])
        if "concession" in self._cues and counts is not None:
            # In "Although it is small, it is loud", the contrast comes one clause after its cue.
            follows_concession = np.roll(matches(texts, self._cues["concession"]), 1)
            is_contrast |= follows_concession & (positions_within(counts) > 0)
        return self.head.scores_in_context(read, sizes, is_contrast, counts)

    def verdicts(self, read: Readings, texts: pa.Array, sizes: Ints) -> Floats:
        """The rating that each review's sentences imply, from 0 to 1. A head with no verdict gives their mean score."""
        if self.head.pooling is None:
            return self.head.review_scores(self.in_context(read, texts, sizes), sizes)
        return verdict.verdicts(self.head, read, texts, sizes)

    def kinds(self, read: Readings, texts: pa.Array, scores: Floats, band: float) -> Ints:
        """Each text's index into KINDS: a request if the head's layer or a cue says so, or else by its score."""
        is_request = read.request > 0
        if "request" in self._cues:
            is_request |= matches(texts, self._cues["request"])
        return np.where(is_request, KINDS.index("request"), classify(scores, band))


def _chunks(texts: pa.Array, size: int) -> list[pa.Array]:
    """Consecutive slices of at most `size` texts. No texts give one empty slice, so that results keep their shape."""
    return [texts.slice(first, size) for first in range(0, max(len(texts), 1), size)]


def assemble(encoder: Files, head: Head, description: Mapping[str, object]) -> SentimentModel:
    """A model from its parts. `description` holds its splitter, precision, neutral band, cues and profile."""
    files = {**encoder, HEAD_FILE: head.to_bytes()}
    return SentimentModel({**files, MANIFEST_FILE: write_manifest(files, description)})
