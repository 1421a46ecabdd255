"""The topics job: find topics or take a file's, give every row its own, and count."""

import io
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.encoders import TOPICS_PART, part_of
from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_core.requests import CUES, matches
from gicf_core.topics import choosing
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.completing import completed
from gicf_core.topics.reviews import ReviewClauses
from gicf_jobs.base import console
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import SUCCESS_FILE, Output, identity, open_output
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.catalog import MENTIONS, CatalogTable
from gicf_jobs.inference.scoring import quoted
from gicf_jobs.inference.tables import ScoresTable, open_named_scores
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import spark_progress, task_slots
from gicf_jobs.topics.assigning import RAISED, TOPIC, Assigner, sample_texts, with_encoder
from gicf_jobs.topics.encoders import driver_encoder
from gicf_jobs.topics.summary import BLANK_GROUP, COUNTS, summarise
from gicf_jobs.topics.topics_file import CATALOGUE_FILE, as_yaml, read_catalogue
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, track

SAMPLED_CLAUSES = 15_000
TASK_ROWS = 30_000
SHOWN_PROBLEMS = 5
_TEXTS = [(name, pa.string()) for name in ("topic", "name", "group")]
_COUNTS = [(name, pa.int64()) for name in (*COUNTS, "all_reviews")]
_SHARES, _COSTS = (
    [(name + end, pa.float64()) for end in ("", "_low", "_high")] for name in ("complaint_share", "star_cost")
)
_SUMMARY = pa.schema([*_TEXTS, *_COUNTS, *_SHARES, *_COSTS, ("quotes", pa.list_(pa.string()))])
_TREND = pa.schema([*_TEXTS, ("period", pa.string()), *_COUNTS, *_SHARES])


def run(
    settings: Settings,
    scores: str,
    output: str,
    by: str | None,
    file: str | None,
    count: int | None,
    model_name: str | None,
) -> Result:
    if file and count:
        raise InputError("--count is for finding topics, and --topics gives them. Leave one out.")
    table, catalogue = open_named_scores(scores, settings.spark), read_catalogue(file) if file else None
    column, target = table.column(by) if by else None, open_output(output, "topics", table.folders)
    if is_edited(target) and not (file and (target / CATALOGUE_FILE).contains(Location.parse(file))):
        raise InputError(
            f"{target / CATALOGUE_FILE} was edited, and would be replaced. Give it as --topics, or move it."
        )
    model = load_model(model_name, settings) if model_name else None
    if model and not part_of(model.files, TOPICS_PART):
        console.warn(f"{model_name} has no topic encoder of its own, so a transformer assigns the topics.")
    with track(settings, "topics", {"scores": table.location, "by": by, "topics": file, "count": count}) as run:
        return {**write_topics(table, target, column, catalogue, count, model, settings, run), "run_id": run.id}


def is_edited(target: Location) -> bool:
    """Whether its topics.yaml holds a person's work, now or when it was written."""
    earlier, file = Output.read(target), target / CATALOGUE_FILE
    if not (earlier and earlier.summary and file.exists()):
        return False
    return bool(earlier["edited"] or earlier["written"] != identity(file.read_bytes().hex()))


def write_topics(
    table: ScoresTable,
    target: Location,
    by: str | None,
    given: Catalogue | None,
    count: int | None,
    model: SentimentModel | None,
    settings: Settings,
    run: Run,
) -> Result:
    """`by` is a column of the table."""
    inputs = {"scores": table.fingerprint, "by": by, "count": count, **settings.public("seed", "topics.")}
    if model and part_of(model.files, TOPICS_PART):
        inputs["model_id"] = model.model_id
    output = Output.read(target)
    if output and output.answers(inputs | {"given": given and given.model_dump()}) and (given or not is_edited(target)):
        console.say("topics: up to date")
    else:
        console.say("topics: running")
        with run.timed("topics"), drafting(target, "topics", inputs | {"given": given and given.model_dump()}) as draft:
            edited = given is not None and is_edited(target)
            output = draft.publish({**_fill(draft.folder, table, by, given, count, model, settings), "edited": edited})
    result = {name: output[name] for name in ("topics", "alerts", "new_themes", "assigned_share")}
    for alert in result["alerts"][:SHOWN_PROBLEMS]:
        where = f" in {alert['group']!r}" if alert["group"] else ""
        console.warn(
            f"{alert['name']!r}{where} had {alert['complaints']:,} complaints in the {output['period']} from "
            f"{alert['period']}, where {alert['expected']:.0f} were expected."
        )
    run.log_metrics({"topics.count": len(result["topics"]), "topics.alerts": len(result["alerts"])})
    run.log_metrics({"topics.assigned_share": result["assigned_share"]})
    run.client.log_dict(run.id, {"alerts": result["alerts"]}, "alerts.json")
    console.say(
        f"Topics: {len(result['topics'])} in {target}, for {result['assigned_share']:.0%} of complaints and requests."
    )
    return result


def _fill(
    folder: Location,
    table: ScoresTable,
    by: str | None,
    given: Catalogue | None,
    count: int | None,
    model: SentimentModel | None,
    settings: Settings,
) -> Result:
    place, text, made = table.location, table.unit, uuid.uuid4().hex
    spark = place.spark if isinstance(place, CatalogTable) else spark_for(settings.spark, folder.parent)
    with spark_progress(spark, "topics"):
        rows = table.read(spark)
        # A kept column may have a name that these rows now need.
        taken = {name: f"source_{name}" for name in table.kept if name.lower() in (TOPIC, "kind")}
        rows, by = _with_kinds(rows.withColumnsRenamed(taken)), taken.get(by or "", by)
        assigner = Assigner(_choose_topics(rows, text, given, count, settings), model)
        tasks = max(task_slots(spark), rows.select("review_id").count() // TASK_ROWS)
        rows = assigner.assign(rows.repartition(tasks, "review_id"), text)
        if isinstance(place, CatalogTable):
            exists = bool((written := place.beside(MENTIONS)).marks(MENTIONS))
            written.create(rows, {"job": MENTIONS, "made": made}, replace=exists)
            mentions = written.read()
        else:
            rows.write.parquet((folder / MENTIONS).for_spark)
            mentions = spark.read.parquet((folder / MENTIONS).for_spark_reader)
        group = (
            F.coalesce(F.nullif(F.trim(quoted(by).cast("string")), F.lit("")), F.lit(BLANK_GROUP))
            if by
            else F.lit(None)
        )
        named = [group.cast("string").alias("group"), F.to_date("review_date").alias("date"), F.col(text).alias("text")]
        answer = summarise(mentions.select("review_id", "rating", "score", "kind", TOPIC, *named), assigner.catalogue)
        assigned = mentions.where(RAISED).selectExpr(f"coalesce(avg(int({TOPIC} is not null)), 0)").collect()[0][0]
        themes = assigner.report_new_themes(mentions, text) if given else []
    (folder / CATALOGUE_FILE).write_bytes(as_yaml(assigner.catalogue))
    for name, found, schema in (("summary", answer.summary, _SUMMARY), ("trend", answer.trend, _TREND)):
        pq.write_table(pa.Table.from_pylist(found, schema), content := io.BytesIO())
        (folder / name / "part-0.parquet").write_bytes(content.getvalue())
    (folder / SUCCESS_FILE).write_bytes(b"")
    return {
        "topics": [row for row in answer.summary if row["group"] is None],
        "alerts": answer.alerts,
        "new_themes": [theme.model_dump(exclude={"id"}) for theme in themes],
        "assigned_share": assigned,
        "period": answer.period,
        **({"mentions": made} if isinstance(place, CatalogTable) else {}),
        "written": identity(as_yaml(assigner.catalogue).hex()),
    }


def _with_kinds(rows: DataFrame) -> DataFrame:
    """A table of sentences has no kinds, so they come from its labels and the cue patterns."""
    if "kind" in rows.columns:
        return rows
    kinds = F.expr("case label when 'negative' then 'complaint' when 'positive' then 'praise' else 'other' end")
    after = rows.columns.index("label") + 1
    typed = rows.select(*map(quoted, rows.columns[:after]), kinds.alias("kind"), *map(quoted, rows.columns[after:]))

    def find_requests(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            own = np.where(matches(batch["sentence"], CUES), "request", batch["kind"].to_pylist())
            yield batch.set_column(after, "kind", pa.array(own.tolist(), pa.string()))

    return typed.mapInArrow(find_requests, typed.schema)


def _choose_topics(
    rows: DataFrame, text: str, given: Catalogue | None, count: int | None, settings: Settings
) -> Catalogue:
    if not given:
        texts = sample_texts(rows.where(RAISED), text, SAMPLED_CLAUSES, settings.seed)
        return choosing.found(texts, count, settings.topics.encoder, driver_encoder)
    given = with_encoder(given, settings)
    if all(topic.examples for topic in given.topics):
        return given
    # A name's examples come from praise too, so that the topic means its subject and not a mood.
    return completed(
        given, ReviewClauses.alone(sample_texts(rows, text, SAMPLED_CLAUSES, settings.seed)), driver_encoder
    )


def show_problems(topics: Sequence[dict[str, Any]]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        cost = "-" if row["star_cost"] is None else f"{row['star_cost']:.1f}"
        return [row["name"], f"{row['complaint_share']:.1%}", cost, "".join(row["quotes"][:1])[:90]]

    if problems := [row for row in topics if row["complaints"]][:SHOWN_PROBLEMS]:
        show_line("")
        show_table(["Top problems", "Reviews", "Star cost", "For example"], [*map(cells, problems)])
