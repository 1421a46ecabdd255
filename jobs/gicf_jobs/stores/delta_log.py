"""One version of a Delta table in a folder, and the commit that follows it. `deltalake` does both, with no jars."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from time import time
from typing import Self
from urllib.parse import unquote

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema, Transaction
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions
from pyspark.sql.types import StructType

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.filesystems import delta_options
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.schema import unit_of, without_metadata

FORMAT_VERSION = 2
LOG_FOLDER = "_delta_log"
NO_VERSION = -1

# The origin is kept as metadata of this column, which unlike a table property can change in the data's own commit.
_MARKED_COLUMN = "model_id"
_FORMAT_KEY = "gicf.format_version"
_MODEL_KEY = "gicf.model_id"
_UNIT_KEY = "gicf.unit"
_TOPICS_KEY = "gicf.topics"
_SOURCE_COLUMNS_KEY = "gicf.source_columns"
_CONVENTIONS_KEY = "gicf.conventions"
_ERASURES_ID = "gicf.forget"
"""The application under whose name Delta's log counts the erasures."""
_PROPERTIES = {"delta.dataSkippingStatsColumns": "score"}
"""Compaction would otherwise copy sentences into the log, as each file's least and greatest values."""
_SUPPORTED_WRITER_FEATURES = {"appendOnly", "invariants", "changeDataFeed", "checkConstraints", "generatedColumns"}


@dataclass(frozen=True)
class DeltaSnapshot:
    """The table as of the version that was newest when it was opened."""

    location: Location
    version: int
    """NO_VERSION if the folder has no table yet."""
    files: list[DataFile]
    origin: Origin
    erasures: int = 0
    """How often `gicf forget` has run on the table."""
    _format_version: str | None = None
    _delta: DeltaTable | None = None

    @classmethod
    def open(cls, location: Location) -> Self:
        """Read the newest version from the log."""
        if re.search(r"%[0-9A-Fa-f]{2}|\\", location.path):
            raise InputError(f"{location}: deltalake misreads a backslash or %XX in a path. Choose another folder.")
        uri = location.for_delta
        try:
            location.check_not_file()
            if not any(entry.name[0].isdecimal() for entry, _ in (location / LOG_FOLDER).entries()):
                return cls(location, NO_VERSION, [], Origin())
            delta = DeltaTable(uri, storage_options=delta_options())
            added = pa.table(delta.get_add_actions()).select(["path", "size_bytes", "num_records"]).to_pylist()
            erasures = delta.transaction_version(_ERASURES_ID) or 0
        except (DeltaError, OSError) as error:
            raise InputError(f"Cannot open the Delta table {location}: {error}") from None
        files = [DataFile(location / unquote(file["path"]), file["size_bytes"], file["num_records"]) for file in added]
        schema = StructType.fromJson(json.loads(delta.schema().to_json()))
        marks = schema[_MARKED_COLUMN].metadata if _MARKED_COLUMN in schema.names else {}
        origin = Origin(
            schema=without_metadata(schema),
            model_id=marks.get(_MODEL_KEY),
            unit=unit_of(schema.names),
            topics=marks.get(_TOPICS_KEY, ""),
            source_columns=json.loads(marks.get(_SOURCE_COLUMNS_KEY, "{}")),
            conventions=json.loads(marks.get(_CONVENTIONS_KEY, "{}")),
        )
        return cls(location, delta.version(), files, origin, erasures, marks.get(_FORMAT_KEY), delta)

    @property
    def identity(self) -> str:
        """Differs for another version, and for another table that is made in the same folder."""
        table_id = self._delta.metadata().id if self._delta else None
        return f"{table_id}@{self.version}"

    def check_ours(self) -> None:
        """Raise unless gicf made the table, and nobody has since given it a feature that gicf cannot write."""
        if self._delta is None:
            return
        if self._format_version is None:
            raise InputError(
                f"{self.location} is a Delta table that `gicf rescore` did not make. Choose another folder."
            )
        if self._format_version not in [str(version) for version in range(1, FORMAT_VERSION + 1)]:
            raise InputError(
                f"{self.location} has format version {self._format_version}; this gicf reads {FORMAT_VERSION}. "
                "Upgrade gicf."
            )
        protocol = self._delta.protocol()
        unknown = set(protocol.writer_features or ()) - _SUPPORTED_WRITER_FEATURES - set(protocol.reader_features or ())
        if unknown:
            raise InputError(
                f"{self.location} has been given {', '.join(sorted(unknown))}, which deltalake cannot keep up. "
                "Rescore into a new folder, or into a catalog table."
            )
        if protocol.min_reader_version > 1 or self._delta.metadata().partition_columns:
            raise InputError(
                f"{self.location} has been given partitions or a reader feature, such as deletion vectors, "
                "so its files alone no longer show its rows. Rescore into a new folder."
            )

    def is_newest(self) -> bool:
        """Whether nobody has committed since this version."""
        return not self._next_commit.exists()

    def is_followed_by(self, run_id: str) -> bool:
        """Whether the next version exists, and is this run's."""
        return not self.is_newest() and run_id.encode() in self._next_commit.read_bytes()

    def commit(
        self,
        added: Sequence[DataFile],
        removed: Sequence[DataFile],
        origin: Origin,
        run_id: str,
        is_erasure: bool = False,
    ) -> None:
        """Write the next version, or raise. The log takes the new `origin` only if every file is removed."""
        transactions = [Transaction(_ERASURES_ID, self.erasures + 1)] if is_erasure else None
        # No retries: Delta sees no conflict between two appends, though both may add the same review.
        properties = CommitProperties({"gicf.run_id": run_id}, max_commit_retries=0, app_transactions=transactions)
        try:
            self._write_commit(added, removed, _marked_schema(origin), properties)
        except (DeltaError, OSError) as error:
            # The answer may have been lost, or only the checkpoint that follows the commit has failed.
            if not self.is_followed_by(run_id):
                raise
            console.warn(f"The commit was written, but deltalake then reported: {error}")

    def record_source(self, origin: Origin) -> int:
        """Record the source's columns and conventions in a commit of their own, unless the table has them.

        Returns the version that is then the newest.
        """
        marks = _source_marks(origin)
        if self._delta is None or _source_marks(self.origin) == marks:
            return self.version
        try:
            no_retries = CommitProperties(max_commit_retries=0)
            self._delta.alter.set_column_metadata(_MARKED_COLUMN, marks, commit_properties=no_retries)
        except DeltaError as error:
            console.warn(f"The source's columns were not recorded, and the next run will try again: {error}")
            return self.version
        return self.version + 1

    @property
    def _next_commit(self) -> Location:
        return self.location / LOG_FOLDER / f"{self.version + 1:020}.json"

    def _write_commit(
        self, added: Sequence[DataFile], removed: Sequence[DataFile], schema: Schema, properties: CommitProperties
    ) -> None:
        now_ms = int(time() * 1000)
        adds = [
            AddAction(self._path_of(file), file.size, {}, now_ms, True, json.dumps({"numRecords": file.rows}))
            for file in added
        ]
        if self._delta is None:
            create_table_with_add_actions(
                self.location.for_delta,
                schema,
                adds,
                configuration=_PROPERTIES,
                storage_options=delta_options(),
                commit_properties=properties,
            )
        elif len(removed) == len(self.files):
            self._delta.create_write_transaction([*adds], "overwrite", schema, commit_properties=properties)
        else:
            removes = [RemoveAction(self._path_of(file), True, now_ms, file.size, {}) for file in removed]
            self._delta.create_write_transaction([*adds, *removes], "append", schema, commit_properties=properties)

    def _path_of(self, file: DataFile) -> str:
        return file.location.path_below(self.location)


def check_can_commit(location: Location) -> None:
    """Make a table and remove it again, which tests deltalake's credentials and the storage's atomic write."""
    location.check_writable()
    location.check_can_hold_delta_table()
    probe = location.new_probe()
    try:
        DeltaTable.create(probe.for_delta, pa.schema([("probe", pa.int32())]), storage_options=delta_options())
    except (DeltaError, OSError) as error:
        raise InputError(f"deltalake, which has its own credentials, cannot write to {location}: {error}") from None
    finally:
        probe.delete()


def _source_marks(origin: Origin) -> dict[str, str]:
    """Return the part of the origin that can change while the rows do not."""
    return {
        _FORMAT_KEY: str(FORMAT_VERSION),
        _SOURCE_COLUMNS_KEY: json.dumps(origin.source_columns, sort_keys=True),
        _CONVENTIONS_KEY: json.dumps(origin.conventions, sort_keys=True),
    }


def _marked_schema(origin: Origin) -> Schema:
    """Return the origin's schema, with the rest of the origin in it as a column's metadata."""
    assert origin.schema
    marks = _source_marks(origin) | {
        _MODEL_KEY: origin.model_id or "",
        _UNIT_KEY: origin.unit,
        _TOPICS_KEY: origin.topics,
    }
    fields = [
        field.jsonValue() | {"metadata": marks if field.name == _MARKED_COLUMN else {}} for field in origin.schema
    ]
    return Schema.from_json(json.dumps({"type": "struct", "fields": fields}))
