"""The files in a Delta folder that are not part of the current version. An erasure must look through gicf's own."""

import re
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import PART_FILE, REJECTED_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER
from gicf_jobs.stores.delta_log import LOG_FOLDER, DeltaSnapshot
from gicf_jobs.stores.delta_work import WORK_FOLDER, is_scored_file, run_folders
from gicf_jobs.stores.removals import REMOVED_FOLDER

NOTE_FILE = "_last_run.json"
_ANY_NOTE_FILE = r"_last_(?:run|night)\.json"
"""Stored tables have the note under either name."""
ID_LISTS_FOLDER = "_source_ids"
"""Holds the lists of ids that the note refers to, each in a folder that is named after its run."""
_OWN_COLUMNS = {"review_id", "review_hash", "model_id"}
_WHILE_BEING_WRITTEN = re.compile(r"(.*/|)\.([^/]*)\.[0-9a-f]{32}")
"""The hidden name under which `Location.writing` writes a file. The two groups together are its real path."""


@dataclass(frozen=True)
class Leftovers:
    """Those files, sorted by what an erasure does with them."""

    old_scores: list[Location] = field(default_factory=list)
    """Earlier versions' files, and what dead runs finished. Worth keeping if they hold none of the reviews."""
    temporary_files: list[Location] = field(default_factory=list)
    """Half-written files, and the last run's note and lists of ids, whose paths and hashes could point to a review."""
    rejected: list[Location] = field(default_factory=list)
    """The files of rejected rows."""
    foreign: list[Location] = field(default_factory=list)
    """Parquet files that gicf did not write."""

    @classmethod
    def of(cls, table: DeltaSnapshot) -> Self:
        """List and sort the table's folder."""
        found = cls()
        current = {file.location for file in table.files}
        work_folders = tuple(f"{run.location.path}/" for run in run_folders(table.location))
        for file, info in table.location.entries(recursive=True):
            path = file.path_below(table.location)
            if not info.is_file or file in current or path.startswith((f"{LOG_FOLDER}/", f"{REMOVED_FOLDER}/")):
                continue
            if not file.path.startswith(work_folders):
                found._sort_published(file, path)
            elif is_scored_file(file):
                found.old_scores.append(file)
            else:
                found.temporary_files.append(file)
        return found

    def _sort_published(self, file: Location, path: str) -> None:
        """Add a file that lies outside the runs' work folders to its list, if it belongs in any."""
        finished_path = _WHILE_BEING_WRITTEN.sub(r"\1\2", path)
        if re.fullmatch(REJECTED_FILE, path):
            self.rejected.append(file)
        elif re.fullmatch(f"{REJECTED_FILE}|{_ANY_NOTE_FILE}", finished_path) or path.startswith(f"{ID_LISTS_FOLDER}/"):
            self.temporary_files.append(file)
        elif re.fullmatch(rf"(?:_change_data/)?{PART_FILE}", path) and _has_our_columns(file):
            self.old_scores.append(file)
        elif path.endswith(".parquet"):
            self.foreign.append(file)


def _has_our_columns(file: Location) -> bool:
    """Whether the file holds scores. One that a killed compaction left without its footer is taken to."""
    try:
        with file.open() as content:
            return set(pq.read_schema(content).names) >= _OWN_COLUMNS
    except (FileNotFoundError, pa.ArrowInvalid):
        return True


def check_free(folder: Location) -> None:
    """Raise unless a folder without a table is empty, or holds only what a first run left when it died."""
    names = [entry.name for entry, _ in folder.entries() if not entry.name.startswith(".")]
    own = [WORK_FOLDER, LOG_FOLDER, REJECTED_FOLDER, REMOVED_FOLDER, ID_LISTS_FOLDER, _ANY_NOTE_FILE]
    if WORK_FOLDER in names:
        own.append(PART_FILE)
    if not all(re.fullmatch("|".join(own), name) for name in names):
        raise InputError(f"{folder} holds files that `gicf rescore` did not write. Choose another folder.")
