"""The store that `gicf score` writes to a folder: plain Parquet files, which are replaced all at once."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from gicf_jobs.base.drafts import Draft, drafting
from gicf_jobs.base.outputs import REJECTED_FILE, SUCCESS_FILE, Output, open_output
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import SPARK_SCHEMA_KEY, DataFile
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER
from gicf_jobs.spark.session import SparkSettings, task_slots
from gicf_jobs.stores.change import Change, Committed
from gicf_jobs.stores.erasing import erase_from_files, scrub_rejected
from gicf_jobs.stores.folders import FolderStore
from gicf_jobs.stores.frames import rows_of_reviews
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.parquet_files import (
    COPIED_TASK_BYTES,
    check_rows,
    count_bytes,
    read_files,
    whole_files,
    write_files,
)
from gicf_jobs.stores.schema import unit_of
from gicf_jobs.stores.store import Purpose, TaskFolders

JOB = "score"


class ParquetFolder(FolderStore):
    """A job's output folder, as `base.drafts` writes one. Each change writes all its files anew."""

    _draft: Draft
    _run_id: str

    @classmethod
    def open(cls, name: str, purpose: Purpose, settings: SparkSettings) -> Self | None:
        store = cls(Location.parse(name))
        if purpose == "score" or (purpose == "read" and store.has_rows):
            return store
        output = Output.read(store.location) if purpose == "forget" and store.location.is_folder() else None
        return store if output and output.job == JOB else None

    @property
    def has_rows(self) -> bool:
        return self.location.is_folder() and (self.location / SUCCESS_FILE).exists()

    @cached_property
    def origin(self) -> Origin:
        if not self.has_rows:
            return Origin()
        output = Output.read(self.location)
        schema = _schema_of(output.files_in()[0] if output else self._parquet_files.files[0])
        model_id = output.inputs.get("model_id") if output else None
        return Origin(schema=schema, model_id=model_id or self._model_of_first_row(), unit=unit_of(schema.names))

    def data_files(self) -> list[DataFile]:
        output = Output.read(self.location)
        return whole_files(output.files_in()) if output else []

    def check_writable(self) -> None:
        open_output(self.location, JOB)

    @contextmanager
    def writing(self, run_id: str, inputs: dict[str, Any]) -> Iterator[None]:
        with drafting(self.location, JOB, inputs) as draft:
            self._draft = draft
            self._run_id = run_id
            yield

    @property
    def task_folders(self) -> TaskFolders:
        return TaskFolders(self._draft.folder, self._draft.folder / REJECTED_FOLDER / self._run_id)

    def replace_reviews(self, spark: SparkSession, change: Change) -> Committed:
        parts = [*change.scored.files, *self._copy_staying_rows(spark, change)]
        self._write_rejected(change)
        (self._draft.folder / SUCCESS_FILE).write_bytes(b"")
        self._draft.publish(change.summary, parts={file.location.name for file in parts})
        return Committed(self._run_id, str(self.location / REJECTED_FOLDER / self._run_id))

    def _copy_staying_rows(self, spark: SparkSession, change: Change) -> list[DataFile]:
        """Write the stored rows that the change keeps into the draft, and return their files."""
        if change.edits is None:
            return []
        of_scoring = set(self._draft.folder.parquet_files())
        # Each run adds a few small files, which would otherwise pile up.
        tasks = max(task_slots(spark), count_bytes(self.data_files()) // COPIED_TASK_BYTES)
        files = write_files(change.staying_rows(self.read(spark)).coalesce(tasks), self._draft.folder)
        copies = [file for file in files if file.location not in of_scoring]
        if change.edits.staying_rows is not None:
            check_rows(copies, change.edits.staying_rows)
        return copies

    def preview_erasure(self, spark: SparkSession, ids: frozenset[str]) -> dict[str, int]:
        return erase_from_scores_folder(spark, self.location, ids, dry=True)

    def erase_reviews(self, spark: SparkSession, ids: frozenset[str], run_id: str) -> dict[str, int]:
        return erase_from_scores_folder(spark, self.location, ids, dry=False)


def _schema_of(file: Location) -> StructType:
    """Return the schema that Spark would read the file with."""
    with file.open() as content:
        footer = pq.read_metadata(content)
    written = (footer.metadata or {}).get(SPARK_SCHEMA_KEY.encode())
    return StructType.fromJson(json.loads(written)) if written else from_arrow_schema(footer.schema.to_arrow_schema())


def erase_from_scores_folder(spark: SparkSession, folder: Location, ids: frozenset[str], dry: bool) -> dict[str, int]:
    """Erase the reviews from a folder of scores, from its rejected rows and from the drafts of runs that died.

    Returns the counts of what was erased. A `dry` call only counts.
    """
    if dry:
        return _erase_from_output(spark, Output.read(folder), ids, dry=True)
    with drafting(folder, JOB, {}):  # Opening a draft locks other runs out, and deletes their drafts.
        return _erase_from_output(spark, Output.read(folder), ids, dry=False)


def _erase_from_output(spark: SparkSession, output: Output | None, ids: frozenset[str], dry: bool) -> dict[str, int]:
    """Erase the reviews from the files that `output` lists, and bring the counts in its record up to date."""
    if output is None:
        return {"reviews_forgotten": 0, "sentences_forgotten": 0, "rejected_rows_forgotten": 0}
    parts = whole_files(output.files_in())
    stored = rows_of_reviews(read_files(spark, parts, "review_id string, sentence_index int"), ids)
    totals = stored.agg(
        F.countDistinct("review_id").alias("reviews"),
        F.countDistinct("review_id", "sentence_index").alias("sentences"),
    ).collect()[0]

    rows = erase_from_files(spark, [part.location for part in parts], ids, dry)
    rejected_files = [output.location / path for path in output.files if re.fullmatch(REJECTED_FILE, path)]
    rejected_rows = sum(scrub_rejected(file, ids, dry) for file in rejected_files if file.exists())
    if rows and not dry:
        _count_as_erased(output, totals["reviews"], totals["sentences"], rows)
    return {
        "reviews_forgotten": totals["reviews"],
        "sentences_forgotten": rows,
        "rejected_rows_forgotten": rejected_rows,
    }


def _count_as_erased(output: Output, reviews: int, sentences: int, rows: int) -> None:
    """In the folder's record, move these reviews from the scored to the rejected, as scoring again would."""
    if output.summary is None:
        return
    gone = {"reviews_scored": reviews, "sentences": sentences, "clauses": rows}
    counts = {name: count - gone.get(name, 0) for name, count in output["counts"].items()}
    rejected = output["rejected"] | {"erased": output["rejected"].get("erased", 0) + reviews}
    replace(output, summary=output.summary | {"counts": counts, "rejected": rejected}).write()
