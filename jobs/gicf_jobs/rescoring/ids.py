"""The review ids that `forget` is given: a plain list, or the id column of any source."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from pyspark.sql import SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.rescoring.record import OTHER_REVIEW_ID, Record
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.names import fold, names_review_id
from gicf_jobs.sources.formats.spark_tables import CATALOG_PREFIX, needs_spark
from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX
from gicf_jobs.sources.loading import failures_explained, load
from gicf_jobs.sources.rows.judging import is_rounded_id, judge_rows, whole_id
from gicf_jobs.sources.rows.rejections import REFUSED, REPEATED_HEADER, ROUNDED_ID
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.small_tables import read_small_text
from gicf_jobs.sources.source import Source, open_source

_ROUNDED = "went through a float and lost digits, so it may be someone else's. Export the ids as text."


@dataclass(frozen=True)
class IdList:
    given: frozenset[str] | Source
    heading: str | None = None
    """A list's first line, if it looks like the name of some other kind of id."""
    guessed: bool = False
    """Whether neither the user nor the table named the column."""

    @classmethod
    def open(cls, name: str, settings: InputSettings, record: Record) -> IdList:
        """Needs no Spark. An erasure cannot be undone, so no column is taken for the id by its position."""
        suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
        if not name.startswith(CATALOG_PREFIX) and (
            suffix in ("txt", *FORMATS_BY_SUFFIX) or (settings.options and os.path.isfile(name))
        ):
            # A shared config file may point at the reviews' own database, where every id would be found.
            settings = settings.model_copy(update={"format": None, "options": {}})
        choices = _id_columns(settings, record)
        known = {fold(column) for columns in choices for column in columns}
        if lines := _plain_lines(name, settings, known):
            if any(fold(lines[0]) == fold(columns[0]) for columns in choices if len(columns) == 1):
                return cls(frozenset(lines[1:]))
            return cls(frozenset(lines), heading=lines[0] if _looks_like_heading(lines) else None)
        unused: dict[str, object] = {"rating_col": "none", "date_col": "none", "updated_col": None, "keep": []}
        refusals = []
        for columns in choices:
            try:
                chosen = settings.model_copy(update={**unused, "text_col": columns[0], "id_col": columns})
                return cls(open_source(name, chosen, need_id=True), guessed=not (settings.id_col or record))
            except InputError as refusal:
                refusals.append(str(refusal).replace("--text-col", "--id-col").replace("no reviews", "no ids"))
        built = f" The table was built on '{' + '.join(choices[0])}'." if record and not settings.id_col else ""
        raise InputError(refusals[0] + built)

    def read(self, spark: SparkSession) -> frozenset[str]:
        if isinstance(self.given, frozenset):
            ids = _read_lines(spark, self.given)
        else:
            ids = _read_column(spark, self.given, self.guessed)
        if not ids:
            raise InputError("--ids holds no id.")
        return ids


def _id_columns(settings: InputSettings, record: Record) -> list[list[str]]:
    """The columns that may hold the ids, best first. `review_id` is what the table itself calls them."""
    if settings.id_col:
        return [settings.id_col]
    if not record:
        return [["review_id"], ["id"]]
    return [record["id_col"], *([] if record.get(OTHER_REVIEW_ID) else [["review_id"]])]


def _plain_lines(name: str, settings: InputSettings, known: set[str]) -> list[str]:
    """Nothing, unless this is one text file with a single column."""
    if needs_spark(name, settings) or not (location := Location.parse(name)).info().is_file:
        return []
    suffix = location.name.rpartition(".")[2].lower()
    if FORMATS_BY_SUFFIX.get(suffix, "csv") not in ("csv", "tsv"):
        return []
    text = read_small_text(name)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    cells = [fold(cell) for line in lines[:1] for cell in re.split("[,;]", line)]
    has_header = any(cell in known or cell.endswith("id") for cell in cells)
    marks = ',;\t"' if suffix != "txt" or settings.id_col or has_header else "\t"
    return [] if any(mark in text for mark in marks) else [re.sub(r'^"(.*)",?$', r"\1", line) for line in lines]


def _looks_like_heading(lines: list[str]) -> bool:
    """Whether the first line names an id, or is unlike all the others in having no digit, or in having a letter."""
    first, *others = lines
    names_id = re.search(r"(?i)(?<![a-z])ids?(?![a-z\d]|[-_ ]\d)|^\D*ids?$", first)
    no_digit = not re.search(r"\d", first) and all(re.search(r"\d", line) for line in others)
    has_letter = not first.isdecimal() and re.search(r"[^\W\d]{3}", first) and all(map(str.isdecimal, others))
    return bool(others and (names_id or no_digit or has_letter))


def _read_lines(spark: SparkSession, lines: frozenset[str]) -> frozenset[str]:
    rows = spark.createDataFrame([(line,) for line in lines], "line string")
    found = rows.selectExpr(whole_id("line"), is_rounded_id("line"), "line").collect()
    if rounded := [line for _, is_rounded, line in found if is_rounded]:
        raise InputError(f"--ids: {min(rounded)} {_ROUNDED}")
    return frozenset(row[0] for row in found)


def _read_column(spark: SparkSession, source: Source, guessed: bool) -> frozenset[str]:
    loaded, columns = load(spark, source)
    if guessed:
        _check_alone(source.name, columns)
    rows = judge_rows(loaded, columns, source.request)
    problem = f"if(reason = '{ROUNDED_ID}', reason, damage)"
    with failures_explained(source):
        found = rows.selectExpr("given_id", problem, f"if({problem} is null, null, source)").distinct().collect()
    for given_id, damage, place in found:
        if damage == ROUNDED_ID:
            raise InputError(f"{place}: this id {_ROUNDED}")
        if given_id is None and damage not in (None, REPEATED_HEADER):
            raise InputError(place if damage == REFUSED else f"{place}: this row's id cannot be read ({damage}).")
    return frozenset(given_id for given_id, _, _ in found if given_id is not None)


def _check_alone(where: str, columns: Columns) -> None:
    """A table of format 1 does not say which column it was built on, so no other may have a claim to be it."""
    (chosen,) = columns.ids
    for name in columns.names:
        if name != chosen and (names_review_id(name) or (fold(chosen) == "id" and fold(name).endswith("id"))):
            raise InputError(
                f"{where}: '{chosen}' and '{name}' could each be the id that the table was built on. "
                "Choose one with --id-col."
            )
