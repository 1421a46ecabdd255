"""The executors' part in reading text files: rows to Arrow batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.decoding import UNDECODABLE
from gicf_jobs.sources.formats.text_files import Row, Stripe, TextFiles
from gicf_jobs.sources.rows.rejections import REFUSED

BATCH_ROWS = 2_000
BATCH_CHARS = 4_000_000
TASK_BYTES = 64 * 1024 * 1024
STRIPE_BYTES = 16 * 1024 * 1024
MOST_STRIPES = 4
"""Each of a file's tasks reads all its bytes, so more would gain little."""

RATING_DDL = "struct<value: double, top: double>"
READINGS_DDL = "struct<day_first: long, month_first: long>"
ROW_SCHEMA_DDL = (
    f"source string, position string, damage string, text string, rating {RATING_DDL}, "
    f"date {READINGS_DDL}, updated {READINGS_DDL}, ids array<string>, kept array<string>"
)
_RATING = pa.struct([("value", pa.float64()), ("top", pa.float64())])
_READINGS = pa.struct([("day_first", pa.int64()), ("month_first", pa.int64())])
_TYPES = [*[pa.string()] * 4, _RATING, _READINGS, _READINGS, *[pa.list_(pa.string())] * 2]


@dataclass(frozen=True)
class BatchReader:
    files: TextFiles
    shares: Sequence[tuple[range, Stripe]]
    """Each task's files, and its part of them."""

    @classmethod
    def plan(cls, files: TextFiles, cores: int) -> BatchReader:
        sizes = [file.size + 1 for file in files.files]
        target = min(TASK_BYTES, sum(sizes) / cores)
        starts, filled = [0], 0
        for index, size in enumerate(sizes):
            if filled and filled + size / 2 > target:
                starts.append(index)
                filled = 0
            filled += size
        shares = []
        for first, end in pairwise([*starts, len(sizes)]):
            size = sum(sizes[first:end])
            wanted = min(round(cores * size / sum(sizes)), size // STRIPE_BYTES, MOST_STRIPES)
            tasks = max(1, wanted) if files.can_stripe else 1
            shares += [(range(first, end), Stripe(task, tasks)) for task in range(tasks)]
        return cls(files, shares)

    def read(self, tasks: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rows: list[Row] = []
        chars = 0
        for row in self._rows(task for batch in tasks for task in batch[0].to_pylist()):
            rows.append(row)
            chars += len(row.text or "") + sum(len(value or "") for value in row.kept or ())
            if len(rows) >= BATCH_ROWS or chars >= BATCH_CHARS:
                yield _batch(rows)
                rows, chars = [], 0
        if rows:
            yield _batch(rows)

    def _rows(self, tasks: Iterable[int]) -> Iterator[Row]:
        try:
            for task in tasks:
                indices, stripe = self.shares[task]
                for index in indices:
                    yield from self.files.rows(self.files.files[index], stripe)
        except InputError as error:
            # Raised here, it would be retried and then reach the driver inside a Java stack trace.
            yield Row(UNDECODABLE.sub("\ufffd", str(error)), "", REFUSED, None)


def _batch(rows: Sequence[Row]) -> pa.RecordBatch:
    arrays = [pa.array(values, kind) for values, kind in zip(zip(*rows, strict=True), _TYPES, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, names=list(Row._fields))
