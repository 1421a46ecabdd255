"""What planning needs to know of a table, wherever it is kept."""

from dataclasses import dataclass
from typing import Any

from gicf_core.units import Unit
from gicf_jobs.rescoring.record import Record

Column = dict[str, Any]
"""A field of a schema, in the JSON form that Spark and Delta share."""


@dataclass(frozen=True, kw_only=True)
class Stored:
    name: str
    has_rows: bool = False
    columns: list[Column]
    model_id: str | None = None
    """The model of the last full scoring. Reviews that were rejected then keep an earlier one."""
    unit: Unit = "sentence"
    record: Record
    topics: str = ""
    """The identity of the topics that its rows were given, if any."""
    forgettings: int = 0

    @property
    def versioned(self) -> bool:
        """Whether it was made with --updated-col."""
        return any(column["name"] == "updated_at" for column in self.columns)
