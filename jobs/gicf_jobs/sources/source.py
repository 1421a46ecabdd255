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
from gicf_jobs.sources.detection.ratings import RatingScale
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
    """An input that has been found and checked, and is ready for `reviews.read_reviews`."""

    name: str
    """Safe to log."""
    locations: list[Location]
    """The files and folders named; none for a catalog or database table."""
    data_fingerprint: str
    """Changes with the data and with the settings that affect reading; new each time where that cannot be known."""
    notes: list[str]
    """What was detected, for the user to check."""
    request: Request
    reader: TextFiles | ParquetFiles | SparkTable | DeltaScan
    file_stamps: dict[str, str] = field(default_factory=dict)
    """By file's path, a value that changes with its content. Empty where that cannot be known."""
    _by_expected_scale: dict[RatingScale, "Source"] = field(default_factory=dict, init=False, repr=False)

    @property
    def fingerprint(self) -> str:
        """Changes with the reviews that this source gives: with its data, the settings and the erased reviews."""
        return self.data_fingerprint + self._erased_identity()

    @property
    def stamps(self) -> dict[str, str]:
        """By file's path, a value that changes with its content or with the erased reviews."""
        erased = self._erased_identity()
        return {path: stamp + erased for path, stamp in self.file_stamps.items()}

    def _erased_identity(self) -> str:
        """Return a hash of which reviews are erased; nothing if none is."""
        return identity(sorted(self.request.erased)) if self.request.erased else ""

    @property
    def is_live(self) -> bool:
        """Whether it may have changed with no sign of it, as a database can."""
        return isinstance(self.reader, SparkTable)

    @property
    def is_table(self) -> bool:
        """Whether it is read as a whole, so that its rows have no file and line."""
        return isinstance(self.reader, SparkTable | DeltaScan)

    @property
    def may_overlap(self) -> bool:
        """Whether it is several files without ids, whose rows must be compared to find those that two of them hold."""
        return isinstance(self.reader, TextFiles | ParquetFiles) and self.reader.may_overlap

    def local_bytes(self, without: Collection[str] = ()) -> int | None:
        """Add up the sizes of its files, leaving out the paths in `without`. None unless they are on this machine."""
        if not self.file_stamps or isinstance(self.reader, DeltaScan) or self.locations[0].scheme != "file":
            return None
        return sum(os.path.getsize(path) for path in self.file_stamps if path not in without)

    def only(self, paths: Collection[str]) -> "Source | None":
        """Return a source of some of its files, read as they are among the rest; None if it is not read by file."""
        reader = self.reader
        if isinstance(reader, TextFiles):
            files = [file for file in reader.files if file.location.path in paths]
            return replace(self, reader=replace(reader, files=files))
        if isinstance(reader, ParquetFiles) and not (reader.alike or reader.merge_schemas):
            locations = [file for file in reader.files if file.path in paths]
            return replace(self, reader=replace(reader, files=locations))
        return None

    def expecting(self, scale: RatingScale) -> "Source":
        """Return this source with `Request.expected_scale` set. One scale gives one object, so it is read once."""
        if scale not in self._by_expected_scale:
            self._by_expected_scale[scale] = replace(self, request=replace(self.request, expected_scale=scale))
        return self._by_expected_scale[scale]

    def without_erased(self, keys: Collection[str]) -> "Source":
        """Return this source with `Request.erased` set to these keys; the same object if it already is."""
        erased = frozenset(keys)
        return self if erased == self.request.erased else replace(self, request=replace(self.request, erased=erased))


def open_source(
    name: str,
    settings: InputSettings,
    *,
    need_rating: bool = False,
    need_id: bool = False,
    expected_scale: RatingScale | None = None,
) -> Source:
    """Find and check the input that the user named. A short form of `open_requested`."""
    return open_requested(name, Request(settings, need_rating, need_id, expected_scale=expected_scale))


def open_requested(name: str, request: Request) -> Source:
    """Find and check the input that the user named: a path, a glob, a catalog table or a database."""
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
        location = Location.parse(name)
        if settings.format == "delta" or is_delta(location):
            return _open_delta_folder(name, location, request)
        return _open_files(name, location, request)
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error}).") from None


def _open_delta_folder(name: str, location: Location, request: Request) -> Source:
    """Open the current version of the Delta table in this folder."""
    table, notes, snapshot = open_delta(name, location, request)
    stamps = {location.path: snapshot}
    if isinstance(table, ParquetFiles):  # A Delta table never changes a file, though it may change how one is read.
        stamps = dict.fromkeys((file.path for file in table.files), identity(table.spark_schema))
    return Source(name, [location], _fingerprint(snapshot, request.settings), notes, request, table, stamps)


def _open_files(name: str, location: Location, request: Request) -> Source:
    """Open a file, or the files in a folder or matching a glob."""
    locations, found = list_files(name)
    output = Output.read(location) if location.is_folder() else None
    scores = output if output and output.job == "score" else None
    if scores:
        found = [file for file in found if file.location.path_below(location) in scores.files]
    if not found:
        raise NoReviewsError(name, "The folder has no files.")

    files, reader, notes = _choose_reader(name, found, request)
    left_out = sorted(map(str, set(found) - set(files)))
    if left_out:
        notes.append(f"Files left out: {len(left_out):,}, such as {left_out[0]}.")
    stamps = {file.location.path: file.stamp() for file in files}
    state: object = [(str(file), stamps[file.location.path]) for file in files]
    if scores:  # gicf never changes these in place, and stored topics name their table by this fingerprint.
        state = [(str(file), file.size, file.modified_ns) for file in files]
    return Source(name, locations, _fingerprint(state, request.settings), notes, request, reader, stamps)


def _choose_reader(
    name: str, found: Sequence[File], request: Request
) -> tuple[list[File], TextFiles | ParquetFiles, list[str]]:
    """Return the files that hold reviews, their reader, and the notes for the user."""
    files = imdb_reviews(name, found, for_training=request.need_rating)
    if files:
        as_imdb = replace(request, settings=request.settings.model_copy(update={"format": IMDB_FORMAT}))
        return files, *open_text_files(name, files, as_imdb)
    files = data_files(found)
    if _are_parquet(name, files, request.settings):
        _refuse_delta_parts(name, files)
        return files, *open_parquet(name, files, request)
    return files, *open_text_files(name, files, request)


def _are_parquet(name: str, files: Sequence[File], settings: InputSettings) -> bool:
    """Whether the files are Parquet, by the setting, their names or their first bytes. Raise if only some are."""
    named_parquet = [FORMATS_BY_SUFFIX.get(file.suffix) == "parquet" for file in files]
    if any(named_parquet) and not all(named_parquet):
        raise InputError(f"{name} mixes Parquet with other files. Choose one kind with a glob, as in '*.parquet'.")
    return settings.format == "parquet" or all(named_parquet) or is_parquet(files[0])


def _refuse_delta_parts(name: str, files: Sequence[File]) -> None:
    """Raise if a folder or glob takes in a Delta table's files, which also hold rows since updated or deleted."""
    is_one_named_file = [file.location for file in files] == [Location.parse(name)]
    if is_one_named_file:
        return
    above_partitions = {re.sub(r"(/[^/]*=[^/]*)+$", "", file.location.parent.path) for file in files}
    for path in sorted(above_partitions):
        folder = Location(files[0].location.scheme, path)
        if is_delta(folder):
            raise InputError(f"{name} takes in files of the Delta table {folder}. Name that table alone.")


def _fingerprint(state: object, settings: InputSettings) -> str:
    """Hash the state of the data together with the settings that change how it is read."""
    reading = {key: value for key, value in settings.public().items() if key != "max_rejected_share"}
    return hashlib.sha256(json.dumps([state, reading], sort_keys=True).encode()).hexdigest()[:32]
