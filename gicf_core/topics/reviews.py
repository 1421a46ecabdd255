"""Clauses together with their reviews, which is what a topic is decided from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints, starts_of
from gicf_core.text.columns import Texts, as_column

RAISING_KINDS = ("complaint", "request")
"""The kinds of clause that raise a problem."""

Complaints = Mapping[str, str]
"""Distinct complaints and requests: for each one's text, the id of a review that holds it."""


@dataclass(frozen=True)
class ReviewClauses:
    """All the clauses (or sentences) of some reviews. Those of one review are adjacent."""

    texts: pa.Array
    scores: Floats
    """Each clause's sentiment, from 0 to 1."""
    kinds: pa.Array
    """Each clause's kind, one of `units.KINDS`."""
    review_ids: pa.Array
    """One for each review."""
    sizes: Ints
    """How many clauses each review has."""

    @classmethod
    def from_rows(cls, rows: pa.Table | pa.RecordBatch, text_column: str) -> Self:
        """Take rows that have `review_id`, `kind`, `score` and the text, and in which a review's rows are adjacent."""
        ids = _strings(rows["review_id"])
        starts = _review_starts(ids)
        return cls(
            texts=_strings(rows[text_column]),
            scores=np.asarray(rows["score"], dtype=np.float32),
            kinds=_strings(rows["kind"]),
            review_ids=ids.take(starts),
            sizes=np.diff(starts, append=len(ids)),
        )

    @classmethod
    def alone(cls, texts: Texts) -> Self:
        """Take each text as a review of its own that consists of one complaint."""
        count = len(texts)
        ids = pa.array(np.arange(count)).cast(pa.string())
        kinds = pa.repeat("complaint", count)
        return cls(as_column(texts), np.zeros(count, np.float32), kinds, ids, np.ones(count, np.int64))

    @cached_property
    def is_raised(self) -> NDArray[np.bool_]:
        """Whether each clause is a complaint or a request."""
        return self._is_any_of(*RAISING_KINDS)

    @cached_property
    def is_request(self) -> NDArray[np.bool_]:
        """Whether each clause is a request."""
        return self._is_any_of("request")

    @cached_property
    def is_praise(self) -> NDArray[np.bool_]:
        """Whether each clause is praise."""
        return self._is_any_of("praise")

    def _is_any_of(self, *kinds: str) -> NDArray[np.bool_]:
        return np.asarray(pc.is_in(self.kinds, pa.array(kinds, self.kinds.type)), dtype=bool)

    @property
    def starts(self) -> Ints:
        """The index of each review's first clause."""
        return starts_of(self.sizes)

    @property
    def reviews(self) -> Ints:
        """The index of each clause's review."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def complaints(self) -> Complaints:
        """Return the complaints and requests among the clauses."""
        writers = self.review_ids.take(self.reviews[self.is_raised])
        return dict(zip(self.texts.filter(self.is_raised).to_pylist(), writers.to_pylist(), strict=True))

    def of_reviews(self, is_kept: NDArray[np.bool_]) -> "ReviewClauses":
        """Return the clauses of some of the reviews. `is_kept` has a flag for each review."""
        kept = np.repeat(is_kept, self.sizes)
        return ReviewClauses(
            self.texts.filter(kept),
            self.scores[kept],
            self.kinds.filter(kept),
            self.review_ids.filter(is_kept),
            self.sizes[is_kept],
        )


def whole_reviews(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield the same rows in batches that cut no review in two. A review's rows must be adjacent."""
    unfinished: pa.RecordBatch | None = None
    for batch in batches:
        if not batch.num_rows:
            continue
        rows = batch if unfinished is None else _joined(unfinished, batch)
        last_start = int(_review_starts(rows["review_id"])[-1])
        if last_start:
            yield rows.slice(0, last_start)
        unfinished = rows.slice(last_start)
    if unfinished is not None:
        yield unfinished


def _strings(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    strings = column.cast(pa.large_string())
    return strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings


def _joined(first: pa.RecordBatch, second: pa.RecordBatch) -> pa.RecordBatch:
    columns = [pa.concat_arrays(pair) for pair in zip(first.columns, second.columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=first.schema)


def _review_starts(review_ids: pa.Array) -> Ints:
    """Return the index of each row whose id differs from that of the row before."""
    is_start = np.ones(len(review_ids), dtype=bool)
    if len(review_ids) > 1:
        is_start[1:] = pc.not_equal(review_ids[1:], review_ids[:-1]).to_numpy(zero_copy_only=False)
    return np.flatnonzero(is_start)
