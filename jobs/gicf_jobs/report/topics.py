"""The page's answer: what `gicf topics` counted, and each topic's strongest quotes."""

from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.catalog import MENTIONS, CatalogTable
from gicf_jobs.inference.quoting import unfitness
from gicf_jobs.inference.tables import ScoresTable
from gicf_jobs.report.counts import NO_GROUP
from gicf_jobs.report.quotes import ranked_quote

QUOTES = {"complaint": 20, "request": 8, "praise": 5}
GROUP_QUOTES = 3
QUOTED_GROUPS = 10
CHARTED_GROUPS = 20


def open_topics(location: Location, table: ScoresTable) -> Output:
    output = Output.read(location)
    if not (output and output.job == "topics" and output.summary):
        raise InputError(f"{location} holds no finished output of `gicf topics`.")
    if output.inputs["scores"] != table.fingerprint:
        raise InputError(
            f"{location} was made from another table, or from {table.location} as it once was. Run `gicf topics` "
            f"again, with --topics {location / 'topics.yaml'} to keep the topics."
        )
    return output


def read_mentions(spark: SparkSession, table: ScoresTable, topics: Output) -> DataFrame:
    if isinstance(place := table.location, CatalogTable):
        if (mentions := place.beside(MENTIONS)).marks(MENTIONS).get("made") != topics["mentions"]:
            raise InputError(f"{mentions} has been replaced since {topics.location} was made. Run `gicf topics` again.")
        return mentions.read()
    return spark.read.parquet(*(file.for_spark_reader for file in topics.files_in("mentions")))


def topic_quotes(sentences: DataFrame, topics: Output) -> list[Row]:
    """For each topic and kind: overall, and of each large group's complaints."""
    in_group = F.expr(f"if(kind = 'complaint' and group between 0 and {QUOTED_GROUPS - 1}, group, null)")
    entries = sentences.where("topic is not null and kind != 'other' and not is_copy").select(
        "topic",
        "kind",
        unfitness("sentence", {row["topic"]: row["name"] for row in topics["topics"]}).alias("unfit"),
        ranked_quote().alias("quote"),
        F.explode(F.array(F.lit(NO_GROUP), in_group)).alias("of"),
    )
    order = "unfit, quote.weakness, quote.review, quote.sentence_index"
    most = " ".join(f"when kind = '{kind}' then {count}" for kind, count in QUOTES.items())
    placed = entries.where("`of` is not null").selectExpr(
        "*", f"row_number() over (partition by topic, kind, `of` order by {order}) as place"
    )
    return placed.where(
        f"place <= {max(QUOTES.values())} and place <= case when `of` >= 0 then {GROUP_QUOTES} {most} end"
    ).collect()


def describe_topics(topics: Output, groups: list[str | None], quotes: list[Row]) -> dict[str, Any]:
    """Groups are numbered as on the page, with null for all of them."""
    numbers: dict[str | None, int | None] = {(name or "(blank)").strip(): place for place, name in enumerate(groups)}
    numbers[None] = None

    def numbered(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [row | {"group": numbers[row["group"]]} for row in rows if row["group"] in numbers]

    def read(name: str) -> list[dict[str, Any]]:
        with topics.files_in(name)[0].open() as content:
            return numbered(pq.read_table(content).to_pylist())

    best_first = sorted(
        quotes, key=lambda row: (row["topic"], row["unfit"], row["quote"]["weakness"], row["quote"]["review"])
    )
    trend = [row for row in read("trend") if (row["group"] or 0) < CHARTED_GROUPS]
    return {
        "summary": [
            {
                name: round(value, 4) if isinstance(value, float) else value
                for name, value in row.items()
                if name != "quotes"
            }
            for row in read("summary")
        ],
        "trend": [[row[name] for name in ("topic", "group", "period", "complaints", "all_reviews")] for row in trend],
        "alerts": numbered(topics["alerts"]),
        "period": topics["period"],
        "assigned_share": topics["assigned_share"],
        "quotes": [
            *dict.fromkeys(
                (row["topic"], row["kind"], str(row["quote"]["review"]), row["quote"]["sentence_index"])
                for row in best_first
            )
        ],
    }
