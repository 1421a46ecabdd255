"""One version of the Delta table, and the commit that follows it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import time
from urllib.parse import unquote

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema, Transaction
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import console
from gicf_jobs.base.filesystems import delta_options
from gicf_jobs.base.outputs import PART_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.rescoring.last_night import LAST_NIGHT_FILE
from gicf_jobs.rescoring.record import Record
from gicf_jobs.rescoring.stored import Column, Stored
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER

FORMAT_VERSION = 2
LOG_FOLDER = "_delta_log"
WORK_FOLDER = "_work"
REMOVED_FOLDER = "_removed"
NO_VERSION = -1
# These are metadata of the `model_id` column, which unlike a table property can change in the data's own commit.
_FORMAT_KEY, _MODEL_KEY, _RECORD_KEY = "gicf.format_version", "gicf.model_id", "gicf.source_columns"
_UNIT_KEY, _TOPICS_KEY = "gicf.unit", "gicf.topics"
_FORGETTING = "gicf.forget"
# Compaction would otherwise copy sentences into the log, as each file's least and greatest values.
_PROPERTIES = {"delta.dataSkippingStatsColumns": "score"}
_WRITER_FEATURES = {"appendOnly", "invariants", "changeDataFeed", "checkConstraints", "generatedColumns"}


class ConflictError(GicfError):
    def __init__(self, location: object) -> None:
        super().__init__(f"Another writer changed {location} during this run, which committed nothing. Run it again.")


@dataclass(frozen=True)
class Table(Stored):
    location: Location
    version: int
    files: list[DataFile]
    _delta: DeltaTable | None

    @classmethod
    def open(cls, location: Location) -> Table:
        """The newest version; NO_VERSION for a folder that is free to become a table."""
        if re.search(r"%[0-9A-Fa-f]{2}|\\", location.path):
            raise InputError(f"{location}: deltalake misreads a backslash or %XX in a path. Choose another folder.")
        uri = location.for_delta
        try:
            location.check_not_file()
            if not any(entry.name[0].isdecimal() for entry, _ in (location / LOG_FOLDER).entries()):
                _check_free(location)
                return cls(location, NO_VERSION, [], None, name=str(location), columns=[], record={})
            delta = DeltaTable(uri, storage_options=delta_options())
            added = pa.table(delta.get_add_actions()).select(["path", "size_bytes", "num_records"]).to_pylist()
            forgettings = delta.transaction_version(_FORGETTING) or 0
        except (DeltaError, OSError) as error:
            raise InputError(f"Cannot open the Delta table {location}: {error}") from None
        columns = json.loads(delta.schema().to_json())["fields"]
        marks: Column = next((column["metadata"] for column in columns if column["name"] == "model_id"), {})
        _check_ours(location, delta, marks)
        files = [DataFile(location / unquote(each["path"]), each["size_bytes"], each["num_records"]) for each in added]
        record = json.loads(marks.get(_RECORD_KEY, "{}"))
        return cls(
            location,
            delta.version(),
            files,
            delta,
            name=str(location),
            has_rows=bool(files),
            columns=columns,
            model_id=marks.get(_MODEL_KEY),
            unit=marks.get(_UNIT_KEY, "sentence"),
            record=record,
            topics=marks.get(_TOPICS_KEY, ""),
            forgettings=forgettings,
        )

    @property
    def identity(self) -> str:
        return f"{self._delta and self._delta.metadata().id}@{self.version}"

    def check_committable(self) -> None:
        """Make a table and remove it again, which tests deltalake's credentials and the store's atomic write."""
        self.location.check_writable()
        probe = self.location.new_probe()
        try:
            DeltaTable.create(probe.for_delta, pa.schema([("probe", pa.int32())]), storage_options=delta_options())
        except (DeltaError, OSError) as error:
            raise InputError(
                f"deltalake, which has its own credentials, cannot write to {self.location}: {error}"
            ) from None
        finally:
            probe.delete()

    def is_newest(self) -> bool:
        return not self._next_commit.exists()

    def followed_by(self, run_id: str) -> bool:
        """Whether the next version exists, and is this run's."""
        return not self.is_newest() and run_id.encode() in self._next_commit.read_bytes()

    @property
    def _next_commit(self) -> Location:
        return self.location / LOG_FOLDER / f"{self.version + 1:020}.json"

    @contextmanager
    def conflicts_explained(self) -> Iterator[None]:
        """The writer that commits first clears away the others' work, so they can fail at any step."""
        try:
            yield
        except Exception as error:
            if isinstance(error, InputError | ConflictError) or self.is_newest():
                raise
            raise ConflictError(self.location) from error

    def commit(
        self,
        added: Sequence[DataFile],
        removed: Sequence[DataFile],
        run_id: str,
        *,
        columns: Sequence[Column] | None = None,
        model_id: str | None = None,
        record: Record | None = None,
        topics: str | None = None,
        forgetting: bool = False,
    ) -> None:
        """Write the next version, or raise. `columns`, model and record change only with every file removed."""
        now = int(time() * 1000)
        marks = _marks(record or self.record) | {_MODEL_KEY: model_id or self.model_id or "", _UNIT_KEY: self.unit}
        marks[_TOPICS_KEY] = topics or self.topics
        fields = [{**each, "metadata": marks if each["name"] == "model_id" else {}} for each in columns or self.columns]
        schema = Schema.from_json(json.dumps({"type": "struct", "fields": fields}))
        adds = [
            AddAction(self._path_of(file), file.size, {}, now, True, json.dumps({"numRecords": file.rows}))
            for file in added
        ]
        # No retries: Delta sees no conflict between two appends, though both may add the same review.
        properties = CommitProperties(
            {"gicf.run_id": run_id}, 0, [Transaction(_FORGETTING, self.forgettings + 1)] if forgetting else None
        )
        try:
            if self._delta is None:
                uri = self.location.for_delta
                create_table_with_add_actions(
                    uri,
                    schema,
                    adds,
                    configuration=_PROPERTIES,
                    storage_options=delta_options(),
                    commit_properties=properties,
                )
            elif len(removed) == len(self.files):
                self._delta.create_write_transaction([*adds], "overwrite", schema, commit_properties=properties)
            else:
                removes = [RemoveAction(self._path_of(file), True, now, file.size, {}) for file in removed]
                self._delta.create_write_transaction([*adds, *removes], "append", schema, commit_properties=properties)
        except (DeltaError, OSError) as error:
            # The answer may have been lost, or only the checkpoint that follows the commit has failed.
            if not self.followed_by(run_id):
                raise
            console.warn(f"The commit was written, but deltalake then reported: {error}")

    def keep_record(self, record: Record) -> int:
        """Store the record in a commit of its own, unless the table has it. Returns the newest version."""
        newest = Table.open(self.location)
        if newest._delta is None or newest.record == record:
            return newest.version
        try:
            newest._delta.alter.set_column_metadata(
                "model_id", _marks(record), commit_properties=CommitProperties(None, 0)
            )
        except DeltaError as error:
            console.warn(f"The source's columns were not recorded, and the next run will try again: {error}")
            return newest.version
        return newest.version + 1

    def _path_of(self, file: DataFile) -> str:
        return file.location.path_below(self.location)


def _marks(record: Record) -> dict[str, str]:
    return {_FORMAT_KEY: str(FORMAT_VERSION), _RECORD_KEY: json.dumps(record, sort_keys=True)}


def _check_free(location: Location) -> None:
    """A first run that died may have left its work, but nobody else's files may be mistaken for that."""
    names = {entry.name for entry, _ in location.entries() if not entry.name.startswith(".")}
    if WORK_FOLDER in names:
        names = {name for name in names if not re.fullmatch(PART_FILE, name)}
    if names - {WORK_FOLDER, LOG_FOLDER, REJECTED_FOLDER, REMOVED_FOLDER, LAST_NIGHT_FILE}:
        raise InputError(f"{location} holds files that `gicf rescore` did not write. Choose another folder.")


def _check_ours(location: Location, delta: DeltaTable, marks: Mapping[str, object]) -> None:
    if _FORMAT_KEY not in marks:
        raise InputError(f"{location} is a Delta table that `gicf rescore` did not make. Choose another folder.")
    if marks[_FORMAT_KEY] not in [str(version) for version in range(1, FORMAT_VERSION + 1)]:
        raise InputError(
            f"{location} has format version {marks[_FORMAT_KEY]}; this gicf reads {FORMAT_VERSION}. Upgrade gicf."
        )
    if (
        unknown := set(delta.protocol().writer_features or ())
        - _WRITER_FEATURES
        - {*(delta.protocol().reader_features or ())}
    ):
        raise InputError(
            f"{location} has been given {', '.join(sorted(unknown))}, which deltalake cannot keep up. "
            "Rescore into a new folder, or into a catalog table."
        )
    if delta.protocol().min_reader_version > 1 or delta.metadata().partition_columns:
        raise InputError(
            f"{location} has been given partitions or a reader feature, such as deletion vectors, "
            "so its files alone no longer show its rows. Rescore into a new folder."
        )
