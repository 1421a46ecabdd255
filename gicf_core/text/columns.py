"""Many texts at once, kept in Arrow so that no Python object is made for each."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gicf_core.arrays import Ints

Texts: TypeAlias = "Sequence[str] | pa.Array"

Span = tuple[int, int, str]
"""A sentence or clause: its start and end in code points of the original text, and its cleaned text."""

_TEXT_COLUMN_NAMES = ("text", "sentence", "review", "review_text", "body", "content")
_SURROGATE = re.compile("[\ud800-\udfff]")


def given_texts(texts: Any) -> pa.Array:
    """Turn what a caller of the Python API passed into one Arrow column of texts, or raise a `TypeError`.

    It may be a list or array of texts, or a table (pandas, Polars, Arrow, a dict) that has one text column.
    """
    if isinstance(texts, str | bytes):
        raise TypeError("Expected a list of texts, not one string.")
    if hasattr(texts, "sparkSession"):
        raise TypeError("For a Spark DataFrame, use gicf_jobs.score_dataframe.")
    if isinstance(texts, np.ndarray) and texts.ndim == 2:
        texts = dict(enumerate(texts.T))
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        return given_texts(_text_column(texts))
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        if pa.types.is_primitive(texts.type) and texts.null_count < len(texts):
            raise TypeError(f"Expected texts, not {texts.type}.")
        return as_column(texts) if isinstance(texts, pa.Array) else texts.cast(pa.large_string()).combine_chunks()
    values = list(texts)
    try:
        return pa.array(values, pa.large_string(), from_pandas=True)  # pandas holds a missing text as NaN.
    except UnicodeEncodeError:  # Half an emoji, from cut JSON or a terminal in another encoding.
        return given_texts(_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value for value in values)


def _text_column(table: Any) -> Any:
    """Return a table's only column, or else its only column with a usual name for text."""
    # Arrow's `columns` are the values; those of pandas and Polars are the names.
    names = list(getattr(table, "column_names", getattr(table, "columns", table)))
    chosen = names if len(names) == 1 else [name for name in names if str(name).lower() in _TEXT_COLUMN_NAMES]
    if len(chosen) != 1:
        raise TypeError(f"Cannot tell which of the columns {names} is the text. Pass that column alone.")
    return table[chosen[0]]


def as_column(texts: Texts) -> pa.Array:
    """Return the texts as an Arrow array of large strings, the one type that the rest of the code works on."""
    return texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())


def as_strings(texts: Texts) -> Sequence[str]:
    """Return the texts as Python strings."""
    strings: Sequence[str] = texts.to_pylist() if isinstance(texts, pa.Array) else texts
    return strings


def utf8_of(texts: Texts) -> tuple[Ints, Ints]:
    """Return the texts' UTF-8 bytes and offsets, for compiled code: text k is `bytes[offsets[k] : offsets[k + 1]]`.

    Both are read-only views of Arrow's buffers. A missing text is empty.
    """
    column = as_column(texts).fill_null("")
    _validity, offset_buffer, text_buffer = column.buffers()
    content = np.frombuffer(text_buffer, np.uint8)
    offsets = np.frombuffer(offset_buffer, np.int64)[column.offset : column.offset + len(column) + 1]
    # Or numba would compile one version for writable buffers and another for read-only ones.
    content.flags.writeable = False
    offsets.flags.writeable = False
    return content, offsets


def take_or_replace(column: pa.Array, rows: Ints, is_replaced: NDArray[np.bool_], new_texts: Texts) -> pa.Array:
    """Return `column.take(rows)`, but with the next of `new_texts` at each place where `is_replaced` is true."""
    new_column = as_column(new_texts)
    rows = rows.copy()
    rows[is_replaced] = len(column) + np.arange(len(new_column))
    return pa.concat_arrays([column, new_column]).take(rows)


@dataclass(frozen=True)
class Sentences:
    """The sentences of some reviews, end to end: review k owns the next `sizes[k]` of them."""

    sizes: Ints
    """How many sentences each review has."""
    starts: Ints
    """Where each sentence starts, in code points of its review."""
    ends: Ints
    texts: pa.Array
    """Each sentence, cleaned of markup."""
    reviews: pa.Array
    """The original texts, which `starts` and `ends` count in."""

    def without(self, reviews: Ints) -> Sentences:
        """Return a copy in which the reviews at these indices keep their places but have no sentences."""
        keeps_review = np.ones(len(self.sizes), dtype=bool)
        keeps_review[reviews] = False
        keeps_sentence = np.repeat(keeps_review, self.sizes)
        return Sentences(
            sizes=np.where(keeps_review, self.sizes, 0),
            starts=self.starts[keeps_sentence],
            ends=self.ends[keeps_sentence],
            texts=self.texts.filter(keeps_sentence),
            reviews=self.reviews,
        )

    def by_review(self, values: pa.Array) -> pa.ListArray:
        """Group one value for each sentence into one list for each review."""
        return pa.ListArray.from_arrays(np.cumsum([0, *self.sizes], dtype=np.int32), values)
