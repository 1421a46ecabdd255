"""The units that can be scored, and each one's columns, with Spark's names for their types. Imports nothing heavy."""

from typing import Literal

from gicf_core.errors import InputError

Unit = Literal["sentence", "clause", "review"]

KINDS = ("complaint", "other", "praise", "request")
"""What a clause can be. The first three stand for negative, neutral and positive, in the order of the labels."""

_OFFSETS = {"start_offset": "int", "end_offset": "int"}
_SCORE = {"score": "double", "label": "string"}
_END = {"review_score": "double", "model_id": "string"}
_COUNTS = dict.fromkeys(("complaints", "requests", "praises"), "int")
COLUMNS: dict[Unit, dict[str, str]] = {
    "sentence": {"sentence_index": "int", **_OFFSETS, "sentence": "string", **_SCORE, **_END},
    "clause": {
        "sentence_index": "int",
        "clause_index": "int",
        **_OFFSETS,
        "clause": "string",
        **_SCORE,
        "kind": "string",
        **_END,
    },
    "review": {
        "review_score": "double",
        "verdict": "double",
        "label": "string",
        **_COUNTS,
        "main_complaint": "string",
        "model_id": "string",
    },
}


def columns_of(unit: Unit, several_fields: bool) -> dict[str, str]:
    """A unit's columns and their types. A sentence or clause names its `field` where a review has several."""
    if several_fields and unit != "review":
        return {"field": "string", **COLUMNS[unit]}
    return dict(COLUMNS[unit])


def check_unit(unit: str) -> Unit:
    """Return the unit that a user named, or raise InputError if there is none of that name."""
    for known in COLUMNS:
        if unit == known:
            return known
    raise InputError(f"The unit must be sentence, clause or review; got '{unit}'.")
