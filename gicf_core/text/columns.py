"""Many texts at once, kept in Arrow so that no Python object is made for each."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Ints

Texts: TypeAlias = "Sequence[str] | pa.Array"

_TEXT_NAMES = ("text", "sentence", "review", "review_text", "body", "content")
_SURROGATE = re.compile("[\ud800-\udfff]")


def given_texts(texts: Any) -> pa.Array:
    """A caller's texts: a list or array of them, or a table's only column, or its one that is named as text."""
    if isinstance(texts, str | bytes):
        raise TypeError("Expected a list of texts, not one string.")
    if hasattr(texts, "sparkSession"):
        raise TypeError("For a Spark DataFrame, use gicf_jobs.score_dataframe.")
    if isinstance(texts, np.ndarray) and texts.ndim == 2:
        texts = dict(enumerate(texts.T))
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        # Arrow's `columns` are the values; those of pandas and Polars are the names.
        names = list(getattr(texts, "column_names", getattr(texts, "columns", texts)))
        chosen = names if len(names) == 1 else [name for name in names if str(name).lower() in _TEXT_NAMES]
        if len(chosen) != 1:
            raise TypeError(f"Cannot tell which of the columns {names} is the text. Pass that column alone.")
        return given_texts(texts[chosen[0]])
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        if pa.types.is_primitive(texts.type) and texts.null_count < len(texts):
            raise TypeError(f"Expected texts, not {texts.type}.")
        return as_column(texts) if isinstance(texts, pa.Array) else texts.cast(pa.large_string()).combine_chunks()
    values = list(texts)
    try:
        return pa.array(values, pa.large_string(), from_pandas=True)  # pandas holds a missing text as NaN.
    except UnicodeEncodeError:  # Half an emoji, from cut JSON or a terminal in another encoding.
        return given_texts(_SURROGATE.sub("\ufffd", each) if isinstance(each, str) else each for each in values)


def as_column(texts: Texts) -> pa.Array:
    return texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())


def as_strings(texts: Texts) -> Sequence[str]:
    strings: Sequence[str] = texts.to_pylist() if isinstance(texts, pa.Array) else texts
    return strings


def utf8_of(texts: Texts) -> tuple[Ints, Ints]:
    """The bytes, and the limits between which each text lies. A missing text is empty."""
    column = as_column(texts).fill_null("")
    _, limits, content = column.buffers()
    parts = np.frombuffer(content, np.uint8), np.frombuffer(limits, np.int64, len(column) + 1, 8 * column.offset)
    for part in parts:
        part.flags.writeable = False  # Or numba would compile one version for each kind of buffer.
    return parts


@dataclass(frozen=True)
class Sentences:
    """The sentences of some reviews, end to end: review k owns the next `sizes[k]`."""

    sizes: Ints
    starts: Ints
    ends: Ints
    texts: pa.Array
    reviews: pa.Array
    """The texts that `starts` and `ends` count in."""

    def without(self, reviews: Ints) -> Sentences:
        """These reviews keep their places, and lose their sentences."""
        is_kept = np.ones(len(self.sizes), dtype=bool)
        is_kept[reviews] = False
        kept = np.repeat(is_kept, self.sizes)
        return Sentences(
            self.sizes * is_kept, self.starts[kept], self.ends[kept], self.texts.filter(kept), self.reviews
        )

    def by_review(self, values: pa.Array) -> pa.ListArray:
        """One list for each review, from one value for each sentence."""
        return pa.ListArray.from_arrays(np.cumsum([0, *self.sizes], dtype=np.int32), values)
