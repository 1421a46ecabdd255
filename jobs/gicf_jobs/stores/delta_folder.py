"""The store that `gicf rescore` keeps in a folder: a Delta table, of which a run rewrites only the files it changes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gicf_jobs.base import console
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.table_scoring import ScoredRows
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.sources.formats.delta_tables import is_delta
from gicf_jobs.spark.session import SparkSettings, held
from gicf_jobs.stores.change import Change, Committed, Edits
from gicf_jobs.stores.delta_leftovers import ID_LISTS_FOLDER, NOTE_FILE, Leftovers, check_free
from gicf_jobs.stores.delta_log import NO_VERSION, DeltaSnapshot, check_can_commit
from gicf_jobs.stores.delta_work import ERASURE_RECIPE, WORK_FOLDER, DeltaWork
from gicf_jobs.stores.erasing import scrub_rejected
from gicf_jobs.stores.folders import FolderStore
from gicf_jobs.stores.frames import with_whole_ids
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.parquet_files import (
    FILE_NAME,
    check_rows,
    count_bytes,
    count_rows,
    read_files,
    whole_files,
    write_files,
)
from gicf_jobs.stores.rewriting import copy_files, count_versions
from gicf_jobs.stores.schema import UPDATED, own_fields
from gicf_jobs.stores.store import ID_LIST_SCHEMA, Purpose, TaskFolders


class _Rewrite(NamedTuple):
    """The files that a change takes out of the table, and the copies of their rows that stay."""

    removed: list[DataFile]
    copies: list[DataFile]


class DeltaFolder(FolderStore):
    """A Delta table as of the version that was newest when it was opened. A commit fails if another came first."""

    _work: DeltaWork

    def __init__(self, table: DeltaSnapshot) -> None:
        super().__init__(table.location)
        self.table = table
        self._finished_earlier: list[DataFile] = []
        self._files_after_commit: set[DataFile] = set()

    @classmethod
    def open(cls, name: str, purpose: Purpose, settings: SparkSettings) -> Self | None:
        location = Location.parse(name)
        if purpose == "read":
            return cls(DeltaSnapshot.open(location)) if is_delta(location) else None
        if purpose == "score" or (purpose == "forget" and not _was_rescored_into(location)):
            return None
        table = DeltaSnapshot.open(location)
        if table.version == NO_VERSION:
            check_free(location)
        table.check_ours()
        return cls(table)

    @property
    def origin(self) -> Origin:
        if self.has_rows and not self.table.origin.model_id:  # The user's own copy of a table.
            return replace(self.table.origin, model_id=self._model_of_first_row())
        return self.table.origin

    @property
    def has_rows(self) -> bool:
        return bool(self.table.files)

    def data_files(self) -> list[DataFile]:
        return self.table.files

    def check_writable(self) -> None:
        check_can_commit(self.location)

    @contextmanager
    def writing(self, run_id: str, inputs: dict[str, Any]) -> Iterator[None]:
        self._work = DeltaWork(self.table, identity(inputs), run_id)
        with self._work.kept_on_failure():
            self._finished_earlier = self._work.finished_earlier()
            yield

    @property
    def task_folders(self) -> TaskFolders:
        return TaskFolders(self._work.scored, self._work.rejected)

    def scored_earlier(self, spark: SparkSession) -> DataFrame:
        rows = read_files(spark, self._finished_earlier, "review_id string, review_hash string")
        return rows.selectExpr("review_id", "review_hash", f"{FILE_NAME} as part")

    def replace_reviews(self, spark: SparkSession, change: Change) -> Committed:
        check_rows(whole_files(file.location for file in change.scored.files), change.scored.tally.rows)
        new_files = [*change.scored.files, *self._copy_recovered(change)]
        rewrite = self._rewrite(change)
        self._write_rejected(change)

        changes_rows = bool(new_files or rewrite.removed)
        with self._work.publishing([*new_files, *rewrite.copies]) as added:
            if changes_rows:
                self.table.commit(added, rewrite.removed, change.origin, self._work.run_id)
        version = self.table.version + 1 if changes_rows else self.table.version
        if change.origin != self.origin:
            version = DeltaSnapshot.open(self.location).record_source(change.origin)
        self._work.clear(version)

        self._files_after_commit = {*self.table.files, *added} - set(rewrite.removed)
        counts = {
            "files_rewritten": len(rewrite.removed),
            "bytes_rewritten": count_bytes(rewrite.copies),
            "bytes_added": count_bytes(new_files),
            "table_sentences": count_rows(self._files_after_commit),
            "table_version": version,
        }
        return Committed(str(version) if changes_rows else None, str(self._work.published_rejected), counts)

    def _copy_recovered(self, change: Change) -> list[DataFile]:
        """Copy what dead runs scored into this run's folder, as far as the source still has it."""
        if change.recovered is None:
            return []
        wanted = change.recovered.frame.withColumn("dropped", F.lit(False))
        folder = self._work.folder / "recovered"
        copies = copy_files(self._finished_earlier, wanted, change.schema, folder, keep_unlisted=False)
        check_rows(copies, change.recovered.rows)
        return copies

    def _rewrite(self, change: Change) -> _Rewrite:
        """Copy the rows that stay out of each file that the change touches."""
        if change.edits is None:
            return _Rewrite(self.table.files, [])
        # Delta's log takes another schema, model or topics only in a commit that replaces every file.
        touches_all = self.has_rows and _describes_rows(change.origin) != _describes_rows(self.origin)
        if not (change.edits.stored_reviews or touches_all):
            return _Rewrite([], [])
        files, dropped_rows = self._files_touched_by(change.edits)
        edits = change.edits.frame.selectExpr("explode(stored_in) as part", "review_id", "dropped", UPDATED)
        if touches_all:
            files = self.table.files
            names = edits.sparkSession.createDataFrame([(file.location.name,) for file in files], "part string")
            edits = edits.unionByName(names, allowMissingColumns=True)  # An edit of no review has its file copied.

        staying_rows = count_rows(files) - dropped_rows
        if not staying_rows:
            return _Rewrite(files, [])
        folder = self._work.folder / "rewritten"
        copies = copy_files(files, edits, change.schema, folder, keep_unlisted=True)
        if change.new_topics:
            rows = read_files(edits.sparkSession, copies, change.schema)
            copies = write_files(change.new_topics.assign(rows), self._work.folder / "assigned")
        check_rows(copies, staying_rows)
        return _Rewrite(files, copies)

    def _files_touched_by(self, edits: Edits) -> tuple[list[DataFile], int]:
        """Return the files that hold any of the edited reviews, and the number of rows that the edits drop."""
        stored = edits.frame.where("stored_in is not null")
        totals = stored.groupBy("stored_in").agg(F.expr("sum(if(dropped, stored_rows, 0)) as dropped_rows")).collect()
        names = {name for total in totals for name in total["stored_in"]}
        files = [file for file in self.table.files if file.location.name in names]
        return files, sum(total["dropped_rows"] for total in totals)

    def erase_reviews(self, spark: SparkSession, ids: frozenset[str], run_id: str) -> dict[str, int]:
        self._work = DeltaWork(self.table, ERASURE_RECIPE, run_id)
        # Listed before the commit. A run that starts earlier can then never commit, and one that starts later writes
        # other files, so none of these can become part of the table.
        leftovers = Leftovers.of(self.table)
        origin = self.origin if self.origin.schema else Origin(schema=StructType(own_fields("sentence")))
        with self._work.kept_on_failure(), held(self._dropping(spark, ids)) as edits:
            files_to_delete = _leftovers_to_delete(spark, leftovers, ids)
            rewrite = self._rewrite(Change(origin=origin, scored=ScoredRows(), edits=Edits(edits, len(ids))))
            # Even with no row to remove, so that a rescoring in progress cannot bring the text back.
            with self._work.publishing(rewrite.copies) as added:
                self.table.commit(added, rewrite.removed, origin, run_id, is_erasure=True)

        files_to_delete |= {file.location for file in rewrite.removed}
        for file in [*files_to_delete, self._work.folder]:
            file.delete()
        rejected_rows = sum(scrub_rejected(file, ids) for file in Leftovers.of(self.table).rejected)
        if leftovers.foreign:
            console.warn(
                f"Parquet files that gicf did not write, and left alone: {len(leftovers.foreign):,}, "
                f"such as {leftovers.foreign[0]}."
            )
        return {
            "rejected_rows_forgotten": rejected_rows,
            "files_deleted": len(files_to_delete),
            "bytes_rewritten": count_bytes(added),
            "table_version": self.table.version + 1,
        }

    def preview_erasure(self, spark: SparkSession, ids: frozenset[str]) -> dict[str, int]:
        leftovers = Leftovers.of(self.table)
        current_files, _ = self._files_touched_by(Edits(self._dropping(spark, ids), len(ids)))
        return {
            "rejected_rows_forgotten": sum(scrub_rejected(file, ids, dry=True) for file in leftovers.rejected),
            "files_deleted": len(_leftovers_to_delete(spark, leftovers, ids)) + len(current_files),
            "table_version": self.table.version,
        }

    def _dropping(self, spark: SparkSession, ids: frozenset[str]) -> DataFrame:
        """Return the `Edits.frame` that drops these reviews."""
        by_review = with_whole_ids(self.versions(spark, ids)).groupBy("review_id")
        stored = by_review.agg(F.expr("sum(row_count) as stored_rows"), F.expr("collect_set(part) as stored_in"))
        return stored.selectExpr("*", "true as dropped", f"cast(null as timestamp) as {UPDATED}")

    def read_note(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = (self.location / NOTE_FILE).read_json()
            if stored["table"] == self.table.identity:
                return dict(stored["note"])
        return None

    def write_note(self, note: dict[str, Any], id_lists: Collection[str] = ()) -> None:
        newest = DeltaSnapshot.open(self.location)
        if set(newest.files) == self._files_after_commit:  # Otherwise another writer has followed this run.
            with suppress(OSError):  # The table is committed, and the next run can do without.
                (self.location / NOTE_FILE).write_json({"table": newest.identity, "note": note})
                for file in self._id_list_files():
                    if file.parent.name not in id_lists:
                        file.parent.delete()

    def write_id_list(self, ids: DataFrame) -> str | None:
        write_files(ids, self.location / ID_LISTS_FOLDER / self._work.run_id)
        return self._work.run_id

    def read_id_lists(self, spark: SparkSession, names: Collection[str]) -> DataFrame:
        files = whole_files(file for file in self._id_list_files() if file.parent.name in names)
        return read_files(spark, files, ID_LIST_SCHEMA).select("file", "review_id")

    def _id_list_files(self) -> list[Location]:
        root = self.location / ID_LISTS_FOLDER
        files = [entry for entry, info in root.entries(recursive=True) if info.is_file]
        return [file for file in files if file.name.endswith(".parquet") and file.path_below(root).count("/") == 1]

    def file_sizes(self) -> list[int]:
        return [file.size for file in self.table.files]

    def bytes_to_copy(self, edits: Edits) -> int:
        files, dropped_rows = self._files_touched_by(edits)
        return count_bytes(files) if count_rows(files) > dropped_rows else 0

    def idle_counts(self) -> dict[str, int]:
        sizes = dict.fromkeys(("files_rewritten", "bytes_rewritten", "bytes_added"), 0)
        return sizes | {"table_sentences": count_rows(self.table.files), "table_version": self.table.version}


def _was_rescored_into(location: Location) -> bool:
    """Whether the folder holds a Delta table, or the work of a first run that died."""
    return is_delta(location) or (location.is_folder() and (location / WORK_FOLDER).exists())


def _describes_rows(origin: Origin) -> tuple[object, ...]:
    """Return the part of an origin that cannot change unless every row does."""
    return (origin.schema, origin.model_id, origin.topics)


def _leftovers_to_delete(spark: SparkSession, leftovers: Leftovers, ids: frozenset[str]) -> set[Location]:
    """Return the temporary files, and the old scores that hold one of these reviews or cannot be read."""
    readable = whole_files(leftovers.old_scores)
    holding = {row["part"] for row in count_versions(spark, readable, ids).select("part").distinct().collect()}
    harmless = {file.location for file in readable if file.location.name not in holding}
    return {*leftovers.old_scores, *leftovers.temporary_files} - harmless
