"""Replacing an output's files with those of a finished draft, so that a failure or a kill loses nothing.

Object stores cannot rename a folder, so the files move one by one. One atomic write decides the outcome:

1. The draft is given a record of its own. The old output is still whole.
2. The output's record is marked unfinished, and names the draft. From here on the new output is whole: each of its
   files is either in the draft or in its place.
3. The new files move in, then the old ones are deleted, and the draft's record becomes the output's.

Step 3 can be repeated by anyone, so whoever next reads or writes the output finishes what a killed run began.
"""

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base.locks import BusyError, write_lock
from gicf_jobs.base.storage import Location

RECORD_FILE = "_gicf.json"
SUCCESS_FILE = "_SUCCESS"
DRAFT_NAME = re.compile(r"\.staging-[0-9a-f]{16}(?:[0-9a-f]{16})?")
DRAFT_KEY = "replaced_by"
"""In an output's record, the name of the draft whose files are moving in."""
WAIT_FOR_WRITER_S = 60
"""How long a reader waits for a live run to finish moving files on a disk. A round number; not tuned."""
POLL_INTERVAL_S = 0.1


def read_record(folder: Location) -> dict[str, Any] | None:
    """Return the folder's `_gicf.json` as it is stored, or None if it has none."""
    if not (folder / RECORD_FILE).exists():
        return None
    try:
        return dict((folder / RECORD_FILE).read_json())
    except (ValueError, TypeError) as error:
        raise damaged_record_error(folder) from error


def damaged_record_error(folder: Location) -> InputError:
    """Return the error for a `_gicf.json` that cannot be understood."""
    return InputError(f"{folder / RECORD_FILE} is damaged. Delete {folder} to make it again.")


def start_replacing(target: Location, draft: Location, new_record: Mapping[str, Any], old_files: list[str]) -> None:
    """Commit the output at `target` to being replaced by the draft, which `new_record` describes: steps 1 and 2."""
    (draft / RECORD_FILE).write_json(new_record)
    # New files are listed before they appear, so that no file of ours is ever unlisted.
    all_files = sorted({*old_files, *new_record["files"]})
    unfinished_record: dict[str, Any] = {**new_record, "inputs": {}, "summary": None, "files": all_files}
    (target / RECORD_FILE).write_json(unfinished_record | {DRAFT_KEY: draft.name})


def incoming_draft(target: Location) -> Location | None:
    """Return the draft that is partway through replacing the output at `target`, if there is one."""
    name = str((read_record(target) or {}).get(DRAFT_KEY))
    if DRAFT_NAME.fullmatch(name) and (target / name / RECORD_FILE).exists():
        return target / name
    return None


def finish_replacing(target: Location) -> None:
    """Do step 3, if a draft is partway through replacing the output at `target`. The caller holds the lock."""
    draft = incoming_draft(target)
    if draft is None:
        return
    try:
        _move_draft_in(draft, target)
    except OSError as error:
        raise GicfError(
            f"Could not finish replacing the files in {target}: {error}. Nothing is lost: leave {draft.name} in "
            "place, and the next gicf command that opens this folder will finish."
        ) from error


def finish_replacing_as_reader(target: Location) -> None:
    """Wait for the run that is replacing the output at `target`, or finish its work if it has stopped."""
    deadline = time.monotonic() + WAIT_FOR_WRITER_S
    while incoming_draft(target):
        try:
            with write_lock(target):
                finish_replacing(target)
        except BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(POLL_INTERVAL_S)


def _move_draft_in(draft: Location, target: Location) -> None:
    unfinished_record = read_record(target)
    new_record = read_record(draft)
    if unfinished_record is None or new_record is None:  # Where there are no locks, another run may just have finished.
        return
    listed_files = set(unfinished_record["files"])
    new_files = set(new_record["files"])

    # Other programs take _SUCCESS to mean that the folder is whole, so it goes first and comes back last.
    delete_listed_files(target, listed_files & {SUCCESS_FILE})
    for path in sorted(new_files - {SUCCESS_FILE}):
        _move_unless_moved(draft / path, target / path)
    delete_listed_files(target, listed_files - new_files)
    if SUCCESS_FILE in new_files:
        (target / SUCCESS_FILE).write_bytes(b"")

    (target / RECORD_FILE).write_json(new_record)
    with suppress(OSError):  # The next run deletes what is left of it.
        draft.delete()


def _move_unless_moved(source: Location, destination: Location) -> None:
    """Move a file. It is no failure if an earlier attempt, or another run, has moved it already."""
    destination.parent.make_folder()
    try:
        source.move_to(destination)
    except OSError:
        if source.exists() or not destination.exists():
            raise


def delete_listed_files(root: Location, paths: Iterable[str]) -> None:
    """Delete the files at these paths below `root`, and then the subfolders that they leave empty."""
    folders: set[PurePosixPath] = set()
    for path in map(PurePosixPath, paths):
        if ".." in path.parts:  # An edited record must not lead outside the folder.
            continue
        file = root / str(path)
        if file.info().is_file:
            file.delete()
        folders.update(path.parents[:-1])
    for folder in sorted(folders, reverse=True):  # Inner folders come first.
        if (root / str(folder)).is_folder():
            (root / str(folder)).delete_if_empty()
