"""The store `table:NAME`: a table in Spark's catalog, for which the driver and the executors need share no folder."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.formats.spark_tables import CATALOG_PREFIX
from gicf_jobs.sources.rows.rejections import EXCERPT_CHARS
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.spark.session import SparkSettings, start_spark
from gicf_jobs.stores.catalog_removals import REMOVED, CatalogRemovalLog
from gicf_jobs.stores.catalog_table import SPARK_ERRORS, CatalogTable
from gicf_jobs.stores.change import Change, Committed
from gicf_jobs.stores.erasing import DAMAGED
from gicf_jobs.stores.frames import frame_of_ids, no_rows
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.schema import UPDATED, conform, without_metadata
from gicf_jobs.stores.store import MENTIONS, ConflictError, Purpose, ScoresStore

REJECTED = "rejected"
"""The suffix of the table of rejected rows, and the job in its marks."""
_NAME = re.compile(r"[\w-]+(?:\.[\w-]+){0,3}")
_UNFINISHED = "of an unfinished run"
"""Stands for the model and the topics while a MERGE changes them, since the marks change in a commit of their own."""


class CatalogStore(ScoresStore):
    """A Delta or Iceberg table, with `NAME_rejected`, `NAME_removed`, `NAME_mentions` and work tables beside it."""

    _run_id: str | None = None
    """Set by `writing`."""

    def __init__(self, table: CatalogTable, job: str | None) -> None:
        super().__init__(str(table))
        self.table = table
        self._job = job
        self._marks = table.marks(job)
        self._version = table.version() if self._marks else None

    @classmethod
    def open(cls, name: str, purpose: Purpose, settings: SparkSettings) -> Self | None:
        if not name.startswith(CATALOG_PREFIX):
            return None
        if not _NAME.fullmatch(name.removeprefix(CATALOG_PREFIX)):
            raise InputError(f"{name}: a table's name is letters, digits, _ and -, as in table:shop.sentences.")
        table = CatalogTable(start_spark(settings), name.removeprefix(CATALOG_PREFIX))
        if purpose in ("score", "rescore"):
            store = cls(table, purpose)
            if store._marks.get("erasing"):
                raise GicfError(f"`gicf forget` is running on {name}, or was interrupted. Wait for it, or repeat it.")
            return store
        store = cls(table, None)
        if not store._marks and not (purpose == "forget" and table.work_tables()):
            raise InputError(f"{name} does not exist. Make it with `gicf score` or `gicf rescore`.")
        return store

    @cached_property
    def origin(self) -> Origin:
        if not self._marks:
            return Origin()
        return Origin(
            schema=without_metadata(self.table.read().schema),
            model_id=self._marks.get("model_id"),
            unit=self._marks.get("unit", "sentence"),
            topics=self._marks.get("topics", ""),
            source_columns=self._marks.get("record", {}),
            conventions=self._marks.get("conventions", {}),
        )

    def _marks_of(self, origin: Origin) -> dict[str, Any]:
        """Return the table's marks with this origin in them."""
        return {"forgettings": 0, **self._marks} | {
            "job": self._job,
            "model_id": origin.model_id,
            "unit": origin.unit,
            "topics": origin.topics,
            "record": origin.source_columns,
            "conventions": origin.conventions,
        }

    @cached_property
    def has_rows(self) -> bool:
        return bool(self._marks) and not self.table.read().isEmpty()

    @property
    def fingerprint(self) -> str:
        return f"{self.table}@{self._version}"

    @property
    def removals(self) -> CatalogRemovalLog:
        return CatalogRemovalLog(self.table.beside(REMOVED))

    def read(self, spark: SparkSession) -> DataFrame:
        return self.table.read()

    def check_can_hold(self, schema: StructType) -> None:
        if self._marks and schema != self.origin.schema:
            raise InputError(
                f"{self.name} has the columns {', '.join(self.origin.columns)}, and this run would give it other "
                "columns or types. Give the options that it was made with, or choose another name."
            )

    def session(self, settings: SparkSettings) -> SparkSession:
        return self.table.spark

    @contextmanager
    def writing(self, run_id: str, inputs: dict[str, Any]) -> Iterator[None]:
        self._run_id = run_id
        try:
            yield
        except SPARK_ERRORS as error:
            # The writer that commits first drops the others' work tables, so they can fail at any step.
            if self._is_newest():
                raise
            raise ConflictError(self.name) from error

    @contextmanager
    def hold(self, frame: DataFrame, label: str) -> Iterator[DataFrame]:
        """Keep the frame in a work table, since Spark Connect has no cache. A dry run, which writes nothing, cannot."""
        if self._run_id is None:
            yield frame
            return
        work = self.table.work_table(self._run_id, label)
        try:
            work.create(frame, {"job": "work"})
            yield work.read()
        finally:
            with suppress(*SPARK_ERRORS):  # The next commit or erasure drops it.
                work.drop()

    def replace_reviews(self, spark: SparkSession, change: Change) -> Committed:
        assert self._run_id
        # Listed now, since no run that began before this commit can make its own.
        others_work = [work for work in self.table.work_tables() if self._run_id[:12] not in work.name]
        self._check_newest()
        self._append_rejected(change)

        added = no_rows(spark, change.schema) if change.scored.rows is None else change.scored.rows
        added = conform(added, change.schema)
        changes_rows = bool(
            change.scored.tally.rows or change.new_topics or (change.edits and change.edits.stored_reviews)
        )
        if change.edits is None or not self._marks:
            self.table.create(added, self._marks_of(change.origin), replace=bool(self._marks))
        elif changes_rows:
            self._merge(change, added)
        elif change.origin != self.origin:
            self.table.set_marks(self._marks_of(change.origin))

        if changes_rows:
            for work in others_work:
                with suppress(*SPARK_ERRORS):
                    work.drop()
        version = self.table.version()
        counts = {"table_sentences": self.table.read().count(), "table_version": int(version or 0)}
        return Committed(version if changes_rows else None, str(self.table.beside(REJECTED)), counts)

    def _merge(self, change: Change, added: DataFrame) -> None:
        """Apply a change that leaves some of the rows as they are."""
        assert change.edits
        if change.new_topics is None:
            self._run_merge(change.origin, added, change.edits.frame)
            return
        # Each stored review is dropped, and those that stay are added again with their new topics.
        with self.hold(change.staying_rows(self.table.read()), "staying") as staying:
            stored = self.table.read().select("review_id").distinct()
            edits = stored.selectExpr("review_id", "true as dropped", f"cast(null as timestamp) as {UPDATED}")
            self._run_merge(change.origin, added.unionByName(staying), edits)

    def _run_merge(self, origin: Origin, added: DataFrame, edits: DataFrame) -> None:
        """Add these rows and make these edits with one MERGE, and record the new origin.

        A row to add has no key, so it matches nothing and is inserted. The edits drop a new review too, so that it
        cannot be doubled by a run that committed just now.
        """
        assert self._run_id
        orders = edits.selectExpr("review_id as _gicf_key", "dropped as _gicf_dropped", f"{UPDATED} as _gicf_time")
        names = [sql_name(name) for name in added.columns]
        clauses = ["on old.review_id = new._gicf_key", "when matched and new._gicf_dropped then delete"]
        if UPDATED in added.columns:
            clauses.append(f"when matched then update set {UPDATED} = new._gicf_time")
        values = ", ".join(f"new.{name}" for name in names)
        clauses.append(f"when not matched and new._gicf_key is null then insert ({', '.join(names)}) values ({values})")

        self._check_newest()
        if (origin.model_id, origin.topics) != (self.origin.model_id, self.origin.topics):
            unfinished = {"topics": _UNFINISHED} if origin.topics else {}
            if origin.model_id != self.origin.model_id:
                unfinished["model_id"] = _UNFINISHED
            self.table.set_marks(self._marks | unfinished)
        self.table.merge(added.unionByName(orders, allowMissingColumns=True), self._run_id, " ".join(clauses))
        if origin != self.origin:
            self.table.set_marks(self._marks_of(origin))

    def _append_rejected(self, change: Change) -> None:
        """Add the run's rejected rows, with the start of their text, to `NAME_rejected`."""
        if change.judged is None:
            return
        excerpt = F.substring("text", 1, EXCERPT_CHARS).alias("text")
        judged = change.judged.select("review_id", "source", F.col("reject_reason").alias("reason"), excerpt)
        rejected = judged.where("reason is not null")
        if change.scored.unsplit is not None:
            accepted = judged.where("reason is null").drop("reason")
            rejected = rejected.unionByName(accepted.join(change.scored.unsplit, "review_id", "inner"))
        self.table.beside(REJECTED).append(rejected.withColumn("run_id", F.lit(self._run_id)), REJECTED)

    def _is_newest(self) -> bool:
        """Whether nobody has committed or erased since the store was opened."""
        marks = self.table.marks()
        version = self.table.version() if marks else None
        return version == self._version and marks.get("forgettings") == self._marks.get("forgettings")

    def _check_newest(self) -> None:
        if not self._is_newest():
            raise ConflictError(self.name)

    def erase_reviews(self, spark: SparkSession, ids: frozenset[str], run_id: str) -> dict[str, int]:
        # A run in progress can then not commit and bring the text back, and none can start while files are deleted.
        marks = self._marks | {"forgettings": self._marks.get("forgettings", 0) + 1, "erasing": False}
        if self._marks:
            self.table.set_marks(marks | {"erasing": True})
        for work in self.table.work_tables():
            work.drop()

        wanted = frame_of_ids(spark, ids)
        rejected = self.table.beside(REJECTED)
        for table in (self.table, rejected, self.table.beside(MENTIONS)):
            if not _is_ours(table):
                continue
            table.merge(wanted, run_id, "on old.review_id = new.review_id when matched then delete")
            if table == rejected:  # A row that is damaged or has no id could be anyone's.
                table.run(f"update {table.sql} set text = null where review_id is null or reason in {DAMAGED}")
            table.erase_history()
        if self._marks:
            self.table.set_marks(marks)
        return {}

    def session_for_mentions(self, settings: SparkSettings, folder: Location) -> SparkSession:
        return self.table.spark

    def write_mentions(self, rows: DataFrame, folder: Location) -> tuple[DataFrame, str | None]:
        mentions = self.table.beside(MENTIONS)
        stamp = uuid.uuid4().hex
        mentions.create(rows, {"job": MENTIONS, "made": stamp}, replace=bool(mentions.marks(MENTIONS)))
        return mentions.read(), stamp

    def read_mentions(self, spark: SparkSession, topics: Output) -> DataFrame:
        mentions = self.table.beside(MENTIONS)
        if mentions.marks(MENTIONS).get("made") != topics["mentions"]:
            raise InputError(f"{mentions} has been replaced since {topics.location} was made. Run `gicf topics` again.")
        return mentions.read()


def _is_ours(table: CatalogTable) -> bool:
    """Whether the table exists and gicf made it. Someone else's table of that name holds nothing that gicf wrote."""
    try:
        return bool(table.marks())
    except InputError:
        return False
