"""The score job: every sentence, clause or review of a source, in place of whatever the store held."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gicf_core.errors import GicfError, InputError
from gicf_core.model import SentimentModel
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output, check_apart
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.table_scoring import ScoredRows, TableScoring, is_slow_to_score
from gicf_jobs.pipeline.erasure_keys import replace_stand_in_keys
from gicf_jobs.pipeline.reusing import Reuse, compared_with_stores
from gicf_jobs.rescoring.estimate import announce_slow_scoring
from gicf_jobs.sources.formats.parquet_files import ParquetFiles
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.rows.generated_ids import IDS_VERSION
from gicf_jobs.sources.rows.rejections import check_rejected
from gicf_jobs.sources.settings import Request
from gicf_jobs.sources.source import Source, open_requested
from gicf_jobs.spark.session import for_input, spark_progress, task_slots
from gicf_jobs.spark.workers import loading_meanwhile, ship_model
from gicf_jobs.stores.change import Change
from gicf_jobs.stores.kinds import open_store
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.staging import staged
from gicf_jobs.stores.store import ScoresStore
from gicf_jobs.topics.assigning import Assigner, own_columns
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, start_beside_spark, track

ONE_TASK_CHARS = 2_000_000
"""A CNN scores this much text sooner than a second worker starts. A judgement."""
ROW_GROUPS_FOR_EACH_CORE = 4
"""A Parquet source with so many row groups keeps every core busy as it is. A judgement."""

Summary = dict[str, Any]
"""What a scoring gave for one unit: its `unit`, `counts`, `rejected`, `digest`, `source` and `metrics`.

The counts are of the whole table. `reused` says how many of its reviews were there before, and the metrics and
`scored_files` are of the others. `rated` counts the source's ratings.
"""


def run(
    settings: Settings, model_name: str, name: str, output: str, overwrite: bool, unit: Unit, topics: str | None
) -> Result:
    """Run `gicf score`. The user's mistakes are refused before any work is done."""
    source = open_requested(name, Request(settings.input, taken=own_columns(unit)))
    store = open_store(output, "score", settings.spark)
    for folder in store.folders:
        check_apart(folder, source.locations)
    store.check_writable()
    _check_replaceable(store, overwrite)
    source = source.without_erased(store.removals.erased_hashes())
    model = load_model(model_name, settings)
    assigner = Assigner.open(topics, unit, settings, model)
    if assigner:
        assigner.load()

    settings = settings.model_copy(update={"spark": for_input(settings.spark, source.local_bytes())})
    start_beside_spark(settings.spark)
    with track(settings, "score", {"model": model_name, "unit": unit}, model) as run:
        if source.request.erased:
            source = replace_stand_in_keys(store.session(settings.spark), source, store.removals)
        with run.timed("score"):
            summary = _ScoreJob(model, source, settings, assigner).score({unit: store}, run.id, overwrite)[unit]
        run.log_dataset("scoring", source.name, summary["digest"])
        run.log_metrics(summary["metrics"])
        return run.log_counts(summary["counts"], summary["rejected"], model.model_id)


def update_tables(
    model: SentimentModel,
    source: Source,
    folders: Mapping[Unit, Location],
    settings: Settings,
    run: Run,
    vector_files: Sequence[Location] = (),
) -> None:
    """Bring a work folder's table of each unit up to date, in one pass. The first also gets the rejected rows.

    The reviews that the tables already have from this model are not scored again, and the sentences in the embed step's
    `vector_files` are not encoded again.
    """
    stores = {unit: open_store(str(folder), "score", settings.spark) for unit, folder in folders.items()}
    job = _ScoreJob(model, source, settings, assigner=None, in_work_folder=True, vector_files=vector_files)
    job.score(stores, run.id, overwrite=True)


def inputs(model: SentimentModel, source: Source, settings: Settings, unit: Unit = "sentence") -> dict[str, Any]:
    """Return all that a table's rows depend on, which tells `gicf run` whether the table is up to date."""
    depends_on: dict[str, Any] = {
        "model_id": model.model_id,
        "source": source.fingerprint,
        "max_sentences": settings.input.max_sentences,
        "generated_ids": IDS_VERSION,
    }
    if unit != "sentence":  # The stored tables of sentences do not name their unit.
        depends_on["unit"] = unit
    return depends_on


def _check_replaceable(store: ScoresStore, overwrite: bool) -> None:
    if store.has_rows and not overwrite:
        raise InputError(f"{store.name} already holds scores. Add --overwrite to replace them.")


@dataclass(frozen=True)
class _ScoreJob:
    """What is to be scored, and how."""

    model: SentimentModel
    source: Source
    settings: Settings
    assigner: Assigner | None
    in_work_folder: bool = False
    """Whether the stores are those of `gicf run`, whose rows are reused."""
    vector_files: Sequence[Location] = ()

    def score(self, stores: Mapping[Unit, ScoresStore], run_id: str, overwrite: bool) -> dict[Unit, Summary]:
        """Replace each store's rows by those of its unit."""
        first_unit = next(iter(stores))
        with ExitStack() as stack:
            for unit, store in stores.items():
                stack.enter_context(store.writing(run_id, inputs(self.model, self.source, self.settings, unit)))
                _check_replaceable(store, overwrite)  # Another run may have finished since the first look.
            spark = stores[first_unit].session(self.settings.spark)
            with loading_meanwhile(spark, self.model):
                reviews = take_in(spark, self.source)
            reuse = Reuse.of_nothing(reviews)
            whole = self._scoring(reviews, reviews.accepted, list(stores))
            with spark_progress(spark, "score"):
                if self.in_work_folder and all(self._may_reuse(stores[unit], unit, whole) for unit in stores):
                    reuse = stack.enter_context(compared_with_stores(reviews.accepted, stores))
                scored = dict.fromkeys(stores, ScoredRows())
                if reuse.to_score is not None:
                    finest_unit: Unit = "clause" if "clause" in stores else first_unit
                    announce_slow_scoring(reviews.accepted, self.model, reuse.chars_to_score, finest_unit)
                    spread = self._spread_over_tasks(reuse.to_score, reuse.chars_to_score)
                    # Beside reused reviews, the others are new, and the embed step has no vectors of them.
                    vector_files = () if reuse.reused_reviews else self.vector_files
                    scoring = self._scoring(reviews, spread, list(stores), vector_files)
                    scored = stack.enter_context(staged(scoring, stores))

            summaries = {}
            for unit, store in stores.items():
                summaries[unit] = self._summarise(reviews, scored[unit], reuse, unit)
                rejected = summaries[unit]["rejected"]
                change = Change(
                    origin=Origin(schema=whole.schema(unit), model_id=self.model.model_id, unit=unit),
                    scored=scored[unit],
                    edits=reuse.edits(unit),
                    rejected=rejected,
                    judged=reviews.frame if rejected and unit == first_unit else None,
                    summary=summaries[unit],
                )
                self._commit(spark, store, change)
        if reuse.reused_reviews:
            console.say(
                f"Only new or edited reviews were scored. Kept as they were: {reuse.reused_reviews:,}. "
                f"Dropped, as they were edited or have left the input: {reuse.dropped_reviews:,}."
            )
        return summaries

    def _scoring(
        self, reviews: Reviews, rows: DataFrame, units: Sequence[Unit], vector_files: Sequence[Location] = ()
    ) -> TableScoring:
        """Return the scoring of these rows of the reviews, which has not yet run."""
        return TableScoring(
            rows,
            self.model,
            units,
            kept=reviews.kept,
            text_columns=reviews.columns.texts,
            max_sentences=self.settings.input.max_sentences,
            assigner=self.assigner,
            vector_files=vector_files,
        )

    def _may_reuse(self, store: ScoresStore, unit: Unit, scoring: TableScoring) -> bool:
        """Whether the store's rows differ from those that the scoring would give only by their source."""
        earlier = Output.read(store.folders[0])
        if not (earlier and store.has_rows):
            return False
        wanted = inputs(self.model, self.source, self.settings, unit) | {"source": earlier.inputs.get("source")}
        stored_schema = store.origin.schema if earlier.answers(wanted) else None
        return stored_schema is not None and stored_schema.simpleString() == scoring.schema(unit).simpleString()

    def _spread_over_tasks(self, rows: DataFrame, text_chars: int) -> DataFrame:
        """Return the reviews, shuffled into even tasks if Spark's own partitions would leave cores idle."""
        spark = rows.sparkSession
        reader = self.source.reader
        enough_row_groups = ROW_GROUPS_FOR_EACH_CORE * task_slots(spark)
        splits_well = isinstance(reader, ParquetFiles) and reader.row_groups >= enough_row_groups
        is_uneven = text_chars > ONE_TASK_CHARS and not splits_well
        if not (is_uneven or is_slow_to_score(spark, self.model, self.assigner)):
            return rows
        return rows.repartition(ship_model(spark, self.model).tasks_for(spark, text_chars), "review_id")

    def _summarise(self, reviews: Reviews, scored: ScoredRows, reuse: Reuse, unit: Unit) -> Summary:
        """Return the counts, or raise if too many rows were rejected or any is not accounted for."""
        tally = scored.tally
        rejected = reviews.rejected | scored.unsplit_counts
        check_rejected(rejected, reviews.rows, self.source.request)
        in_table = tally.reviews + reuse.reused_reviews
        if in_table + sum(rejected.values()) != reviews.rows:
            raise GicfError(f"{self.source.name} changed while it was being scored. Nothing was published.")
        counts = {
            "reviews_read": reviews.rows,
            "reviews_scored": in_table,
            "reviews_reused": 0,
            "sentences": tally.sentences + reuse.reused_rows.get("sentence", 0),
        }
        if unit == "clause":
            counts["clauses"] = tally.rows + reuse.reused_rows.get("clause", 0)
        return {
            "unit": unit,
            "counts": counts,
            "reused": reuse.reused_reviews,
            "scored_files": [file.location.name for file in scored.files],
            "rated": sum(count for _, count in reviews.ratings),
            "rejected": rejected,
            "digest": reviews.digest,
            "source": self.source.name,
            "metrics": scored.metrics,
            "in_work_folder": self.in_work_folder,
        }

    def _commit(self, spark: SparkSession, store: ScoresStore, change: Change) -> None:
        """Give the store its new rows, and tell the user."""
        if self.assigner and change.scored.rows is not None:
            self.assigner.report_new_themes(change.scored.rows)
        committed = store.replace_reviews(spark, change)
        tally = change.scored.tally
        rows = f"{tally.rows:,} clauses" if change.origin.unit == "clause" else f"{tally.sentences:,} sentences"
        console.say(f"Scored {rows} of {tally.reviews:,} reviews into {store.name}.")
        if change.judged is not None:
            console.say(committed.describe_rejected(change.rejected))
