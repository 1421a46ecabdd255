"""The one way to write an output: in a hidden folder, a draft, whose files replace the old ones at the end."""

import json
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base.locks import BusyError, can_be_locked, write_lock
from gicf_jobs.base.outputs import PART_FILE, RECORD_FILE, SUCCESS_FILE, Output, check_ours, identity
from gicf_jobs.base.replacing import DRAFT_NAME, delete_listed_files, finish_replacing, incoming_draft, start_replacing
from gicf_jobs.base.storage import Location

COMMIT_GRACE_S = 5
"""Time for a run that has just checked its claim to make the two small writes that commit it. A round number."""
_CLAIM_FILE = ".writer"


@dataclass(frozen=True)
class Draft:
    """A job's output while it is being written. Get one from `drafting`."""

    target: Location
    """The output's folder."""
    job: str
    inputs: dict[str, Any]
    folder: Location
    """Where the job writes."""
    claim: bytes
    """A token that is unique to this run, and is kept in a file of the draft."""

    def is_claimed(self) -> bool:
        """Return whether the draft is still this run's. Where there are no locks, a later run takes it away."""
        claim_file = self.folder / _CLAIM_FILE
        return claim_file.exists() and claim_file.read_bytes() == self.claim

    def publish(self, summary: Mapping[str, Any], parts: Collection[str] | None = None) -> Output:
        """Make the draft's files the output, in place of the old ones, and record `summary` with them.

        `parts` names the part files to keep, where failed or speculative tasks may have written others.
        """
        old_output = Output.read(self.target)
        old_files = old_output.files if old_output else []
        new_files = self._files_to_publish(parts)
        for path in set(new_files) - set(old_files):
            if (self.target / path).exists() and self.is_claimed():
                raise InputError(
                    f"gicf did not write {self.target / path}, and will not replace it. Move it and run again."
                )
        summary_as_stored = json.loads(json.dumps(summary))
        output = Output(self.target, self.job, self.inputs, summary_as_stored, new_files)
        if not self.is_claimed():
            raise BusyError(self.target)
        start_replacing(self.target, self.folder, output.to_record(), old_files)
        finish_replacing(self.target)
        return output

    def _files_to_publish(self, parts: Collection[str] | None) -> list[str]:
        paths = []
        for path in self.folder.file_paths():
            is_hidden = any(name.startswith(".") for name in path.split("/"))
            is_marker = path == RECORD_FILE or path.endswith(f"/{SUCCESS_FILE}")
            is_stray_part = parts is not None and path not in parts and re.fullmatch(PART_FILE, path)
            if not (is_hidden or is_marker or is_stray_part):
                paths.append(path)
        return paths


@contextmanager
def drafting(target: Location, job: str, inputs: dict[str, Any], resumable: bool = False) -> Iterator[Draft]:
    """Yield a draft of the output at `target`, for the job to fill and then publish.

    A failure before that leaves the old output as it was. A `resumable` draft is named after its inputs and outlasts a
    failure, so that the next attempt at the same work finds its checkpoints.
    """
    with write_lock(target):
        finish_replacing(target)
        check_ours(target, job)
        claim = uuid.uuid4().hex
        folder = target / f".staging-{identity(inputs) if resumable else claim}"
        draft = Draft(target, job, inputs, folder, claim.encode())
        _delete_drafts(target, keep=folder)
        (folder / _CLAIM_FILE).write_bytes(draft.claim)
        try:
            yield draft
        except Exception as error:
            if isinstance(error, GicfError) or draft.is_claimed():
                raise
            raise BusyError(target) from error  # It failed because a later run deleted its files.
        finally:
            with suppress(OSError):
                if not resumable and incoming_draft(target) != folder:
                    folder.delete()


def copy_output(output: Output, target: Location) -> Output:
    """Publish a copy of a finished output at `target`."""
    with drafting(target, output.job, output.inputs) as draft:
        for path in output.files:
            (draft.folder / path).write_bytes((output.location / path).read_bytes())
        return draft.publish(output.summary or {})


def delete_drafts(target: Location) -> None:
    """Delete what stopped runs left in an output's folder. Raises BusyError if a run holds its lock.

    A draft that had begun to replace the output is not lost: it becomes the output.
    """
    if target.is_folder():
        with write_lock(target):
            _delete_drafts(target)


def delete_output(target: Location) -> None:
    """Delete an output's files, record and drafts, and its folder if nothing else is in it."""
    if not target.is_folder():
        return
    with write_lock(target):
        _delete_drafts(target)
        output = Output.read(target)
        if output:
            replace(output, inputs={}, summary=None).write()  # If this is interrupted, the rest must not look whole.
            delete_listed_files(target, sorted(output.files, key=lambda path: path != SUCCESS_FILE))
            (target / RECORD_FILE).delete()
    target.delete_if_empty()


def _delete_drafts(target: Location, keep: Location | None = None) -> None:
    """Delete every draft but `keep`, after finishing any that is committed. The caller holds the lock."""
    drafts = [entry for entry, _ in target.entries() if DRAFT_NAME.fullmatch(entry.name) and entry != keep]
    if drafts and not can_be_locked(target):
        # Their runs may be alive. Without its claim a run cannot commit, unless it has just checked the claim.
        for draft in drafts:
            (draft / _CLAIM_FILE).delete()
        time.sleep(COMMIT_GRACE_S)
    finish_replacing(target)
    for draft in drafts:
        draft.delete()
