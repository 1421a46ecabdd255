"""A job's output folder. It records what it was made from and which files gicf wrote, and is marked complete last."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location

FORMAT_VERSION = 2
RECORD_FILE = "_gicf.json"
SUCCESS_FILE = "_SUCCESS"
PART_FILE = r"part-\d{5,}-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}[.-]c\d{3,}(?:\.\w+)?\.parquet"
"""How Spark and deltalake name the files that they write."""
REJECTED_FILE = rf"_rejected/[\w-]+/(?:{PART_FILE}|split-\d{{5,}}\.parquet)"

# Format 1 listed no files, so they are known by the names that it gave them.
_ENCODER_FILE = r"(?:encoder\.(?:json|safetensors|onnx)|tokenizer\.json)"
_POOL_FILE = rf"reviews/(?:_SUCCESS|pool=\w+/{PART_FILE})"
_FORMAT_1_FILES = {
    "prepare": rf"{_POOL_FILE}|vocabulary\.json|_rejected/(?:_SUCCESS|{PART_FILE}|split-\d{{5,}}\.parquet)",
    "teach": rf"(?:sentences|words)/(?:_SUCCESS|{PART_FILE})",
    "pretrain": rf"files/{_ENCODER_FILE}|checkpoint/(?:checkpoint\.pt|step)",
    "embed": _POOL_FILE,
    "train": rf"{_ENCODER_FILE}|model\.json|head\.safetensors",
    "score": rf"_SUCCESS|{PART_FILE}|{REJECTED_FILE}",
    "entities": rf"_SUCCESS|{PART_FILE}|_figures/\d+-[a-z0-9-]*\.png",
}


@dataclass(frozen=True)
class Output:
    location: Location
    job: str
    inputs: dict[str, Any]
    """Every setting and upstream identity that the content depends on."""
    summary: dict[str, Any] | None
    """None until the job is complete. Its `metrics` and `curves` go to MLflow."""
    files: list[str]
    """The paths that gicf wrote. It reads, replaces and deletes no others."""

    @classmethod
    def read(cls, location: Location) -> Output | None:
        if not (location / RECORD_FILE).exists():
            return None
        try:
            record = (location / RECORD_FILE).read_json()
            if (version := record["format_version"]) in range(1, FORMAT_VERSION + 1):
                files = record["files"] if version > 1 else _files_of_format_1(location, record["job"])
                return cls(location, record["job"], record["inputs"], record["summary"], files)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{location / RECORD_FILE} is damaged. Delete {location} to make it again.") from error
        raise InputError(f"{location} has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf.")

    def write(self) -> None:
        record = {name: getattr(self, name) for name in ("job", "inputs", "summary", "files")}
        (self.location / RECORD_FILE).write_json({"format_version": FORMAT_VERSION, **record})

    def __getitem__(self, key: str) -> Any:
        assert self.summary is not None
        return self.summary[key]

    def answers(self, inputs: Mapping[str, Any]) -> bool:
        return self.summary is not None and self.inputs == inputs

    def files_in(self, folder: str = "") -> list[Location]:
        """Its files directly in that subfolder, without markers."""
        parts = (path.rpartition("/") for path in self.files)
        return [self.location / "".join(each) for each in parts if each[0] == folder and each[2] != SUCCESS_FILE]

    def read_files(self, folder: str = "") -> dict[str, bytes]:
        return {file.name: file.read_bytes() for file in self.files_in(folder)}


def _files_of_format_1(location: Location, job: str) -> list[str]:
    paths = (entry.path_below(location) for entry, info in location.entries(recursive=True) if info.is_file)
    return [path for path in paths if re.fullmatch(_FORMAT_1_FILES[job], path)]


def check_ours(location: Location, job: str) -> None:
    """Refuse a folder that is in use for something else. Hidden files, such as `.gitkeep`, may stay beside ours."""
    location.check_not_file()
    found = Output.read(location)
    if found.job != job if found else any(not entry.name.startswith(".") for entry, _ in location.entries()):
        raise InputError(f"{location} holds files that `gicf {job}` did not write. Choose another folder.")


def open_output(name: str | Location, job: str, inputs: Iterable[Location] = ()) -> Location:
    """The folder that a job will draft into, with every mistake caught that can be before the work."""
    target = name if isinstance(name, Location) else Location.parse(name)
    check_apart(target, inputs)
    check_ours(target, job)
    target.check_writable()
    return target


def check_apart(target: Location, inputs: Iterable[Location]) -> None:
    for location in inputs:
        if target.contains(location) or location.contains(target):
            raise InputError(f"The output {target} and the input {location} overlap. Choose another folder.")


def identity(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def folder_state(name: str) -> str | None:
    """Changes when an encoder given as a folder does."""
    entries = [] if "://" in name or not Location.parse(name).is_folder() else Location.parse(name).entries()
    return identity([(entry.name, info.size, info.mtime_ns) for entry, info in entries]) if entries else None
