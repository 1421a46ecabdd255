"""The executors' part in reading text files: dividing them among tasks, and rows to Arrow batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.decoding import UNDECODABLE
from gicf_jobs.sources.formats.text_files import Row, Stripe, TextFiles
from gicf_jobs.sources.rows.rejections import REFUSED

# These five are round numbers; not tuned.
BATCH_ROWS = 2_000
BATCH_CHARS = 4_000_000
"""A batch ends at either limit, which bounds a worker's memory."""
TASK_BYTES = 64 * 1024 * 1024
"""Small files are put together up to about this much for a task."""
STRIPE_BYTES = 16 * 1024 * 1024
"""A large file is shared only among tasks that each get at least this much of it."""
MOST_STRIPES = 4
"""Each of a file's tasks reads all its bytes, so more would gain little."""

# The fields of `Row`, for Spark and for Arrow.
RATING_DDL = "struct<value: double, top: double>"
READINGS_DDL = "struct<day_first: long, month_first: long>"
ROW_SCHEMA_DDL = (
    f"source string, damage string, text string, rating {RATING_DDL}, "
    f"date {READINGS_DDL}, updated {READINGS_DDL}, ids array<string>, kept array<string>, other_cells string"
)
_READINGS = pa.struct([("day_first", pa.int64()), ("month_first", pa.int64())])
_ARROW_TYPES = {
    "source": pa.string(),
    "damage": pa.string(),
    "text": pa.string(),
    "rating": pa.struct([("value", pa.float64()), ("top", pa.float64())]),
    "date": _READINGS,
    "updated": _READINGS,
    "ids": pa.list_(pa.string()),
    "kept": pa.list_(pa.string()),
    "other_cells": pa.string(),
}


class TaskShare(NamedTuple):
    """What one task reads."""

    file_indices: range
    stripe: Stripe
    """Its part of each of those files."""


@dataclass(frozen=True)
class BatchReader:
    """Text files divided among numbered tasks. It is sent to the executors, where `read` runs."""

    files: TextFiles
    shares: Sequence[TaskShare]

    @classmethod
    def plan(cls, files: TextFiles, cores: int) -> BatchReader:
        """Divide the files so that every core has work: small ones are put together, and a large one is striped."""
        sizes = [file.size + 1 for file in files.files]  # Plus one, so that empty files are work too.
        total = sum(sizes)
        shares = []
        for indices in _runs_of_files(sizes, target=min(TASK_BYTES, total / cores)):
            size = sum(sizes[index] for index in indices)
            due_cores = round(cores * size / total)
            tasks = max(1, min(due_cores, size // STRIPE_BYTES, MOST_STRIPES)) if files.can_stripe else 1
            shares += [TaskShare(indices, Stripe(task, tasks)) for task in range(tasks)]
        return cls(files, shares)

    def read(self, tasks: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield the rows of some tasks in batches. Spark hands over the tasks' numbers as batches of one column."""
        task_numbers = chain.from_iterable(batch.column(0).to_pylist() for batch in tasks)
        rows: list[Row] = []
        chars = 0
        for row in self._rows(task_numbers):
            rows.append(row)
            chars += len(row.text or "") + sum(len(value or "") for value in row.kept or ())
            if len(rows) >= BATCH_ROWS or chars >= BATCH_CHARS:
                yield _as_batch(rows)
                rows = []
                chars = 0
        if rows:
            yield _as_batch(rows)

    def _rows(self, task_numbers: Iterable[int]) -> Iterator[Row]:
        """Yield these tasks' rows. If a file is refused, end with a row that carries the message as its source."""
        try:
            for number in task_numbers:
                share = self.shares[number]
                for index in share.file_indices:
                    yield from self.files.rows(self.files.files[index], share.stripe)
        except InputError as error:
            # Raised here, it would be retried and then reach the driver inside a Java stack trace.
            yield Row(source=UNDECODABLE.sub("\ufffd", str(error)), damage=REFUSED, text=None)


def _runs_of_files(sizes: Sequence[int], target: float) -> list[range]:
    """Cut the list of files into runs of about `target` bytes. A file joins a run if at least half of it fits."""
    starts = [0]
    filled = 0
    for index, size in enumerate(sizes):
        if filled and filled + size / 2 > target:
            starts.append(index)
            filled = 0
        filled += size
    return [range(start, end) for start, end in pairwise([*starts, len(sizes)])]


def _as_batch(rows: Sequence[Row]) -> pa.RecordBatch:
    values_by_field = zip(Row._fields, zip(*rows, strict=True), strict=True)
    return pa.record_batch({name: pa.array(values, _ARROW_TYPES[name]) for name, values in values_by_field})
