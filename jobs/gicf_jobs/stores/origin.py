"""What a store's rows were built from."""

from dataclasses import dataclass, field
from typing import Any

from pyspark.sql.types import StructType

from gicf_core.units import Unit

SourceColumns = dict[str, Any]
"""By setting, such as `rating_col`: the source's column, or `none` if the user turned it off."""


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a store's rows were built from. `Origin()` stands for a store that has never been written."""

    schema: StructType | None = None
    model_id: str | None = None
    unit: Unit = "sentence"
    topics: str = ""
    """The identity of the topics that the rows were given, if any."""
    source_columns: SourceColumns = field(default_factory=dict)
    """Empty for a table of `gicf score`, and for one of format 1."""
    conventions: dict[str, str] = field(default_factory=dict)
    """The source's rating scale and order of dates, as `sources.settings.Conventions` writes them."""

    @property
    def columns(self) -> list[str]:
        """The names of the table's columns."""
        return self.schema.names if self.schema else []
