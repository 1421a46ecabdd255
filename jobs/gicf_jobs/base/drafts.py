"""The one way to write an output: in a hidden folder beside the old files, which are swapped only at the end."""

import json
import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base.outputs import PART_FILE, SUCCESS_FILE, Output, check_ours, identity
from gicf_jobs.base.storage import Location

LOCK_FILE = ".gicf.lock"
_STAGING = re.compile(r"\.staging-[0-9a-f]{16}(?:[0-9a-f]{16})?")
_CLAIM_FILE = ".writer"


class BusyError(GicfError):
    def __init__(self, location: Location) -> None:
        super().__init__(f"Another gicf run is writing to {location}, so this one stopped. Run it again afterwards.")


@dataclass(frozen=True)
class Draft:
    target: Location
    job: str
    inputs: dict[str, Any]
    folder: Location
    """Where the job writes."""
    claim: bytes

    def is_claimed(self) -> bool:
        return (self.folder / _CLAIM_FILE).exists() and (self.folder / _CLAIM_FILE).read_bytes() == self.claim

    def publish(self, summary: Mapping[str, Any], parts: Collection[str] | None = None) -> Output:
        """File by file, since object stores cannot rename a folder. `_SUCCESS` goes first and comes back last.

        `parts` names the part files to keep, where failed or speculative tasks may have written others.
        """
        target, earlier = self.target, Output.read(self.target)
        staged = [entry.path_below(self.folder) for entry, info in self.folder.entries(recursive=True) if info.is_file]
        staged = [path for path in staged if parts is None or path in parts or not re.fullmatch(PART_FILE, path)]
        old, new = earlier.files if earlier else [], [path for path in staged if not re.search(r"(^|/)\.|/_SUCC", path)]
        if not self.is_claimed():
            raise BusyError(target)
        for path in set(new) - set(old):
            if (target / path).exists():
                raise InputError(f"gicf did not write {target / path}, and will not replace it. Move it and run again.")
        # Recorded before they appear, so that an interruption leaves no file of ours unlisted.
        Output(target, self.job, {}, None, sorted({*old, *new})).write()
        _delete(target, sorted(old, key=lambda path: path != SUCCESS_FILE))
        for path in set(new) - {SUCCESS_FILE}:
            (target / path).parent.make_folder()
            (self.folder / path).move_to(target / path)
        output = Output(target, self.job, self.inputs, json.loads(json.dumps(summary)), new)
        output.write()
        if SUCCESS_FILE in new:
            (self.folder / SUCCESS_FILE).move_to(target / SUCCESS_FILE)
        self.folder.delete()
        return output


@contextmanager
def drafting(target: Location, job: str, inputs: dict[str, Any], resumable: bool = False) -> Iterator[Draft]:
    """A failure leaves the old output as it was. A `resumable` draft is kept for the next attempt at the same work."""
    with _alone(target):
        check_ours(target, job)
        claim = uuid.uuid4().hex
        draft = Draft(
            target, job, inputs, target / f".staging-{identity(inputs) if resumable else claim}", claim.encode()
        )
        # Where there are no locks, this also takes the claim from a run in progress, which then cannot publish.
        for entry, _ in target.entries():
            if _STAGING.fullmatch(entry.name) and entry != draft.folder:
                entry.delete()
        (draft.folder / _CLAIM_FILE).write_bytes(draft.claim)
        try:
            yield draft
        except Exception as error:
            if isinstance(error, GicfError) or draft.is_claimed():
                raise
            raise BusyError(target) from error
        finally:
            if not resumable:
                with suppress(OSError):
                    draft.folder.delete()


def copy_output(output: Output, target: Location) -> Output:
    with drafting(target, output.job, output.inputs) as draft:
        for path in output.files:
            (draft.folder / path).write_bytes((output.location / path).read_bytes())
        return draft.publish(output.summary or {})


@contextmanager
def _alone(target: Location) -> Iterator[None]:
    """On a disk, hold a lock, which ends with the process even if that is killed."""
    if target.scheme != "file":
        yield
        return
    existed, lock = target.exists(), FileLock((target / LOCK_FILE).path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BusyError(target) from None
    try:
        yield
    finally:
        (target / LOCK_FILE).delete()
        lock.release()
        if not existed:
            target.delete_if_empty()


def _delete(root: Location, paths: Iterable[str]) -> None:
    """The files, and then the folders that they leave empty."""
    folders: set[PurePosixPath] = set()
    for path in map(PurePosixPath, paths):
        if ".." not in path.parts and (root / str(path)).info().is_file:
            (root / str(path)).delete()
            folders.update(path.parents[:-1])
    for folder in sorted(folders, reverse=True):
        (root / str(folder)).delete_if_empty()
