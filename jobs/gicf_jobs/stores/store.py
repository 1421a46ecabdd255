"""`ScoresStore`, the one interface through which every job reads, replaces and erases scores.

To add a kind of store, subclass it in a new file, write its seven abstract members, and name it first in `kinds.KINDS`.
The other methods have defaults that work for any store. `tests/platforms/toy_store.py` is a whole example.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gicf_core.errors import GicfError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import SparkSettings, held, start_spark
from gicf_jobs.stores.change import Change, Committed, Edits
from gicf_jobs.stores.frames import no_rows, rows_of_reviews
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.removals import RemovalLog
from gicf_jobs.stores.schema import UPDATED

Purpose = Literal["score", "rescore", "forget", "read"]
"""The job that a store is opened for. Only `score` and `rescore` may name one that does not exist yet."""

MENTIONS = "mentions"
"""What `gicf topics` calls a store's rows once it has given them topics."""
VERSIONS_SCHEMA = (
    f"review_id string, review_hash string, model_id string, {UPDATED} timestamp, row_count long, part string"
)
"""The columns of `ScoresStore.versions`. `part` is the store's own word for where the rows lie, such as a file."""
ID_LIST_SCHEMA = "file string, review_id string"
"""The columns of a list that says which of the source's files each review came from."""


class ConflictError(GicfError):
    """Another run committed to the store after this one had read it."""

    def __init__(self, name: object) -> None:
        super().__init__(f"Another writer changed {name} during this run, which committed nothing. Run it again.")


@dataclass(frozen=True)
class TaskFolders:
    """Where the executors are to write a run's scored rows and its rejected rows."""

    scored: Location
    rejected: Location


class ScoresStore(ABC):
    """A table of scores, as one run of one job sees it."""

    def __init__(self, name: str) -> None:
        self.name = name

    # What each kind must provide.

    @classmethod
    @abstractmethod
    def open(cls, name: str, purpose: Purpose, settings: SparkSettings) -> Self | None:
        """Open the store that the user named, or return None if that is not one of this kind."""

    @property
    @abstractmethod
    def origin(self) -> Origin:
        """What the rows were built from: the `origin` of the last change, or `Origin()` before the first."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A value that changes whenever the rows do."""

    @property
    @abstractmethod
    def removals(self) -> RemovalLog:
        """The log of erased and blanked reviews. `FolderRemovalLog` keeps one in any folder."""

    @abstractmethod
    def read(self, spark: SparkSession) -> DataFrame:
        """Return all the rows. It is called only if `has_rows`."""

    @abstractmethod
    def replace_reviews(self, spark: SparkSession, change: Change) -> Committed:
        """Apply the change in one step. The simplest way is to store `change.applied_to(rows)` and `change.origin`."""

    @abstractmethod
    def erase_reviews(self, spark: SparkSession, ids: frozenset[str], run_id: str) -> dict[str, int]:
        """Erase these reviews' text from all that the store has ever written, and return any counts of its own."""

    # Before a run.

    @property
    def has_rows(self) -> bool:
        """Whether there are any rows to read."""
        return self.origin.schema is not None

    @property
    def folders(self) -> list[Location]:
        """The folders that the store occupies, which no input or other output may overlap."""
        return []

    def check_writable(self) -> None:
        """Raise InputError, before any work is done, if the store could not be written."""
        return None

    def check_can_hold(self, schema: StructType) -> None:
        """Raise InputError if the rows that stay could not be given these columns."""
        return None

    def session(self, settings: SparkSettings) -> SparkSession:
        """Start or join a Spark session that can reach the store."""
        return start_spark(settings)

    # During a run.

    @contextmanager
    def writing(self, run_id: str, inputs: dict[str, Any]) -> Iterator[None]:
        """Surround a run, up to and including `replace_reviews`. `inputs` is all that its rows depend on."""
        yield

    @property
    def task_folders(self) -> TaskFolders | None:
        """Where this run's tasks may write Parquet files themselves. With None, their rows go through `hold`."""
        return None

    def hold(self, frame: DataFrame, label: str) -> AbstractContextManager[DataFrame]:
        """Compute a frame once, and keep it for the length of a `with` block. `label` is one word for what it is."""
        return held(frame, StorageLevel.DISK_ONLY)

    def versions(self, spark: SparkSession, ids: frozenset[str] | None = None) -> DataFrame:
        """Count the rows of these reviews, or of all. The result has VERSIONS_SCHEMA, and may repeat a review."""
        if not self.has_rows:
            return no_rows(spark, VERSIONS_SCHEMA)
        rows = self.read(spark) if ids is None else rows_of_reviews(self.read(spark), ids)
        if UPDATED not in self.origin.columns:
            rows = rows.withColumn(UPDATED, F.lit(None).cast("timestamp"))
        return rows.selectExpr("review_id", "review_hash", "model_id", UPDATED, "1L as row_count", "'' as part")

    def scored_earlier(self, spark: SparkSession) -> DataFrame:
        """Return `review_id`, `review_hash` and `part` of each row that a run with the same inputs left uncommitted."""
        return no_rows(spark, "review_id string, review_hash string, part string")

    # What only saves work, or reports on it.

    def read_note(self) -> dict[str, Any] | None:
        """Return what `write_note` stored, unless the store has changed since."""
        return None

    def write_note(self, note: dict[str, Any], id_lists: Collection[str] = ()) -> None:
        """After `replace_reviews`, keep a note by which the next run can skip work. A store need not keep it.

        `id_lists` names those of `write_id_list` that the note refers to. Any others may go.
        """
        return None

    def write_id_list(self, ids: DataFrame) -> str | None:
        """Keep rows of ID_LIST_SCHEMA for a note to refer to, and return their name. A store need not keep them."""
        return None

    def read_id_lists(self, spark: SparkSession, names: Collection[str]) -> DataFrame:
        """Return the rows that `write_id_list` kept under these names, as far as they are still there."""
        return no_rows(spark, ID_LIST_SCHEMA)

    def file_sizes(self) -> list[int] | None:
        """Return the sizes of the files that a run may have to copy, or None if those are unknown."""
        return None

    def bytes_to_copy(self, edits: Edits) -> int:
        """Estimate how much these edits would make the store write again."""
        return 0

    def idle_counts(self) -> dict[str, int]:
        """Return the `Committed.counts` of a run that has nothing to change."""
        return {}

    def preview_erasure(self, spark: SparkSession, ids: frozenset[str]) -> dict[str, int]:
        """Return the counts that `erase_reviews` would, as far as they can be known without changing anything."""
        return {}

    # The rows with their topics. They lie in the topics' folder unless a store has a better place.

    def session_for_mentions(self, settings: SparkSettings, folder: Location) -> SparkSession:
        """Return the Spark session, once it is known that `write_mentions` can write for the topics in `folder`."""
        return spark_for(settings, folder)

    def write_mentions(self, rows: DataFrame, folder: Location) -> tuple[DataFrame, str | None]:
        """Store the rows with their topics. Returns them as stored, and a stamp to record under `mentions`."""
        rows.write.parquet((folder / MENTIONS).for_spark)
        return rows.sparkSession.read.parquet((folder / MENTIONS).for_spark_reader), None

    def read_mentions(self, spark: SparkSession, topics: Output) -> DataFrame:
        """Return the rows that `write_mentions` stored for this output of `gicf topics`."""
        return spark.read.parquet(*(file.for_spark_reader for file in topics.files_in(MENTIONS)))
