"""What the last rescoring saw, so that the next can leave unchanged files unread.

It only saves work. It counts for nothing once the store, the model, a setting or the code that reads sources has
changed.
"""

from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, Self

from gicf_jobs.base.installation import package_files
from gicf_jobs.base.outputs import identity
from gicf_jobs.config import Settings


@dataclass(frozen=True)
class SourceFile:
    """The counts of one file of the source."""

    groups: list[Any]
    """Its rows, as `sources.detection.profile.Group`s."""
    reviews: int
    """How many of its reviews the store holds."""
    id_sum: int
    """The sum of their ids' hashes."""
    may_be_skipped: bool
    """False if it has a rejected row with an id, which another file's row could repeat."""
    id_list: str | None = None
    """The store's name for the list that has its reviews' ids."""


@dataclass(frozen=True)
class UnchangedFiles:
    """The source's files that a run leaves unread, by path."""

    files: dict[str, SourceFile] = field(default_factory=dict)
    others: list[SourceFile] = field(default_factory=list)
    """The files that have changed or gone, as they were in the last run."""

    @property
    def reviews(self) -> int:
        """How many of their reviews the store holds."""
        return sum(file.reviews for file in self.files.values())


@dataclass(frozen=True)
class LastRun:
    """The source as the last run saw it. The store keeps this as its note."""

    recipe: str
    stamps: dict[str, str]
    """By path, a value that changes with the file's content."""
    rows: int
    rejected: dict[str, int]
    digest: str
    reading: str
    """Stands for the columns, the rating scale and the order of dates."""
    files: dict[str, SourceFile]
    """By path; empty unless the store held exactly the source's accepted reviews."""

    @classmethod
    def from_note(cls, note: dict[str, Any] | None, recipe: str) -> Self | None:
        """Return the last run, if the store has a readable note of one that had this recipe."""
        if note is None or note.get("recipe") != recipe:
            return None
        try:
            files = {path: SourceFile(**counts) for path, counts in note["files"].items()}
            return replace(cls(**note), files=files)
        except (KeyError, TypeError):
            return None

    def to_note(self) -> dict[str, Any]:
        """Return what `from_note` reads."""
        return asdict(self)

    def unchanged(self, stamps: dict[str, str]) -> UnchangedFiles:
        """Return the files that need not be read, given the `stamps` that the source has now."""
        same = {
            path: file
            for path, file in self.files.items()
            if file.may_be_skipped and stamps.get(path) == self.stamps[path]
        }
        if same and same.keys() == stamps.keys():  # Files have only gone. A run needs one to read, so the smallest is.
            del same[min(same, key=lambda path: same[path].reviews)]
        return UnchangedFiles(same, [file for path, file in self.files.items() if path not in same])


def recipe_of(settings: Settings, model_id: str, topics: str, snapshot: bool) -> str:
    """Return a hash of all that decides what a run makes of its source's files."""
    return identity([_reading_code(), settings.public("input.", "rescore."), model_id, topics, snapshot])


@cache
def _reading_code() -> str:
    """Return a hash of the code that reads sources, since an upgrade may read the same file differently."""
    return identity([code.hex() for path, code in package_files("gicf_jobs").items() if "/sources/" in path])
