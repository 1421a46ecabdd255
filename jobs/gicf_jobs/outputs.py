"""A job's output folder. It records what it was made from, and is marked complete last."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gicf_core.errors import InputError
from gicf_jobs.storage import Location

FORMAT_VERSION = 1
RECORD_FILE = "_gicf.json"
SUCCESS_FILE = "_SUCCESS"


@dataclass(frozen=True)
class Output:
    location: Location
    job: str
    inputs: dict[str, Any]
    """Every setting and upstream identity that the content depends on."""
    summary: dict[str, Any] | None
    """None until the job is complete. Its `metrics` and `curves` go to MLflow."""

    @classmethod
    def read(cls, location: Location) -> Output | None:
        if not (location / RECORD_FILE).exists():
            return None
        try:
            record = (location / RECORD_FILE).read_json()
            version = record["format_version"]
        except (ValueError, KeyError) as error:
            raise InputError(f"{location / RECORD_FILE} is damaged. Delete {location} to make it again.") from error
        if version != FORMAT_VERSION:
            raise InputError(
                f"{location} has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf."
            )
        return cls(location, record["job"], record["inputs"], record["summary"])

    def write(self) -> None:
        record = {"format_version": FORMAT_VERSION, "job": self.job, "inputs": self.inputs, "summary": self.summary}
        (self.location / RECORD_FILE).write_json(record)

    def __getitem__(self, key: str) -> Any:
        assert self.summary is not None
        return self.summary[key]

    def answers(self, inputs: Mapping[str, Any]) -> bool:
        return self.summary is not None and self.inputs == inputs

    def begin(self) -> None:
        """Clear the folder for this job, keeping only what an interrupted attempt at the same work left."""
        check_ours(self.location, self.job)
        if Output.read(self.location) != self:
            # The record goes last, so that an interruption here leaves a folder that is still known as ours.
            Output(self.location, self.job, {}, None).write()
            for entry, _ in self.location.entries():
                if entry.name != RECORD_FILE:
                    entry.delete()
            self.write()

    def copy_to(self, location: Location) -> None:
        copy = Output(location, self.job, self.inputs, None)
        copy.begin()
        for entry, info in self.location.entries(recursive=True):
            if info.is_file and entry.name != RECORD_FILE:
                (location / entry.path_below(self.location)).write_bytes(entry.read_bytes())
        copy.complete(self.summary or {})

    def complete(self, summary: Mapping[str, Any]) -> Output:
        done = Output(self.location, self.job, self.inputs, json.loads(json.dumps(summary)))
        done.write()
        return done


def check_ours(location: Location, job: str) -> None:
    """Refuse to replace anything that this job did not write."""
    if location.exists() and not location.is_folder():
        raise InputError(f"{location} is a file; a folder is needed.")
    found = Output.read(location)
    if found.job != job if found else any(not entry.name.startswith(".") for entry, _ in location.entries()):
        raise InputError(f"{location} holds files that `gicf {job}` did not write. Choose another folder.")


def check_apart(target: Location, inputs: Iterable[Location]) -> None:
    for location in inputs:
        if target.contains(location) or location.contains(target):
            raise InputError(f"The output {target} and the input {location} overlap. Choose another folder.")


def identity(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
