"""Opening a scores table, whether `score` wrote it as Parquet or `rescore` keeps it as Delta."""

import json
from dataclasses import dataclass, replace

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import InputError
from gicf_core.units import COLUMNS, Unit
from gicf_jobs.base.outputs import SUCCESS_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.catalog import CatalogTable, check_name, is_catalog
from gicf_jobs.sources.detection.columns import kept_name
from gicf_jobs.sources.detection.names import matching
from gicf_jobs.sources.formats.delta_tables import is_delta
from gicf_jobs.sources.formats.parquet_files import ParquetFiles, first_rows
from gicf_jobs.sources.loading import read_parquet
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source
from gicf_jobs.spark.session import SparkSettings, start_spark

_NEEDED = ("review_id", "sentence_index", "start_offset", "score", "label", "review_score", "model_id")
_LAST_OWN_COLUMN = "review_date"
_COLUMNS = InputSettings(text_col="label", rating_col="rating", date_col="review_date", id_col=["review_id"])


@dataclass(frozen=True)
class ScoresTable:
    location: Location | CatalogTable
    files: ParquetFiles | CatalogTable
    fingerprint: str | None
    columns: list[str]

    def read(self, spark: SparkSession) -> DataFrame:
        return self.files.read() if isinstance(self.files, CatalogTable) else read_parquet(spark, self.files)

    @property
    def folders(self) -> list[Location]:
        return [self.location] if isinstance(self.location, Location) else []

    def model_id(self) -> str:
        if isinstance(self.files, CatalogTable):
            return str(self.files.marks()["model_id"])
        return next((each for file in self.files.files for each in first_rows(file)["model_id"] if each), "")

    @property
    def kept(self) -> list[str]:
        return self.columns[self.columns.index(_LAST_OWN_COLUMN) + 1 :]

    @property
    def unit(self) -> Unit:
        return "clause" if "clause" in self.columns[: self.columns.index("model_id")] else "sentence"

    def column(self, by: str) -> str:
        """The table's name for the column that the user calls `by`."""
        for name in (kept_name(by, {*COLUMNS[self.unit], "topic", "field"} & set(self.columns) - set(self.kept)), by):
            if found := matching(name, self.columns):
                return self.columns[found[0]]
        held = f"It keeps: {', '.join(self.kept)}." if self.kept else "It keeps none of the source's."
        raise InputError(f"{self.location} has no column '{by}'. {held} Score with --keep {by} to add it.")


def open_named_scores(name: str, settings: SparkSettings) -> ScoresTable:
    if not is_catalog(name):
        return open_scores(Location.parse(name))
    name = check_name(name)
    if not (table := CatalogTable(start_spark(settings), name)).marks():
        raise InputError(f"{table} does not exist. Make it with `gicf score` or `gicf rescore`.")
    return _checked(ScoresTable(table, table, f"{table}@{table.version()}", table.read().columns))


def open_scores(location: Location) -> ScoresTable:
    delta = is_delta(location)
    if not delta and not (location.is_folder() and (location / SUCCESS_FILE).exists()):
        inside = location.is_folder() and (location / "scores" / SUCCESS_FILE).exists()
        hint = f"Did you mean {location / 'scores'}?" if inside else "Make one with `gicf score` or `gicf rescore`."
        raise InputError(f"{location} is not a finished scores table. {hint}")
    try:
        source = open_source(str(location), _COLUMNS)
    except InputError as error:
        raise InputError(f"{location} cannot be read as a scores table. {error}") from None
    files = source.reader
    if not isinstance(files, ParquetFiles):
        raise InputError(f"{location} has been given deletion vectors or column mapping. Rescore into a new folder.")
    if delta:
        columns = [field["name"] for field in json.loads(files.spark_schema or "")["fields"]]
    else:
        files = replace(files, spark_schema=None)  # It covers only the columns of a review.
        with files.files[0].open() as stream:
            columns = pq.read_schema(stream).names
    return _checked(ScoresTable(location, files, source.fingerprint, columns))


def _checked(table: ScoresTable) -> ScoresTable:
    location, columns = table.location, table.columns
    if "main_complaint" in columns and "score" not in columns:
        raise InputError(f"{location} has a row for each review, and so no text to show. Score with --unit clause.")
    if missing := [name for name in _NEEDED if name not in columns]:
        raise InputError(f"{location} is not a scores table: it has no {', '.join(missing)}.")
    return table
