"""The `input.` settings, and what a command asks of a read."""

import codecs
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import Field, field_validator

from gicf_jobs.base.section import Section
from gicf_jobs.sources.credentials import mask_options
from gicf_jobs.sources.detection.ratings import RatingScale

Quoting = Literal["double", "backslash", "none"]
DateOrder = Literal["day-first", "month-first"]


class InputSettings(Section):
    """How to read the reviews. Whatever is left unset is detected."""

    text_col: str | list[str] | None = None
    """The review's text: a column name or a position from 1, or a list of them. Default: detected."""
    rating_col: str | None = None
    """The rating's column, or `none`. Default: detected."""
    date_col: str | None = None
    """The review date's column, or `none`. Default: detected."""
    updated_col: str | None = None
    """When the row last changed. Rows with one id are then versions, and the newest wins."""
    id_col: list[str] = Field(default_factory=list)
    """The columns that together identify a review, or `none`. Default: detected."""
    keep: list[str] = Field(default_factory=list)
    """Columns to copy to the output."""
    rating_scale: str | None = None
    """The worst and the best rating, as in `1-5`, or `5-1` if 1 is best. Default: detected."""
    date_order: DateOrder | None = None
    """How to read 01/02/2024. Default: as the column's other dates show."""
    max_rejected_share: float = Field(default=0.01, ge=0, le=1)
    """The share of bad rows above which a run fails. Left unset, up to 5 bad rows also pass."""
    max_review_chars: int = Field(default=200_000, ge=1, le=10_000_000)
    """A longer review is rejected."""
    max_sentences: int = Field(default=2_000, ge=1)
    """A review with more sentences is rejected."""
    format: str | None = None
    """csv, tsv, json, jsonl, xlsx, parquet, delta, or any Spark data source. Default: detected."""
    options: dict[str, str | int | float | bool] = Field(default_factory=dict, repr=False)
    """Options of a Spark data source, such as `dbtable`. The value `env:NAME` is that variable's."""
    encoding: str | None = None
    """Encoding of text files, as in `cp1252`. Default: detected."""
    separator: str | None = None
    """The character between fields, or `tab`. Default: detected."""
    quoting: Quoting | None = None
    """How a quoted field holds a quote: doubled, after a backslash, or no quoting. Default: detected."""
    header: bool | None = None
    """Whether a row names the columns. Default: detected."""
    sheet: str | None = None
    """The workbook's sheet. Default: all that have a text column, if they share it and the rating."""

    @property
    def text_cols(self) -> list[str]:
        """The text columns that the user named, always as a list."""
        return [self.text_col] if isinstance(self.text_col, str) else self.text_col or []

    def public(self) -> dict[str, Any]:
        """Return the settings with any password masked, so that they may be logged or stored."""
        return {**self.model_dump(mode="json"), "options": mask_options(self.options)}

    @field_validator("id_col", "keep", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        """Take a single column for a list of one."""
        return [value] if isinstance(value, str | int) else value

    @field_validator("text_col")
    @classmethod
    def _one_as_text(cls, value: str | list[str] | None) -> str | list[str] | None:
        """Unwrap a list of one column, so that a source's fingerprint does not depend on how it was given."""
        if isinstance(value, list) and len(value) < 2:
            return value[0] if value else None
        return value

    @field_validator("rating_scale")
    @classmethod
    def _readable_scale(cls, value: str | None) -> str | None:
        if value is not None:
            RatingScale.parse(value)
        return value

    @field_validator("format")
    @classmethod
    def _short_names_in_lower_case(cls, value: str | None) -> str | None:
        """Put `CSV` in lower case, but not a Java class's dotted name."""
        return value.lower() if value and "." not in value else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        """Return Python's own name for the encoding, and refuse one that it does not know."""
        if value is None:
            return None
        try:
            "".encode(value)
        except LookupError:
            raise ValueError(f"'{value}' is not an encoding; try utf-8, utf-16 or cp1252") from None
        return codecs.lookup(value).name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value in ("tab", "\\t"):
            return "\t"
        if value is not None and (len(value) != 1 or value in '"\r\n'):
            raise ValueError("give one character other than a quote or a line end, or the word tab")
        return value


@dataclass(frozen=True)
class Conventions:
    """What a read settled about how its source writes ratings and dates; None for what it could not settle.

    A table records these, since one day's rows may be too few to show them again.
    """

    rating_scale: str | None = None
    """As `input.rating_scale` takes it: `5-1` if 1 is best."""
    date_order: DateOrder | None = None
    updated_order: DateOrder | None = None

    def to_json(self) -> dict[str, str]:
        """Return what was settled as a flat dictionary of strings."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_json(cls, recorded: Mapping[str, Any]) -> "Conventions":
        """Read what `to_json` returned. An empty dictionary settles nothing."""
        return cls(recorded.get("rating_scale"), recorded.get("date_order"), recorded.get("updated_order"))


@dataclass(frozen=True)
class Request:
    """How to read a source: what the user set, and what the command needs and already knows."""

    settings: InputSettings
    need_rating: bool = False
    need_id: bool = False
    may_be_empty: bool = False
    """Whether it is no mistake for the source to hold nothing to score, as on a day with no arrivals."""
    taken: frozenset[str] = frozenset()
    """Further columns of the output, which no kept column may be named as."""
    inherited: frozenset[str] = frozenset()
    """The options, such as `--id-col`, whose columns a table has recorded and the user did not give."""
    remembered: Conventions = field(default_factory=Conventions)
    """What earlier reads settled. It replaces detection, and the user's settings replace it."""
    expected_scale: RatingScale | None = None
    """The scale to assume unless the ratings are plainly on another, such as that of the model to be evaluated."""
    erased: frozenset[str] = frozenset()
    """The key of each erased review; see `rows.erasure`. Its rows are rejected, and nothing of them is kept."""
