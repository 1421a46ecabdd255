"""A finished scores table, as the jobs that only read one see it."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import InputError
from gicf_core.units import COLUMNS, Unit
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.detection.columns import kept_name
from gicf_jobs.sources.detection.names import matching
from gicf_jobs.spark.session import SparkSettings
from gicf_jobs.stores.kinds import open_store
from gicf_jobs.stores.schema import TOPIC, source_columns_in, unit_of
from gicf_jobs.stores.store import ScoresStore

_NEEDED = ("review_id", "sentence_index", "start_offset", "score", "label", "review_score", "model_id")


@dataclass(frozen=True)
class ScoresTable:
    """The sentences or clauses in a store of any kind, and the mentions that `gicf topics` derives from them."""

    _store: ScoresStore
    fingerprint: str
    """Changes whenever the rows do."""
    columns: list[str]

    @property
    def name(self) -> str:
        """The table as the user names it."""
        return self._store.name

    @property
    def folders(self) -> list[Location]:
        """The folders that the table occupies, which no output may overlap."""
        return self._store.folders

    @property
    def kept(self) -> list[str]:
        """The columns that were copied from the source."""
        return source_columns_in(self.columns)

    @property
    def unit(self) -> Unit:
        """What a row is: a sentence or a clause."""
        return unit_of(self.columns)

    def model_id(self) -> str:
        """Return the identity of the model that scored the rows."""
        return self._store.origin.model_id or ""

    def read(self, spark: SparkSession) -> DataFrame:
        """Return all the rows."""
        return self._store.read(spark)

    def column(self, by: str) -> str:
        """Return the table's name for the column that the user calls `by`, which may have gained `source_`."""
        own_names = {*COLUMNS[self.unit], TOPIC, "field"}
        taken = own_names.intersection(self.columns).difference(self.kept)
        for name in (kept_name(by, taken), by):
            places = matching(name, self.columns)
            if places:
                return self.columns[places[0]]
        has = f"It keeps: {', '.join(self.kept)}." if self.kept else "It keeps none of the source's."
        raise InputError(f"{self.name} has no column '{by}'. {has} Score with --keep {by} to add it.")

    def session_for_mentions(self, settings: SparkSettings, folder: Location) -> SparkSession:
        """Return the Spark session, once it is known that `write_mentions` can write for the topics in `folder`."""
        return self._store.session_for_mentions(settings, folder)

    def write_mentions(self, rows: DataFrame, folder: Location) -> tuple[DataFrame, str | None]:
        """Store the rows with their topics. Returns them as stored, and a stamp to record under `mentions`."""
        return self._store.write_mentions(rows, folder)

    def read_mentions(self, spark: SparkSession, topics: Output) -> DataFrame:
        """Return the rows that `write_mentions` stored for this output of `gicf topics`."""
        return self._store.read_mentions(spark, topics)


def open_scores(name: str | Location, settings: SparkSettings) -> ScoresTable:
    """Open a finished table of sentences or clauses: a folder of either kind, or `table:NAME`."""
    store = open_store(str(name), "read", settings)
    table = ScoresTable(store, store.fingerprint, store.origin.columns)
    if table.unit == "review":
        raise InputError(f"{table.name} has a row for each review, and so no text to show. Score with --unit clause.")
    missing = [column for column in _NEEDED if column not in table.columns]
    if missing:
        raise InputError(f"{table.name} is not a scores table: it has no {', '.join(missing)}.")
    return table
