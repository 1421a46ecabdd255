"""The review ids that `forget` is given: a plain list, or the id column of any source."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pyspark.sql import SparkSession

from gicf_core.errors import InputError
from gicf_jobs.sources.columns import fold
from gicf_jobs.sources.judging import judge_rows
from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX
from gicf_jobs.sources.loading import failures_explained, load
from gicf_jobs.sources.rejections import REFUSED, REPEATED_HEADER
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.small_tables import read_small_text
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.sources.spark_tables import CATALOG_PREFIX, needs_spark
from gicf_jobs.storage import Location

_USUAL_COLUMNS = ("review_id", "id")


@dataclass(frozen=True)
class IdList:
    given: frozenset[str] | Source

    @classmethod
    def open(cls, name: str, settings: InputSettings) -> IdList:
        """Needs no Spark. An erasure cannot be undone, so no column is taken for the id by its position."""
        if name.rpartition(".")[2].lower() in ("txt", *FORMATS_BY_SUFFIX) and not name.startswith(CATALOG_PREFIX):
            # A shared config file may point at the reviews' own database, where every id would be found.
            settings = settings.model_copy(update={"format": None, "options": {}})
        if lines := _plain_lines(name, settings):
            return cls(frozenset(lines[_names_id(lines[0], settings) :]))
        unused: dict[str, object] = {"rating_col": "none", "date_col": "none", "updated_col": None, "keep": []}
        refusals = []
        for columns in [settings.id_col] if settings.id_col else [[column] for column in _USUAL_COLUMNS]:
            try:
                chosen = settings.model_copy(update={**unused, "text_col": columns[0], "id_col": columns})
                return cls(open_source(name, chosen, need_id=True))
            except InputError as refusal:
                refusals.append(str(refusal).replace("--text-col", "--id-col").replace("no reviews", "no ids"))
        raise InputError(refusals[0])

    def read(self, spark: SparkSession) -> frozenset[str]:
        ids = self.given if isinstance(self.given, frozenset) else _read_column(spark, self.given)
        if not ids:
            raise InputError("--ids holds no id.")
        return ids


def _plain_lines(name: str, settings: InputSettings) -> list[str]:
    """Nothing, unless this is one text file with a single column."""
    if needs_spark(name, settings) or not (location := Location.parse(name)).info().is_file:
        return []
    suffix = location.name.rpartition(".")[2].lower()
    if FORMATS_BY_SUFFIX.get(suffix, "csv") not in ("csv", "tsv"):
        return []
    text = read_small_text(name)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    has_header = any(_names_id(cell, settings) for line in lines[:1] for cell in re.split("[,;]", line))
    marks = ',;\t"' if suffix != "txt" or settings.id_col or has_header else "\t"
    return [] if any(mark in text for mark in marks) else [re.sub(r'^"(.*)",?$', r"\1", line) for line in lines]


def _names_id(cell: str, settings: InputSettings) -> bool:
    return fold(cell) in map(fold, [*_USUAL_COLUMNS, *settings.id_col])


def _read_column(spark: SparkSession, source: Source) -> frozenset[str]:
    loaded, columns = load(spark, source)
    rows = judge_rows(loaded, columns, source.request)
    with failures_explained(source):
        found = rows.selectExpr("given_id", "damage", "if(damage is null, null, source)").distinct().collect()
    for given_id, damage, place in found:
        if given_id is None and damage not in (None, REPEATED_HEADER):
            raise InputError(place if damage == REFUSED else f"{place}: this row's id cannot be read ({damage}).")
    return frozenset(given_id for given_id, _, _ in found if given_id is not None)
