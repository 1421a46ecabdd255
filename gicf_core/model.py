"""A trained model, and the one path by which sentences are scored."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Floats, positions_within
from gicf_core.encoders import CONFIG_FILE, Encoder, Files, Precision, Runtime, check_precision, load_encoder
from gicf_core.errors import InputError
from gicf_core.head import Head
from gicf_core.neutral import LABELS, classify
from gicf_core.text.columns import Sentences, Texts, as_column, given_texts, utf8_of
from gicf_core.text.markup import clean_fully
from gicf_core.text.splitting import Splitter

FORMAT_VERSION = 1
MANIFEST_FILE = "model.json"
HEAD_FILE = "head.safetensors"
CHUNK_SENTENCES = 20_000
CHUNK_REVIEWS = 2_000
_MANIFEST_KEYS = {
    "preset": str,
    "precision": str,
    "neutral_band": float | int,
    "rating_scale": list,
    "splitter": dict.fromkeys(Splitter().words, list),
    "profile": {"score_histogram": list, "common_words": str, "common_word_share": float | int},
    "files": dict.fromkeys((HEAD_FILE, CONFIG_FILE), str),
}


class SentimentModel:
    """Splitter, encoder, head and neutral band. Get one with `SentimentModel.load`."""

    def __init__(
        self, files: Files, precision: Precision | None = None, device: str = "cpu", threads: int | None = None
    ) -> None:
        self.manifest = _read_manifest(files)
        self.files = {name: files[name] for name in (MANIFEST_FILE, *self.manifest["files"])}
        self.precision: Precision = precision or self.manifest["precision"]
        check_precision(files, self.precision)
        self._runtime = Runtime(self.precision, device, threads)
        self.model_id = _digest(files[MANIFEST_FILE] + self.precision.encode())[:16]
        self.neutral_band: float = self.manifest["neutral_band"]
        self.splitter = Splitter(self.manifest["splitter"])
        self.head = Head.from_bytes(files[HEAD_FILE])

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
        return self._encoder.encode(_without_markup(as_column(sentences)))

    def score_sentences(self, sentences: Iterable[str]) -> Floats:
        """One score for each sentence, from 0 (negative) to 1 (positive)."""
        texts = given_texts(sentences)
        if texts.null_count:
            raise TypeError("A sentence is missing. Drop it, or use score_reviews, which gives it no rows.")
        scores = np.empty(len(texts))
        for first in range(0, len(texts), CHUNK_SENTENCES):
            part = slice(first, first + CHUNK_SENTENCES)
            scores[part] = self.head.scores(self.embed(texts[part]))
        return scores

    def score_reviews(self, reviews: Iterable[str | None]) -> pa.Table:
        """One row for each sentence. A review with no sentence, or a missing one, gives no rows."""
        texts = given_texts(reviews)
        return pa.Table.from_batches(
            self.score_split(self.splitter.split_all(texts.slice(first, CHUNK_REVIEWS)), first)
            for first in range(0, len(texts) or 1, CHUNK_REVIEWS)
        )

    def score_split(self, sentences: Sentences, first_review: int = 0) -> pa.RecordBatch:
        """As `score_reviews`, for reviews that are already split."""
        sizes, scores = sentences.sizes, self.score_sentences(sentences.texts)
        filled = sizes[sizes > 0]
        return pa.record_batch(
            {
                "review_index": np.repeat(first_review + np.arange(len(sizes)), sizes),
                "sentence_index": positions_within(sizes).astype(np.int32),
                "start_offset": sentences.starts.astype(np.int32),
                "end_offset": sentences.ends.astype(np.int32),
                "sentence": sentences.texts.cast(pa.string()),
                "score": scores,
                "label": pa.array(LABELS).take(classify(scores, self.neutral_band)),
                "review_score": np.repeat(self.head.review_scores(scores, filled), filled),
                "model_id": pa.repeat(self.model_id, len(scores)),
            }
        )


def assemble(encoder: Files, head: Head, description: Mapping[str, object]) -> SentimentModel:
    """A model from its parts. `description` holds its splitter, precision, neutral band and profile."""
    files = {**encoder, HEAD_FILE: head.to_bytes()}
    digests = {name: _digest(content) for name, content in files.items()}
    manifest = {"format_version": FORMAT_VERSION, **description, "files": digests}
    return SentimentModel({**files, MANIFEST_FILE: json.dumps(manifest, indent=1, sort_keys=True).encode()})


def _read_manifest(files: Files) -> dict[str, Any]:
    try:
        manifest = dict(json.loads(files[MANIFEST_FILE]))
        version = manifest["format_version"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The model's {MANIFEST_FILE} is missing or damaged.") from error
    if version != FORMAT_VERSION:
        raise InputError(f"The model has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf.")
    if key := _faulty_key(manifest, _MANIFEST_KEYS):
        raise InputError(f"The model's {MANIFEST_FILE} is damaged: '{key}' is missing or wrong. Copy the model again.")
    for name, digest in manifest["files"].items():
        if name not in files or _digest(files[name]) != digest:
            raise InputError(f"The model's {name} is missing or damaged. Copy the whole model folder again.")
    return manifest


def _faulty_key(values: Any, kinds: Mapping[str, Any]) -> str | None:
    for key, kind in kinds.items():
        if not isinstance(values.get(key), dict if isinstance(kind, dict) else kind):
            return key
        if isinstance(kind, dict) and (inner := _faulty_key(values[key], kind)):
            return f"{key}.{inner}"
    return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _without_markup(sentences: pa.Array) -> pa.Array:
    text, limits = utf8_of(sentences)
    own = text[limits[0] : limits[-1]]
    marks = limits[0] + np.flatnonzero((own == ord("<")) | (own == ord("&")))
    marked = np.unique(np.searchsorted(limits, marks, side="right") - 1)
    before = sentences.take(marked).to_pylist()
    if (after := [clean_fully(each) for each in before]) == before:
        return sentences
    picks = np.arange(len(sentences))
    picks[marked] = len(sentences) + np.arange(len(marked))
    return pa.concat_arrays([sentences, as_column(after)]).take(picks)
