"""The source columns that a table was built from, so that no later night detects others in their place."""

from collections.abc import Iterable
from typing import Any

from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.names import fold
from gicf_jobs.sources.settings import InputSettings, Request

Record = dict[str, Any]
"""By setting, such as `rating_col`: the column, or `none` if the user turned it off. Empty in a table of format 1."""

OTHER_REVIEW_ID = "other_review_id"
"""Marks a source with a `review_id` column that is not the table's id."""

_SETTINGS = ("text_col", "rating_col", "date_col", "updated_col", "id_col")
_OFF = "none"


def request_as_recorded(settings: InputSettings, record: Record, snapshot: bool, taken: Iterable[str]) -> Request:
    """A column that the user names replaces the recorded one."""
    inherited = {key: record[key] for key in _SETTINGS if key in record and getattr(settings, key) in (None, [])}
    merged = settings.model_copy(update=inherited)
    if is_off(merged.updated_col):
        merged = merged.model_copy(update={"updated_col": None})
    options = frozenset(f"--{key.replace('_', '-')}" for key in inherited)
    return Request(merged, need_id=True, may_be_empty=not snapshot, taken=frozenset(taken), inherited=options)


def next_record(record: Record, columns: Columns, settings: InputSettings, whole: bool) -> Record:
    """Only a `whole` source turns a column off for good: one day's rows may simply lack it."""
    text = list(columns.texts) if len(columns.texts) > 1 else columns.texts[0]
    chosen = (text, columns.rating, columns.date, columns.updated, list(columns.ids))
    found = {key: name for key, name in zip(_SETTINGS, chosen, strict=True) if name}
    off = {key: _OFF for key in _SETTINGS[1:-1] if whole and key not in found and is_off(getattr(settings, key))}
    shadowed = any(fold(name) == "reviewid" and columns.ids != (name,) for name in columns.names)
    return record | found | off | ({OTHER_REVIEW_ID: shadowed} if shadowed or OTHER_REVIEW_ID in record else {})


def is_off(given: str | None) -> bool:
    return given is not None and given.lower() in ("", _OFF)
