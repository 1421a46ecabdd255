"""A job's output folder. It records what it was made from and which files gicf wrote, and is marked complete last."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import replacing
from gicf_jobs.base.storage import Location

FORMAT_VERSION = 2
RECORD_FILE = replacing.RECORD_FILE
SUCCESS_FILE = replacing.SUCCESS_FILE
PART_FILE = r"part-\d{5,}-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}[.-]c\d{3,}(?:\.\w+)?\.parquet"
"""How Spark and deltalake name the files that they write."""
REJECTED_FILE = rf"_rejected/[\w-]+/(?:{PART_FILE}|split-\d{{5,}}\.parquet)"

# A record of format 1 lists no files, so they are known by the names that each job gave them.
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
    """A folder that a job wrote, as its record, `_gicf.json`, describes it. `output[key]` reads the summary."""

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
        """Return the output in that folder, or None if the folder has no record.

        If its files are being replaced, or a run was killed while replacing them, the replacement is finished first.
        """
        record = replacing.read_record(location)
        if record and replacing.DRAFT_KEY in record:
            replacing.finish_replacing_as_reader(location)
            record = replacing.read_record(location)
        if record is None:
            return None
        try:
            return cls._from_record(location, record)
        except (KeyError, TypeError) as error:
            raise replacing.damaged_record_error(location) from error

    @classmethod
    def _from_record(cls, location: Location, record: Mapping[str, Any]) -> Output:
        version = record["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{location} has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf."
            )
        if version == 1:
            files = [path for path in location.file_paths() if re.fullmatch(_FORMAT_1_FILES[record["job"]], path)]
        else:
            files = record["files"]
        return cls(location, record["job"], record["inputs"], record["summary"], files)

    def to_record(self) -> dict[str, Any]:
        """Return what `_gicf.json` holds for this output."""
        return {
            "format_version": FORMAT_VERSION,
            "job": self.job,
            "inputs": self.inputs,
            "summary": self.summary,
            "files": self.files,
        }

    def write(self) -> None:
        """Store the record in the output's folder."""
        (self.location / RECORD_FILE).write_json(self.to_record())

    def __getitem__(self, key: str) -> Any:
        assert self.summary is not None
        return self.summary[key]

    def answers(self, inputs: Mapping[str, Any]) -> bool:
        """Return whether the output is up to date: complete, and made from exactly these inputs."""
        return self.summary is not None and self.inputs == inputs

    def files_in(self, folder: str = "") -> list[Location]:
        """Return the output's files that lie directly in that subfolder, without `_SUCCESS`."""
        found = []
        for path in self.files:
            parent, _, name = path.rpartition("/")
            if parent == folder and name != SUCCESS_FILE:
                found.append(self.location / path)
        return found

    def read_files(self, folder: str = "") -> dict[str, bytes]:
        """Return the content, by name, of the output's files that lie directly in that subfolder."""
        with reading_whole(self.location):
            return {file.name: file.read_bytes() for file in self.files_in(folder)}


@contextmanager
def reading_whole(folder: Location) -> Iterator[Output | None]:
    """Guard a block that lists or reads a folder, so that it never takes files of two versions of an output.

    Yields the output, or None for a folder that gicf did not write. Raises if the output is unfinished, or if another
    run replaced it during the block.
    """
    output = Output.read(folder)
    if output and output.summary is None:
        raise InputError(f"{folder} is not finished. Run the gicf command that writes it again.")
    try:
        yield output
    finally:
        if Output.read(folder) != output:
            raise GicfError(f"{folder} was replaced while it was being read. Run this again.")


def check_ours(location: Location, job: str) -> None:
    """Refuse a folder that holds anything but this job's output. Hidden files, such as `.gitkeep`, may be there."""
    location.check_not_file()
    output = Output.read(location)
    if output and output.job == job:
        return
    if output or any(not entry.name.startswith(".") for entry, _ in location.entries()):
        raise InputError(f"{location} holds files that `gicf {job}` did not write. Choose another folder.")


def open_output(name: str | Location, job: str, inputs: Iterable[Location] = ()) -> Location:
    """Return the folder for a job's output, having checked before any work that the job may and can write there."""
    target = name if isinstance(name, Location) else Location.parse(name)
    check_apart(target, inputs)
    check_ours(target, job)
    target.check_writable()
    return target


def check_apart(target: Location, inputs: Iterable[Location]) -> None:
    """Refuse an output that lies inside one of the inputs, or holds one."""
    for location in inputs:
        if target.contains(location) or location.contains(target):
            raise InputError(f"The output {target} and the input {location} overlap. Choose another folder.")


def identity(value: object) -> str:
    """Return a short digest of any value that JSON can hold. Equal values have equal digests on every machine."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def folder_state(name: str) -> str | None:
    """Return a digest of the content of an encoder that is given as a local folder, or None for any other name.

    Hidden files, such as those of `.git`, are left out.
    """
    if "://" in name or not Location.parse(name).is_folder():
        return None
    folder = Location.parse(name)
    digests = {}
    for path in folder.file_paths():
        if not any(part.startswith(".") for part in path.split("/")):
            with open((folder / path).path, "rb") as file:
                digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return identity(digests) if digests else None
