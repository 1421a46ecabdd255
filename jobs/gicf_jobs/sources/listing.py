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


@dataclass(frozen=True)
class File:
    location: Location
    size: int
    modified_ns: int | None

    @classmethod
    def of(cls, location: Location, info: fs.FileInfo) -> File:
        return cls(location, info.size, info.mtime_ns)

    def stamp(self) -> str:
        """Changes when the file is written. A program can restore a local file's size and time, but not its ctime."""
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
    """What the name matches, and every visible file in or under that."""
    named = Location.parse(name)
    info = named.info()
    if info.type != fs.FileType.NotFound:
        matches = [(named, info)]
    elif _WILDCARD.search(name):
        matches = _expand(named)
    else:
        like_table = re.fullmatch(r"\w+(\.\w+){0,2}", name) and not _has_data_suffix(name)
        hint = f" For a catalog table, write table:{name}." if like_table else ""
        raise InputError(f"{name}: no such file or folder.{hint}")
    if not matches:
        if Location.parse(_WILDCARD.split(name)[0].rpartition("/")[0] or ".").is_folder():
            raise NoReviewsError(name, "In that folder, no file matches.")
        raise InputError(f"{name}: no file matches.")
    files: dict[Location, File] = {}
    for location, info in matches:
        for entry, entry_info in [(location, info)] if info.is_file else location.entries(recursive=True):
            below = entry.path[len(location.path) :].split("/")
            if entry_info.is_file and not (entry != location and _is_hidden(below)):
                files[entry] = File.of(entry, entry_info)
    return [location for location, _ in matches], list(files.values())


def data_files(files: Sequence[File]) -> list[File]:
    """Leave out a folder's notes and other bystanders."""
    known = [file for file in files if file.suffix in FORMATS_BY_SUFFIX]
    if any(FORMATS_BY_SUFFIX[file.suffix] == "parquet" for file in known):
        known = [f for f in known if FORMATS_BY_SUFFIX[f.suffix] == "parquet" or f.location.name[0] != "_"]
    plain = [file for file in files if file.suffix in ("", "txt")]
    return known or [file for file in plain if not file.location.name.lower().startswith("readme")] or [*files]


def common_folder(files: Sequence[File]) -> Location:
    shared = posixpath.commonpath([file.location.parent.path for file in files])
    return Location(files[0].location.scheme, shared.rstrip("/"))


def spread(files: Sequence[File], count: int) -> list[File]:
    """Up to `count` of the files, evenly spaced, with the first and the last."""
    last = len(files) - 1
    return [files[index] for index in sorted({step * last // (count - 1) for step in range(count)})]


def _has_data_suffix(name: str) -> bool:
    return name.rpartition(".")[2].lower() in {*FORMATS_BY_SUFFIX, "txt", "gz"}


def _is_hidden(parts: Sequence[str]) -> bool:
    """Markers, lock files and side folders; but `_export.csv` is data."""
    *folders, name = parts
    if any(folder.startswith((".", "_")) and "=" not in folder for folder in folders):
        return True
    return name.startswith((".", "~$")) or (name.startswith("_") and not _has_data_suffix(name))


def _expand(pattern: Location) -> list[tuple[Location, fs.FileInfo]]:
    parts = pattern.path.split("/")
    fixed = next(index for index, part in enumerate(parts) if _WILDCARD.search(part))
    root = Location(pattern.scheme, "/".join(parts[:fixed]) or "/")
    matches = [(root, root.info())]
    for part in parts[fixed:]:
        folders = [location for location, info in matches if info.type == fs.FileType.Directory]
        found = [(folder, entry) for folder in folders for entry in folder.entries(recursive=part == "**")]
        below = [
            (entry, info)
            for folder, (entry, info) in found
            if not _is_hidden(entry.path[len(folder.path) :].split("/"))
            and (entry.name == part or fnmatchcase(entry.name, part))
        ]
        matches = matches + below if part == "**" else below
    return matches
