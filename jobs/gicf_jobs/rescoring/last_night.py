"""What the last rescoring saw, so that the next can leave unchanged files unread.

It only saves work. It counts for nothing once the table, the model, a setting or the code that reads sources
has changed.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from gicf_jobs.base.installation import package_files
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings

FORMAT_VERSION = 1
LAST_NIGHT_FILE = "_last_night.json"


@dataclass(frozen=True)
class Part:
    """One file of the source."""

    groups: list[Any]
    """Its rows, as `sources.profile.Group`s."""
    reviews: int
    """Those that the table holds."""
    ids: int
    """The sum of their ids' hashes."""
    clean: bool
    """False if it has a rejected row with an id, which another file's row could repeat. It is then always read."""


@dataclass(frozen=True)
class LastNight:
    recipe: str
    table: str
    stamps: dict[str, str]
    rows: int
    rejected: dict[str, int]
    digest: str
    reading: str
    parts: dict[str, Part]
    """By path; empty unless the table held exactly the source's accepted reviews."""

    @classmethod
    def read(cls, folder: Location, recipe: str, table: str) -> LastNight | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = (folder / LAST_NIGHT_FILE).read_json()
            if (record.pop("format_version"), record["recipe"], record["table"]) == (FORMAT_VERSION, recipe, table):
                return cls(**record | {"parts": {path: Part(**part) for path, part in record["parts"].items()}})
        return None

    def write(self, folder: Location) -> None:
        with suppress(OSError):  # The table is committed, and the next night can do without.
            (folder / LAST_NIGHT_FILE).write_json({"format_version": FORMAT_VERSION, **asdict(self)})

    def unchanged(self, stamps: dict[str, str]) -> Unchanged:
        same = {path: part for path, part in self.parts.items() if part.clean and stamps.get(path) == self.stamps[path]}
        return Unchanged(same, sum(part.ids for path, part in self.parts.items() if path not in same))


@dataclass(frozen=True)
class Unchanged:
    """The files that a night leaves unread."""

    parts: dict[str, Part] = field(default_factory=dict)
    other_ids: int = 0
    """`ids` of the files that have changed or gone."""

    @property
    def reviews(self) -> int:
        return sum(part.reviews for part in self.parts.values())


def recipe_of(settings: Settings, model_id: str, topics: str, snapshot: bool) -> str:
    return identity([_code(), settings.public("input.", "rescore."), model_id, topics, snapshot])


@cache
def _code() -> str:
    return identity([code.hex() for path, code in package_files("gicf_jobs").items() if "/sources/" in path])
