"""Taking out of a trained model the words that only erased reviews had.

A model holds no sentence. It does list words: a CNN's vocabulary, and the commonest words in its profile.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import get_args

import pyarrow as pa
from pyspark.sql import DataFrame

from gicf_core.encoders import CONFIG_FILE
from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE
from gicf_core.model import SentimentModel, assemble
from gicf_core.text.tokens import Style, tokeniser

_LETTERS = re.compile(r"[^\W\d_]+")


def words_in(sentences: Iterable[str]) -> set[str]:
    """The sentences' words, in every form in which a model may list them."""
    text = "\n".join(sentences)
    words = set(_LETTERS.findall(text.lower()))
    for style in get_args(Style):
        words.update(tokeniser(style)(text).split())
    return {word for word in words if not word.isupper()}  # Capitals are the tokeniser's own signs, such as NUMBER.


def words_listed_by(model: SentimentModel) -> set[str]:
    """Every word that can be read from the model's files, apart from those of a pretrained tokenizer."""
    words = set(model.manifest["profile"]["common_words"].split())
    for name, content in model.files.items():
        if name.endswith(CONFIG_FILE):
            words.update(json.loads(content).get("words", []))
    return words


def words_absent_from(sentences: DataFrame, words: set[str]) -> set[str]:
    """Those of the words that occur in no `text` of the frame."""

    def find(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        found: set[str] = set()
        for batch in batches:
            if found != words:
                found |= words & words_in(batch["text"].to_pylist())
        yield pa.record_batch({"word": pa.array(sorted(found), pa.string())})

    if not words:
        return set()
    return words - {row["word"] for row in sentences.select("text").mapInArrow(find, "word string").collect()}


def without_words(model: SentimentModel, words: Collection[str]) -> SentimentModel:
    """A copy of the model that lists none of these words, and reads them as it reads any word that it does not know.

    In a vocabulary each gives way to a placeholder that no text can match, so that the other words keep their weights.
    """
    encoder = {name: content for name, content in model.files.items() if name not in (MANIFEST_FILE, HEAD_FILE)}
    for name, content in encoder.items():
        config = json.loads(content) if name.endswith(CONFIG_FILE) else {}
        if "words" in config:
            config["words"] = [f"ERASED_{at}" if word in words else word for at, word in enumerate(config["words"])]
            encoder[name] = json.dumps(config).encode()
    profile = model.manifest["profile"]
    common_words = " ".join(word for word in profile["common_words"].split() if word not in words)
    manifest = {"cues": {}, **model.manifest, "profile": profile | {"common_words": common_words}}
    return assemble(encoder, model.head, manifest)
