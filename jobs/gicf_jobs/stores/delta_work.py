"""A Delta folder's uncommitted files, in `_work/v<version read>-<recipe>-<run id>/`.

A run commits only files that it wrote itself, and moves them out of `_work` first. So nothing here is ever part of the
table, and a folder's run can no longer commit once the table has passed its version.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER
from gicf_jobs.stores.delta_log import DeltaSnapshot
from gicf_jobs.stores.parquet_files import whole_files
from gicf_jobs.stores.store import ConflictError

WORK_FOLDER = "_work"
ERASURE_RECIPE = "forget"
KEPT_FOR_S = 7 * 24 * 3600
"""How long another model's finished work waits for its run to be repeated. A judgement."""
_FOLDER_NAME = re.compile(rf"v(?P<version>-?\d+)-(?P<recipe>[0-9a-f]{{16}}|{ERASURE_RECIPE})-.+")
_SCORED = "scored"


class RunFolder(NamedTuple):
    """The folder of a run that may be dead or alive, and what its name says."""

    location: Location
    version_read: int
    recipe: str


@dataclass(frozen=True)
class DeltaWork:
    """One run's uncommitted files."""

    table: DeltaSnapshot
    recipe: str
    """A hash that is equal for runs whose scored files can stand in for each other."""
    run_id: str

    @property
    def folder(self) -> Location:
        """Where all of them lie."""
        return self.table.location / WORK_FOLDER / f"v{self.table.version}-{self.recipe}-{self.run_id}"

    @property
    def scored(self) -> Location:
        """The folder of scored rows. Each file holds whole reviews, so a later run can use any that it finds."""
        return self.folder / _SCORED

    @property
    def rejected(self) -> Location:
        """The folder of rejected rows."""
        return self.folder / "rejected"

    @property
    def published_rejected(self) -> Location:
        """Where the rejected rows go when the run commits."""
        return self.table.location / REJECTED_FOLDER / self.run_id

    def finished_earlier(self) -> list[DataFile]:
        """Return the scored files that other runs with the same recipe finished and never committed."""
        files = []
        for run in run_folders(self.table.location):
            if run.recipe == self.recipe:
                files += (run.location / _SCORED).parquet_files()
        return whole_files(files)

    @contextmanager
    def publishing(self, files: Sequence[DataFile]) -> Iterator[list[DataFile]]:
        """Move the files and the rejected rows into place, and yield the files for the caller to commit.

        If that fails they are moved back, where the next run can reuse them.
        """
        root = self.table.location
        placed = [replace(file, location=root / file.location.name) for file in files]
        rejected = whole_files(self.rejected.parquet_files())
        moves = {file.location: self.published_rejected / file.location.name for file in rejected}
        moves |= {file.location: root / file.location.name for file in files}
        if not self.table.is_newest():
            raise ConflictError(root)
        is_committing = False
        try:
            for old, new in moves.items():
                new.parent.make_folder()
                old.move_to(new)
            is_committing = True
            yield placed
        except Exception:
            if not (is_committing and self._may_have_committed()):
                self._move_back(moves)
            raise

    def _move_back(self, moves: dict[Location, Location]) -> None:
        for old, new in moves.items():
            with suppress(OSError):
                old.parent.make_folder()
                new.move_to(old)
        with suppress(OSError):
            self.published_rejected.delete()

    def _may_have_committed(self) -> bool:
        """Whether a commit that raised an error may be in the log all the same, now or later."""
        if self.table.is_newest():
            return self.table.location.scheme != "file"  # A request that timed out may still reach a remote store.
        return self.table.is_followed_by(self.run_id)

    @contextmanager
    def kept_on_failure(self) -> Iterator[None]:
        """Surround a run. If it fails, its scored files stay for the next one, unless an erasure has run meanwhile."""
        try:
            yield
        except BaseException as error:
            with suppress(Exception):
                may_hold_erased_text = DeltaSnapshot.open(self.table.location).erasures != self.table.erasures
                if may_hold_erased_text or not self.scored.parquet_files():
                    self.folder.delete()
            is_unexplained = isinstance(error, Exception) and not isinstance(error, InputError | ConflictError)
            # The writer that commits first clears away the others' work, so they can fail at any step.
            if is_unexplained and not self.table.is_newest():
                raise ConflictError(self.table.location) from error
            raise

    def clear(self, new_version: int) -> None:
        """After success, delete this run's folder, and those that can neither be committed nor be of use any more."""
        for run in run_folders(self.table.location):
            is_overtaken = run.version_read < new_version
            with suppress(OSError):  # Its run may still be writing; the next one tries again.
                if run.location == self.folder or (is_overtaken and (run.recipe == self.recipe or _is_old(run))):
                    run.location.delete()


def is_scored_file(location: Location) -> bool:
    """Whether a file in a run's folder is a finished file of scored rows."""
    is_hidden = location.name.startswith((".", "_"))
    return location.parent.name == _SCORED and location.name.endswith(".parquet") and not is_hidden


def run_folders(table: Location) -> Iterator[RunFolder]:
    """Yield the work folder of each run that has left one in the table."""
    for folder, _ in (table / WORK_FOLDER).entries():
        name = _FOLDER_NAME.fullmatch(folder.name)
        if name:
            yield RunFolder(folder, int(name["version"]), name["recipe"])


def _is_old(run: RunFolder) -> bool:
    """Whether the run has finished no file within KEPT_FOR_S."""
    times = [info.mtime_ns / 1e9 for entry, info in (run.location / _SCORED).entries() if is_scored_file(entry)]
    return time.time() - max(times, default=0) > KEPT_FOR_S
