"""Find out what an input is, once and before Spark starts, and catch the user's mistakes.

To add a file format: write a function that gives its `Contents`, as `workbook.read_workbook` does, call it from
`text_files._open`, and list its suffix in `listing.FORMATS_BY_SUFFIX`. To add another kind of source: describe it as a
`Source.reader` in `open_requested`, and turn that into rows in `loading.load`. Any Spark data source needs no code,
only `input.format`.
"""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output, identity
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.credentials import mask_url
from gicf_jobs.sources.formats.delta_tables import DeltaScan, is_delta, open_delta
from gicf_jobs.sources.formats.imdb_folders import imdb_reviews
from gicf_jobs.sources.formats.parquet_files import ParquetFiles, is_parquet, open_parquet
from gicf_jobs.sources.formats.spark_tables import SparkTable, needs_spark, open_spark_table
from gicf_jobs.sources.formats.text_files import IMDB_FORMAT, TextFiles, open_text_files
from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX, File, data_files, list_files
from gicf_jobs.sources.rows.rejections import NoReviewsError
from gicf_jobs.sources.settings import InputSettings, Request


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    """Safe to log."""
    locations: list[Location]
    """The files and folders named; none for a catalog or database table."""
    fingerprint: str
    """Changes with the data and with the settings that affect reading; new each time where that cannot be known."""
    notes: list[str]
    """What was detected, for the user to check."""
    request: Request
    reader: TextFiles | ParquetFiles | SparkTable | DeltaScan
    stamps: dict[str, str] = field(default_factory=dict)
    """By file's path, a value that changes with its content. Empty where that cannot be known."""

    def local_bytes(self, without: Collection[str] = ()) -> int | None:
        """None unless it is files on this machine."""
        if not self.stamps or isinstance(self.reader, DeltaScan) or self.locations[0].scheme != "file":
            return None
        return sum(os.path.getsize(path) for path in self.stamps if path not in without)

    def only(self, paths: Collection[str]) -> "Source | None":
        """Some of its files, read as they are among the rest; None if it is not read file by file."""
        reader = self.reader
        if isinstance(reader, TextFiles):
            return replace(self, reader=replace(reader, files=[f for f in reader.files if f.location.path in paths]))
        if isinstance(reader, ParquetFiles) and not (reader.alike or reader.merge_schemas):
            return replace(self, reader=replace(reader, files=[file for file in reader.files if file.path in paths]))
        return None

    @property
    def is_live(self) -> bool:
        """Whether it may have changed with no sign of it, as a database can."""
        return isinstance(self.reader, SparkTable)


def open_source(name: str, settings: InputSettings, *, need_rating: bool = False, need_id: bool = False) -> Source:
    return open_requested(name, Request(settings, need_rating, need_id))


def open_requested(name: str, request: Request) -> Source:
    settings = request.settings
    if needs_spark(name, settings):
        table = open_spark_table(name, settings)
        locations = [table.location] if table.location else []
        return Source(table.name, locations, uuid.uuid4().hex, [f"Reading {table.name} through Spark."], request, table)
    if not name.strip():
        raise InputError("The input's name is empty.")
    if mask_url(name) != name and "://" in name:
        raise InputError(f"{mask_url(name)}: a file's URI cannot hold a password. For a database, use jdbc:.")
    if settings.options:
        raise InputError(f"{name}: input.options applies to Spark data sources, not to files that gicf reads.")
    try:
        return _open_path(name, request)
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error}).") from None


def _open_path(name: str, request: Request) -> Source:
    settings = request.settings
    location = Location.parse(name)
    if settings.format == "delta" or is_delta(location):
        table, notes, snapshot = open_delta(name, location, request)
        stamps = {location.path: snapshot}
        if isinstance(table, ParquetFiles):  # A Delta table never changes a file.
            stamps = dict.fromkeys((file.path for file in table.files), identity(table.spark_schema))
        return Source(name, [location], _fingerprint(snapshot, settings), notes, request, table, stamps)

    locations, found = list_files(name)
    if location.is_folder() and (output := Output.read(location)) and output.job == "score":
        found = [file for file in found if file.location.path_below(location) in output.files]
    if not found:
        raise NoReviewsError(name, "The folder has no files.")
    reader: TextFiles | ParquetFiles
    if files := imdb_reviews(name, found, for_training=request.need_rating):
        as_imdb = replace(request, settings=settings.model_copy(update={"format": IMDB_FORMAT}))
        reader, notes = open_text_files(name, files, as_imdb)
    elif _are_parquet(name, files := data_files(found), settings):
        _refuse_delta_parts(name, files)
        reader, notes = open_parquet(name, files, request)
    else:
        reader, notes = open_text_files(name, files, request)
    if skipped := sorted(map(str, set(found) - set(files))):
        notes.append(f"Files left out: {len(skipped):,}, such as {skipped[0]}.")
    state = [(str(file), file.size, file.modified_ns) for file in files]
    stamps = {file.location.path: file.stamp() for file in files}
    return Source(name, locations, _fingerprint(state, settings), notes, request, reader, stamps)


def _are_parquet(name: str, files: Sequence[File], settings: InputSettings) -> bool:
    named = {FORMATS_BY_SUFFIX.get(file.suffix) == "parquet" for file in files}
    if len(named) > 1:
        raise InputError(f"{name} mixes Parquet with other files. Choose one kind with a glob, as in '*.parquet'.")
    return settings.format == "parquet" or named == {True} or is_parquet(files[0])


def _refuse_delta_parts(name: str, files: Sequence[File]) -> None:
    """A Delta table's folders also hold the rows that were since updated or deleted."""
    if [file.location for file in files] == [Location.parse(name)]:
        return
    roots = {re.sub(r"(/[^/]*=[^/]*)+$", "", file.location.parent.path) for file in files}
    for root in sorted(roots):
        if is_delta(table := Location(files[0].location.scheme, root)):
            raise InputError(f"{name} takes in files of the Delta table {table}. Name that table alone.")


def _fingerprint(state: object, settings: InputSettings) -> str:
    reading = {key: value for key, value in settings.public().items() if key != "max_rejected_share"}
    return hashlib.sha256(json.dumps([state, reading], sort_keys=True).encode()).hexdigest()[:32]
