"""The page's answer: what `gicf topics` counted, and each topic's best quotes."""

from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.groups import BLANK_GROUP, NO_GROUP
from gicf_jobs.inference.quoting import quote_rank
from gicf_jobs.report.quotes import ranked_quote
from gicf_jobs.spark.session import SparkSettings
from gicf_jobs.stores.reading import ScoresTable, open_scores

# Round numbers that keep the page small; not tuned.
QUOTES_BY_KIND = {"complaint": 20, "request": 8, "praise": 5}
GROUP_QUOTES = 3
QUOTED_GROUPS = 10
CHARTED_GROUPS = 20
DECIMALS = 4

_TREND_COLUMNS = ("topic", "group", "period", "complaints", "all_reviews")


def open_topics(location: Location) -> Output:
    """Return the finished output of `gicf topics` in that folder."""
    output = Output.read(location)
    if not (output and output.job == "topics" and output.summary):
        raise InputError(f"{location} holds no finished output of `gicf topics`.")
    return output


def table_of_topics(topics: Output, named: ScoresTable, settings: SparkSettings) -> ScoresTable:
    """Return the table that the topics were made from, which must be the named one as it is now.

    A work folder's topics rest on its `clauses`, and its `scores` may be named in their place.
    """
    if topics.inputs["scores"] == named.fingerprint:
        return named
    workdir = topics.location.parent
    is_work_folders_own = any((workdir / "scores").contains(folder) for folder in named.folders)
    if is_work_folders_own and Output.read(workdir / "clauses"):
        clauses = open_scores(workdir / "clauses", settings)
        if topics.inputs["scores"] == clauses.fingerprint:
            console.say(f"These topics rest on {clauses.name}, so the report does too.")
            return clauses
    raise InputError(
        f"{topics.location} was made from another table, or from {named.name} as it once was. Run `gicf topics` "
        f"again, with --topics {topics.location / 'topics.yaml'} to keep the topics."
    )


def topic_quotes(sentences: DataFrame, topics: Output) -> list[Row]:
    """Return the best quotes of each topic and kind, and each topic's best complaints in each of the largest groups."""
    names = {row["topic"]: row["name"] for row in topics["topics"]}
    own_group = F.expr(f"if(kind = 'complaint' and group between 0 and {QUOTED_GROUPS - 1}, group, null)")
    entries = sentences.where("topic is not null and kind != 'other' and not is_repeat").select(
        "topic",
        "kind",
        quote_rank("sentence", names).alias("rank"),
        ranked_quote().alias("quote"),
        F.array(F.lit(NO_GROUP), own_group).alias("scope"),  # NO_GROUP stands for the whole table.
    )
    entries = entries.withColumn("scope", F.explode("scope"))  # Spark 3.5 cannot do this beside the struct.
    place = F.expr("row_number() over (partition by topic, kind, scope order by rank, quote.sentence, quote.review)")
    placed = entries.where("scope is not null").withColumn("place", place)
    wanted = F.when(F.col("scope") != NO_GROUP, GROUP_QUOTES)
    for kind, count in QUOTES_BY_KIND.items():
        wanted = wanted.when(F.col("kind") == kind, count)
    # The constant limit lets Spark drop most rows before it sorts them.
    return placed.where(F.col("place") <= max(QUOTES_BY_KIND.values())).where(F.col("place") <= wanted).collect()


def describe_topics(topics: Output, groups: list[str | None], quotes: list[Row]) -> dict[str, Any]:
    """Return the topics' part of the content. A group is given by its place in `groups`, and all of them by null."""
    summary = _with_group_numbers(_read_table(topics, "summary"), groups)
    trend = _with_group_numbers(_read_table(topics, "trend"), groups)
    charted = [row for row in trend if row["group"] is None or row["group"] < CHARTED_GROUPS]
    return {
        "summary": [_for_page(row) for row in summary],
        "themes": [_for_page(row) for row in _with_group_numbers(_read_table(topics, "themes"), groups)],
        "trend": [[row[name] for name in _TREND_COLUMNS] for row in charted],
        "alerts": _with_group_numbers(topics["alerts"], groups),
        "period": topics["period"],
        "assigned_share": topics["assigned_share"],
        "quotes": _quote_references(quotes),
    }


def _read_table(topics: Output, name: str) -> list[dict[str, Any]]:
    """Return the rows of one of the topics' small tables, or none if the folder lacks it."""
    rows = []
    for file in topics.files_in(name):
        with file.open() as content:
            rows += pq.read_table(content).to_pylist()
    return rows


def _with_group_numbers(rows: list[dict[str, Any]], groups: list[str | None]) -> list[dict[str, Any]]:
    """Return the rows with numbers for their groups' names, without those of groups that the page does not have."""
    numbers: dict[str | None, int | None] = {name or BLANK_GROUP: place for place, name in enumerate(groups)}
    numbers[None] = None
    return [row | {"group": numbers[row["group"]]} for row in rows if row["group"] in numbers]


def _for_page(row: dict[str, Any]) -> dict[str, Any]:
    """Return a row of the summary with short numbers, and without its quotes, of which the page has more."""
    figures = {name: value for name, value in row.items() if name != "quotes"}
    return {name: round(value, DECIMALS) if isinstance(value, float) else value for name, value in figures.items()}


def _quote_references(quotes: list[Row]) -> list[tuple[str, str, str, int]]:
    """Return each quote once, as its topic, kind, review and place in that review, with each topic's best first."""
    best_first = sorted(quotes, key=lambda row: (row["topic"], row["rank"], row["quote"]["sentence"]))
    references = [
        (row["topic"], row["kind"], str(row["quote"]["review"]), row["quote"]["sentence_index"]) for row in best_first
    ]
    return list(dict.fromkeys(references))
