"""Keeping two runs from writing to one folder at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from gicf_core.errors import GicfError
from gicf_jobs.base.storage import Location

LOCK_FILE = ".gicf.lock"


class BusyError(GicfError):
    """Another run is writing to the folder that this one needs."""

    def __init__(self, location: Location) -> None:
        super().__init__(f"Another gicf run is writing to {location}, so this one stopped. Run it again afterwards.")


def can_be_locked(folder: Location) -> bool:
    """Return whether the folder is on a disk. HDFS and object stores have no locks."""
    return folder.scheme == "file"


@contextmanager
def write_lock(folder: Location) -> Iterator[None]:
    """Hold the folder's lock for the length of the block, or raise BusyError at once if another run has it.

    The lock ends with the process, even if that is killed. Where there are no locks, this does nothing.
    """
    if not can_be_locked(folder):
        yield
        return
    folder_existed = folder.exists()
    os.makedirs(folder.path, exist_ok=True)
    lock = FileLock((folder / LOCK_FILE).path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BusyError(folder) from None
    try:
        yield
    finally:
        try:
            (folder / LOCK_FILE).delete()
        finally:
            lock.release()
        if not folder_existed:
            folder.delete_if_empty()
