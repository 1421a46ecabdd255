"""The answers that a language model has given, kept so that no question is paid for twice."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from gicf_jobs.base import console
from gicf_jobs.base.storage import Location

CACHE_FILE = "answers.json"

Answer = dict[str, Any]
"""What is kept of a valid reply: topics' numbers, or a name and a description. Never a review's text or id."""


def read_cache(folder: Location) -> dict[str, Answer]:
    """Return the stored answers, by the hash of their question. A missing or damaged file has none."""
    file = folder / CACHE_FILE
    if not file.exists():
        return {}
    try:
        return TypeAdapter(dict[str, Answer]).validate_json(file.read_bytes())
    except ValidationError:
        console.warn(f"{file} is damaged, so the language model is asked again.")
        return {}


def write_cache(folder: Location, answers: dict[str, Answer]) -> None:
    """Replace the stored answers in one step."""
    (folder / CACHE_FILE).write_json(answers)


def erase_cache(folder: Location) -> None:
    """Delete the stored answers. A hash is no text, but it would confirm a right guess at an erased review."""
    for entry, _ in folder.entries():
        if entry.name == CACHE_FILE or entry.name.startswith(f".{CACHE_FILE}."):  # Or left by a killed write.
            entry.delete()
    if folder.exists():
        folder.delete_if_empty()
