"""The files that a path, a folder or a glob names."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pyarrow import fs

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.rows.rejections import NoReviewsError

FORMATS_BY_SUFFIX = {
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], "xlsx"),
    **dict.fromkeys(["jsonl", "ndjson"], "jsonl"),
    **dict.fromkeys(["tsv", "tab"], "tsv"),
    "json": "json",
    "csv": "csv",
}
_WILDCARD = re.compile(r"[*?\[]")
_DATED_FOLDER = re.compile(r"(\w+=)?\d[\dT:_.-]*")
"""Such as `2026-01-31`, `01` or `day=31`."""

_Entry = tuple[Location, fs.FileInfo]


@dataclass(frozen=True)
class File:
    """A file, with its size and time as they were when it was listed."""

    location: Location
    size: int
    modified_ns: int | None

    @classmethod
    def of(cls, location: Location, info: fs.FileInfo) -> File:
        """Make one from what the filesystem says of it."""
        return cls(location, info.size, info.mtime_ns)

    def stamp(self) -> str:
        """Return a value that changes whenever the file is written.

        A program can restore a local file's size and modification time, but not its ctime.
        """
        changed_ns = os.stat(self.location.path).st_ctime_ns if self.location.scheme == "file" else None
        return f"{self.size} {self.modified_ns} {changed_ns}"

    def __str__(self) -> str:
        return str(self.location)

    @property
    def suffix(self) -> str:
        """The extension, in lower case and without any compression's."""
        name = re.sub(r"\.(gz|gzip|bz2|zst)$", "", self.location.name.lower())
        return name.rpartition(".")[2] if "." in name else ""


def list_files(name: str) -> tuple[list[Location], list[File]]:
    """Return the files and folders that the name matches, and every visible file among or under those."""
    matches = _matches(name)
    files: dict[Location, File] = {}
    for location, info in matches:
        if info.is_file:
            files[location] = File.of(location, info)
            continue
        for entry, entry_info in location.entries(recursive=True):
            if entry_info.is_file and not _is_hidden(entry, location):
                files[entry] = File.of(entry, entry_info)
    return [location for location, _ in matches], list(files.values())


def _matches(name: str) -> list[_Entry]:
    """Return what the name stands for: itself if it exists, and else what it matches as a glob. Raise if nothing."""
    named = Location.parse(name)
    info = named.info()
    if info.type != fs.FileType.NotFound:
        return [(named, info)]

    if _WILDCARD.search(name):
        matches = _expand(named)
        if matches:
            return matches
        before_wildcard = _WILDCARD.split(name)[0]
        folder = Location.parse(posixpath.dirname(before_wildcard) or ".")
        if folder.is_folder() or _is_empty_prefix(folder):
            raise NoReviewsError(name, "In that folder, no file matches.")
        raise InputError(f"{name}: no file matches.")

    is_named_as_folder = name.endswith("/") or _DATED_FOLDER.fullmatch(named.name)
    if is_named_as_folder and _is_empty_prefix(named):
        raise NoReviewsError(name, "The folder has no files.")
    like_table = re.fullmatch(r"\w+(\.\w+){0,2}", name) and not _has_data_suffix(name)
    hint = f" For a catalog table, write table:{name}." if like_table else ""
    raise InputError(f"{name}: no such file or folder.{hint}")


def _is_empty_prefix(missing: Location) -> bool:
    """Whether a folder that does not exist is just an empty one, as in an object store, and no typing mistake.

    It is if the folder above it exists. Folders named by date are passed over, since a new month starts empty too.
    """
    if not missing.is_object_store or "/" not in missing.path:  # Without a slash, the bucket itself is missing.
        return False
    above = missing.parent
    while "/" in above.path and _DATED_FOLDER.fullmatch(above.name):
        above = above.parent
    return bool(above.entries())


def data_files(files: Sequence[File]) -> list[File]:
    """Choose the files that hold data, leaving out such things as a folder's README.

    These are the files of a known format; failing that, the plain text files; failing that, all of them.
    """
    known = [file for file in files if file.suffix in FORMATS_BY_SUFFIX]
    parquet = {file for file in known if FORMATS_BY_SUFFIX[file.suffix] == "parquet"}
    if parquet:  # Beside Parquet, a file such as `_metadata.json` only describes the table.
        known = [file for file in known if file in parquet or not file.location.name.startswith("_")]
    if known:
        return known
    plain = [file for file in files if file.suffix in ("", "txt")]
    return [file for file in plain if not file.location.name.lower().startswith("readme")] or list(files)


def common_folder(files: Sequence[File]) -> Location:
    """Return the deepest folder that holds all of the files."""
    shared = posixpath.commonpath([file.location.parent.path for file in files])
    return Location(files[0].location.scheme, shared.rstrip("/"))


def spread(files: Sequence[File], count: int) -> list[File]:
    """Pick up to `count` of the files, evenly spaced, with the first and the last."""
    last = len(files) - 1
    indices = {step * last // (count - 1) for step in range(count)}
    return [files[index] for index in sorted(indices)]


def _has_data_suffix(name: str) -> bool:
    return name.rpartition(".")[2].lower() in {*FORMATS_BY_SUFFIX, "txt", "gz"}


def _is_hidden(entry: Location, folder: Location) -> bool:
    """Whether an entry under the folder is a marker, a lock file or in a side folder. `_export.csv` is data."""
    *subfolders, name = entry.path[len(folder.path) :].split("/")
    if any(subfolder.startswith((".", "_")) and "=" not in subfolder for subfolder in subfolders):
        return True
    return name.startswith((".", "~$")) or (name.startswith("_") and not _has_data_suffix(name))


def _expand(pattern: Location) -> list[_Entry]:
    """Return what a glob matches, going down one part of its path at a time."""
    parts = pattern.path.split("/")
    first_wildcard = next(index for index, part in enumerate(parts) if _WILDCARD.search(part))
    root = Location(pattern.scheme, "/".join(parts[:first_wildcard]) or "/")
    matches = [(root, root.info())]
    for part in parts[first_wildcard:]:
        below = []
        for location, info in matches:
            if info.type == fs.FileType.Directory:
                below += _entries_matching(location, part)
        matches = matches + below if part == "**" else below  # `**` also stands for no folder at all.
    return matches


def _entries_matching(folder: Location, part: str) -> list[_Entry]:
    """Return the folder's visible entries whose name is, or matches, this part of a glob."""
    return [
        (entry, info)
        for entry, info in folder.entries(recursive=part == "**")
        if not _is_hidden(entry, folder) and (entry.name == part or fnmatchcase(entry.name, part))
    ]
