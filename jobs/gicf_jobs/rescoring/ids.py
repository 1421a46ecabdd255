"""The review ids that `forget` is given: a plain list, or the id column of any source.

An erasure cannot be undone, so no column is taken for the id by its position, and any doubt stops the command.
"""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Self

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.rescoring.record import OTHER_REVIEW_ID
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.names import fold, names_review_id
from gicf_jobs.sources.formats.spark_tables import CATALOG_PREFIX, needs_spark
from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX
from gicf_jobs.sources.loading import failures_explained, load
from gicf_jobs.sources.rows.erasure import id_hash
from gicf_jobs.sources.rows.generated_ids import GENERATED_ID, PLACE_ID, is_former_id
from gicf_jobs.sources.rows.judging import is_rounded_id, judge_rows, whole_id
from gicf_jobs.sources.rows.rejections import REFUSED, REPEATED_HEADER, ROUNDED_ID
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.small_tables import read_small_text
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.stores.origin import SourceColumns
from gicf_jobs.stores.removals import RemovalLog

_ROUNDED = "went through a float and lost digits, so it may be someone else's. Export the ids as text."
_NAMES_AN_ID = re.compile(r"(?<![a-z])ids?(?![a-z\d]|[-_ ]\d)|^\D*ids?$", re.IGNORECASE)
"""Matches `customer id` and `orderids`, but not the id `id-17`."""
_OTHER_COLUMNS_OFF: dict[str, object] = {"rating_col": "none", "date_col": "none", "updated_col": None, "keep": []}


@dataclass(frozen=True)
class IdList:
    """The ids of `--ids`, which have been found and checked, and are ready to be read."""

    given: frozenset[str] | Source
    """The lines of a plain list, or else a source whose id column is the one to read."""
    id_column: str
    """What the table calls its id."""
    heading: str | None = None
    """A list's first line, if it looks like the name of some other kind of id."""
    is_guessed: bool = False
    """Whether neither the user nor the table named the column."""

    @classmethod
    def open(cls, name: str, settings: InputSettings, recorded: SourceColumns) -> Self:
        """Find the ids, without Spark. `recorded` has the columns that the table was built from, if it knows them."""
        if _is_a_file(name, settings):
            # A shared config file may point at the reviews' own database, where every id would be found.
            settings = settings.model_copy(update={"format": None, "options": {}})
        choices = _id_columns(settings, recorded)
        id_column = recorded.get("id_col", ["review_id"])[0]
        lines = _plain_lines(name, settings, choices)
        if not lines:
            source = _open_by_column(name, settings, choices, is_recorded=bool(recorded))
            return cls(source, id_column, is_guessed=not (settings.id_col or recorded))
        if any(len(columns) == 1 and fold(lines[0]) == fold(columns[0]) for columns in choices):
            return cls(frozenset(lines[1:]), id_column)
        return cls(frozenset(lines), id_column, heading=lines[0] if _starts_with_heading(lines) else None)

    def read(self, spark: SparkSession) -> frozenset[str]:
        """Return the ids as a table holds them, so `100.0` as `100`."""
        if isinstance(self.given, frozenset):
            ids = _read_lines(spark, self.given)
        else:
            ids = _read_column(spark, self.given, self.is_guessed)
        if not ids:
            raise InputError("--ids holds no id.")
        return ids

    def check_heading(self, known: Callable[[str], bool]) -> None:
        """Refuse a list whose first line looks like a heading, unless that line is `known` as a review's id."""
        if self.heading and not known(self.heading):
            raise InputError(
                f"--ids starts with '{self.heading}', which looks like a heading, and not that of the table's "
                f"ids. If it heads review ids, add --id-col '{self.heading}'. If it is an id, put the line "
                f"{self.id_column} above it."
            )


def check_former_ids(absent: Collection[str], log: RemovalLog, tables: Sequence[DataFrame]) -> None:
    """Refuse an id that an earlier release generated, and that is `absent` from the `tables` and was never erased.

    Its review may well be there under today's id, and would stay. Tables whose ids are all the source's own have
    no such review.
    """
    erased = log.erased_hashes()
    unknown = sorted(review_id for review_id in absent if is_former_id(review_id) and id_hash(review_id) not in erased)
    is_generated = F.col("review_id").rlike(GENERATED_ID) | F.col("review_id").rlike(PLACE_ID)
    if unknown and any(not rows.where(is_generated).isEmpty() for rows in tables):
        raise InputError(
            f"No table here has '{unknown[0]}', which looks like an id that an earlier release generated. Such ids now "
            "come from a review's content. Find the review by its text in the scores, and give that id."
        )


def _is_a_file(name: str, settings: InputSettings) -> bool:
    """Whether the name is that of a file, whatever other kind of source the settings describe."""
    if name.startswith(CATALOG_PREFIX):
        return False
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    return suffix == "txt" or suffix in FORMATS_BY_SUFFIX or (bool(settings.options) and os.path.isfile(name))


def _id_columns(settings: InputSettings, recorded: SourceColumns) -> list[list[str]]:
    """Return the columns that may hold the ids, best first. `review_id` is what the table itself calls them."""
    if settings.id_col:
        return [settings.id_col]
    if not recorded:
        return [["review_id"], ["id"]]
    if recorded.get(OTHER_REVIEW_ID):
        return [recorded["id_col"]]
    return [recorded["id_col"], ["review_id"]]


def _open_by_column(name: str, settings: InputSettings, choices: list[list[str]], is_recorded: bool) -> Source:
    """Open a source by the first of the `choices` that it has. The id also stands in for the text that it lacks."""
    refusals = []
    for columns in choices:
        chosen = settings.model_copy(update={**_OTHER_COLUMNS_OFF, "text_col": columns[0], "id_col": columns})
        try:
            return open_source(name, chosen, need_id=True)
        except InputError as refusal:
            refusals.append(str(refusal).replace("--text-col", "--id-col").replace("no reviews", "no ids"))
    built_on = f" The table was built on '{' + '.join(choices[0])}'." if is_recorded and not settings.id_col else ""
    raise InputError(refusals[0] + built_on)


def _plain_lines(name: str, settings: InputSettings, choices: list[list[str]]) -> list[str]:
    """Return the lines of a text file that has a single column, without quotes. Anything else gives none."""
    if needs_spark(name, settings):
        return []
    location = Location.parse(name)
    suffix = location.name.rpartition(".")[2].lower()
    if not location.info().is_file or FORMATS_BY_SUFFIX.get(suffix, "csv") not in ("csv", "tsv"):
        return []
    text = read_small_text(name)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines:
        return []

    id_names = {fold(column) for columns in choices for column in columns}
    first_cells = [fold(cell) for cell in re.split("[,;]", lines[0])]
    has_header = any(cell in id_names or cell.endswith("id") for cell in first_cells)
    # In a bare .txt list a comma may be part of an id.
    is_bare_list = suffix == "txt" and not settings.id_col and not has_header
    signs_of_a_table = "\t" if is_bare_list else ',;\t"'
    if any(sign in text for sign in signs_of_a_table):
        return []
    return [re.sub(r'^"(.*)",?$', r"\1", line) for line in lines]


def _starts_with_heading(lines: list[str]) -> bool:
    """Whether the first line names an id, or is unlike all the others in having no digit, or in having a word."""
    first, *others = lines
    if not others:
        return False
    alone_has_no_digit = not re.search(r"\d", first) and all(re.search(r"\d", line) for line in others)
    alone_has_a_word = re.search(r"[^\W\d]{3}", first) and all(line.isdecimal() for line in others)
    return bool(_NAMES_AN_ID.search(first) or alone_has_no_digit or alone_has_a_word)


def _read_lines(spark: SparkSession, lines: frozenset[str]) -> frozenset[str]:
    """Return the lines as ids, by the same SQL that reads a source's."""
    frame = spark.createDataFrame([(line,) for line in lines], "line string")
    rows = frame.selectExpr("line", f"{whole_id('line')} as id", f"{is_rounded_id('line')} as is_rounded").collect()
    rounded = [row["line"] for row in rows if row["is_rounded"]]
    if rounded:
        raise InputError(f"--ids: {min(rounded)} {_ROUNDED}")
    return frozenset(row["id"] for row in rows)


def _read_column(spark: SparkSession, source: Source, is_guessed: bool) -> frozenset[str]:
    """Return the ids in a source's id column. Raises if a row's id cannot be read, as its review would be missed."""
    loaded, columns = load(spark, source)
    if is_guessed:
        _check_no_other_claim(source.name, columns)
    judged = judge_rows(loaded, columns, source.request)
    problem = f"if(reason = '{ROUNDED_ID}', reason, damage)"
    with failures_explained(source):
        rows = judged.selectExpr("given_id", problem, f"if({problem} is null, null, source)").distinct().collect()
    for given_id, damage, place in rows:
        if damage == ROUNDED_ID:
            raise InputError(f"{place}: this id {_ROUNDED}")
        if given_id is None and damage not in (None, REPEATED_HEADER):
            raise InputError(place if damage == REFUSED else f"{place}: this row's id cannot be read ({damage}).")
    return frozenset(row["given_id"] for row in rows if row["given_id"] is not None)


def _check_no_other_claim(where: str, columns: Columns) -> None:
    """Refuse a source in which another column than the guessed one could be the id that the table was built on."""
    chosen = columns.ids[0]
    for name in columns.names:
        could_be_id = names_review_id(name) or (fold(chosen) == "id" and fold(name).endswith("id"))
        if name != chosen and could_be_id:
            raise InputError(
                f"{where}: '{chosen}' and '{name}' could each be the id that the table was built on. "
                "Choose one with --id-col."
            )
