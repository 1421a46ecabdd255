"""Uncommitted files, in `_work/<version read>-<recipe>-<run id>/`.

A run commits only files that it wrote itself, and moves them out of `_work` first. So nothing
here is ever part of the table, and a folder is dead once the table has passed its version.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.rescoring.files import whole_files
from gicf_jobs.rescoring.table import REMOVED_FOLDER, WORK_FOLDER, ConflictError, Table
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER

KEPT_FOR_S = 7 * 24 * 3600
"""How long another model's finished work waits for its run to be repeated."""
_FOLDER_NAME = re.compile(r"v(?P<version>-?\d+)-(?P<recipe>[0-9a-f]{16}|forget)-.+")
_SCORED = "scored"


@dataclass(frozen=True)
class Work:
    table: Table
    recipe: str
    """Equal for runs whose scored files can stand in for each other."""
    run_id: str

    @property
    def folder(self) -> Location:
        return self.table.location / WORK_FOLDER / f"v{self.table.version}-{self.recipe}-{self.run_id}"

    @property
    def scored(self) -> Location:
        """Each file here holds whole reviews, so a later run can use any that it finds."""
        return self.folder / _SCORED

    @property
    def rejected(self) -> Location:
        return self.folder / "rejected"

    @property
    def removed(self) -> Location:
        return self.folder / "removed"

    def finished_earlier(self) -> list[DataFile]:
        folders = [folder for folder, _, recipe in run_folders(self.table) if recipe == self.recipe]
        return whole_files(file for folder in folders for file in (folder / _SCORED).parquet_files())

    @contextmanager
    def publishing(self, files: Sequence[DataFile]) -> Iterator[list[DataFile]]:
        """Move the files, the rejected rows and the removals into place. The caller commits them."""
        root = self.table.location
        placed = [replace(file, location=root / file.location.name) for file in files]
        sides = {self.rejected: root / REJECTED_FOLDER / self.run_id, self.removed: root / REMOVED_FOLDER / self.run_id}
        moves = [(file.location, to) for staged, to in sides.items() for file in whole_files(staged.parquet_files())]
        moves += [(file.location, root) for file in files]
        if not self.table.is_newest():
            raise ConflictError(root)
        committing = False
        try:
            for origin, folder in moves:
                folder.make_folder()
                origin.move_to(folder / origin.name)
            committing = True
            yield placed
        except Exception:
            if not (committing and self._may_have_committed()):
                for origin, folder in moves:
                    with suppress(OSError):
                        origin.parent.make_folder()
                        (folder / origin.name).move_to(origin)
                for folder in sides.values():
                    with suppress(OSError):
                        folder.delete()
            raise

    def _may_have_committed(self) -> bool:
        """A request that timed out may still reach a remote store, unless another commit has taken its version."""
        return self.table.location.scheme != "file" if self.table.is_newest() else self.table.followed_by(self.run_id)

    @contextmanager
    def kept_on_failure(self) -> Iterator[None]:
        try:
            with self.table.conflicts_explained():
                yield
        except BaseException:
            with suppress(Exception):
                # What was scored before a `forget` may hold the text that it erased.
                forgot = Table.open(self.table.location).forgettings != self.table.forgettings
                if forgot or not self.scored.parquet_files():
                    self.folder.delete()
            raise

    def clear(self, version: int) -> None:
        """After success: remove this run's folder, and those of runs that can no longer commit."""
        for folder, read_version, recipe in run_folders(self.table):
            with suppress(OSError):  # Its run may still be writing; the next one tries again.
                if folder == self.folder or (read_version < version and (recipe == self.recipe or _is_old(folder))):
                    folder.delete()


def is_scored_file(location: Location) -> bool:
    return location.parent.name == _SCORED and location.name.endswith(".parquet")


def run_folders(table: Table) -> Iterator[tuple[Location, int, str]]:
    """Each with the version that its run read, and its recipe."""
    for folder, _ in (table.location / WORK_FOLDER).entries():
        if parts := _FOLDER_NAME.fullmatch(folder.name):
            yield folder, int(parts["version"]), parts["recipe"]


def _is_old(folder: Location) -> bool:
    times = [info.mtime_ns / 1e9 for entry, info in (folder / _SCORED).entries() if is_scored_file(entry)]
    return time.time() - max(times, default=0) > KEPT_FOR_S
