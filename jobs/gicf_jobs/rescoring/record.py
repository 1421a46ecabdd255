"""What a store remembers of its source, so that no later run detects other columns or conventions in their place."""

from collections.abc import Iterable
from dataclasses import replace

from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.names import fold
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.settings import Conventions, InputSettings, Request
from gicf_jobs.stores.origin import Origin, SourceColumns

OTHER_REVIEW_ID = "other_review_id"
"""Is true among the recorded columns if the source has a `review_id` column that is not the table's id."""

_OPTIONAL_COLUMNS = ("rating_col", "date_col", "updated_col")
_COLUMN_SETTINGS = ("text_col", *_OPTIONAL_COLUMNS, "id_col")
_OFF = "none"


def request_as_recorded(settings: InputSettings, origin: Origin, snapshot: bool, taken: Iterable[str]) -> Request:
    """Return how to read the source: as the store's earlier runs did, wherever the user has not said otherwise."""
    recorded = origin.source_columns
    inherited = {
        key: recorded[key] for key in _COLUMN_SETTINGS if key in recorded and getattr(settings, key) in (None, [])
    }
    merged = settings.model_copy(update=inherited)
    if is_off(merged.updated_col):
        merged = merged.model_copy(update={"updated_col": None})
    return Request(
        merged,
        need_id=True,
        may_be_empty=not snapshot,
        taken=frozenset(taken),
        inherited=frozenset(f"--{key.replace('_', '-')}" for key in inherited),
        remembered=_remembered(origin, snapshot),
    )


def _remembered(origin: Origin, snapshot: bool) -> Conventions:
    """Return the conventions that replace detection.

    A snapshot shows the range of its own ratings. That 1 is best it may not show, so a reversed scale stays.
    """
    conventions = Conventions.from_json(origin.conventions)
    if snapshot and conventions.rating_scale and not RatingScale.parse(conventions.rating_scale).low_is_best:
        return replace(conventions, rating_scale=None)
    return conventions


def next_source_columns(
    recorded: SourceColumns, columns: Columns, settings: InputSettings, is_whole_source: bool
) -> SourceColumns:
    """Return the columns to record after a run that read `columns`.

    Only a whole source turns a column off for good: one day's rows may simply lack it.
    """
    used = {
        "text_col": list(columns.texts) if len(columns.texts) > 1 else columns.texts[0],
        "rating_col": columns.rating,
        "date_col": columns.date,
        "updated_col": columns.updated,
        "id_col": list(columns.ids),
    }
    result = recorded | {key: name for key, name in used.items() if name}
    for key in _OPTIONAL_COLUMNS:
        if is_whole_source and not used[key] and is_off(getattr(settings, key)):
            result[key] = _OFF
    has_other_review_id = any(fold(name) == "reviewid" and columns.ids != (name,) for name in columns.names)
    if has_other_review_id or OTHER_REVIEW_ID in recorded:
        result[OTHER_REVIEW_ID] = has_other_review_id
    return result


def is_off(column: str | None) -> bool:
    """Whether a column's setting says to go without one."""
    return column is not None and column.lower() in ("", _OFF)
