"""The forget job: erase reviews from the table, its history, its rejected rows and unfinished work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.rescoring.files import FILE_NAME, named, read_files, whole_files, write_files
from gicf_jobs.rescoring.ids import IdList
from gicf_jobs.rescoring.layout import Layout, stored_schema
from gicf_jobs.rescoring.leftovers import Leftovers, scrub_rejected
from gicf_jobs.rescoring.removals import erasure_rows
from gicf_jobs.rescoring.rewriting import files_holding, rewrite
from gicf_jobs.rescoring.stored import Stored
from gicf_jobs.rescoring.table import NO_VERSION, WORK_FOLDER, Table
from gicf_jobs.rescoring.work import Work
from gicf_jobs.sources.rows.judging import whole_id
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import held, spark_progress
from gicf_jobs.tracking.runs import Result, track

OTHER_COPIES = (
    "the source, from which the next `gicf rescore` would add these reviews again",
    "the work folders of `gicf run` (prepared/, vectors/, scores/), and a model trained on these reviews",
    "tables from `gicf score` and `gicf entities`, and reports, including those logged to MLflow",
    "backups, snapshots, trash and object versions of the storage, and tables derived from this one",
)


SHOWN_IDS = 5


@dataclass(frozen=True)
class _Erasure:
    ids: frozenset[str]
    wanted: DataFrame
    stored: DataFrame
    """The wanted reviews of the current version, as rows of a plan."""
    leftovers: Leftovers
    doomed: set[Location]

    def count(self, table: Table) -> dict[str, int]:
        reviews, sentences = self.stored.selectExpr("count(*)", "coalesce(sum(stored_rows), 0)").collect()[0]
        return {
            "ids": len(self.ids),
            "reviews_forgotten": reviews,
            "sentences_forgotten": sentences,
            "rejected_rows_forgotten": sum(
                scrub_rejected(file, self.ids, dry=True) for file in self.leftovers.rejected
            ),
            "files_deleted": len(self.doomed) + len(files_holding(table, self.stored)),
        }


def run(settings: Settings, ids: str, output: str, dry: bool) -> Result:
    table = Table.open(Location.parse(output))
    if table.version == NO_VERSION and not (table.location / WORK_FOLDER).exists():
        raise InputError(f"{table.location} holds no table from `gicf rescore`.")
    table.check_committable()
    id_list = IdList.open(ids, settings.input, table.record)
    if dry:
        return {**preview(table, id_list, settings), "run_id": None}
    with track(settings, "forget", {"output": table.location}) as run:
        run.log_metrics(counts := forget(table, id_list, settings, run.id))
        return {**counts, "copies_may_remain_in": OTHER_COPIES, "run_id": run.id}


def preview(table: Table, id_list: IdList, settings: Settings) -> dict[str, int]:
    with _found(table, id_list, settings) as erasure:
        counts = erasure.count(table)
        shown = [row[0] for row in erasure.stored.select("review_id").orderBy("review_id").take(SHOWN_IDS)]
    console.say(
        f"Dry run: of {counts['ids']:,} ids, {table.location} holds {counts['reviews_forgotten']:,} reviews "
        f"({counts['sentences_forgotten']:,} sentences){', such as ' + ', '.join(shown) if shown else ''}."
    )
    return counts | {"table_version": table.version}


def forget(table: Table, id_list: IdList, settings: Settings, run_id: str) -> dict[str, int]:
    """Safe to repeat, which also finishes an erasure that was interrupted."""
    work, layout = Work(table, "forget", run_id), Layout(stored_schema(table), same_kept=True, rebuild=False)
    with work.kept_on_failure(), _found(table, id_list, settings) as erasure:
        counts = erasure.count(table)
        dropped = erasure.stored.selectExpr("*", "true as dropped", "cast(null as timestamp) as updated_at")
        rewritten = rewrite(table, layout, dropped, counts["reviews_forgotten"], work.folder / "rewritten")
        if table.versioned:
            write_files(erasure_rows(erasure.wanted), work.removed)
        # Even with no row to remove, so that a rescoring in progress cannot bring the text back.
        with work.publishing(rewritten.added) as added:
            table.commit(added, rewritten.removed, run_id, columns=layout.schema.jsonValue()["fields"], forgetting=True)
    for file in [*erasure.doomed, *(file.location for file in rewritten.removed), work.folder]:
        file.delete()
    for file in Leftovers.of(table).rejected:
        scrub_rejected(file, erasure.ids, dry=False)

    if foreign := erasure.leftovers.foreign:
        console.warn(f"Parquet files that gicf did not write, and left alone: {len(foreign):,}, such as {foreign[0]}.")
    tell_erased(table, counts)
    return counts | {"bytes_rewritten": sum(file.size for file in added), "table_version": table.version + 1}


def tell_erased(table: Stored, counts: dict[str, int]) -> None:
    reviews, sentences = counts["reviews_forgotten"], counts["sentences_forgotten"]
    console.say(f"Erased {reviews:,} reviews ({sentences:,} sentences) from {table.name} and its history.")
    if absent := counts["ids"] - reviews:
        console.warn(f"Ids that the current version did not hold: {absent:,}. Any older copy is erased.")
    console.say("Copies may remain in:\n" + "\n".join(f"  - {place}" for place in OTHER_COPIES))


def check_heading(table: Stored, id_list: IdList, stored: DataFrame) -> None:
    if id_list.heading and stored.where(F.col("review_id") == id_list.heading).isEmpty():
        column = table.record.get("id_col", ["review_id"])[0]
        raise InputError(
            f"--ids starts with '{id_list.heading}', which looks like a heading, and not that of the table's "
            f"ids. If it heads review ids, add --id-col '{id_list.heading}'. If it is an id, put the line "
            f"{column} above it."
        )


@contextmanager
def _found(table: Table, id_list: IdList, settings: Settings) -> Iterator[_Erasure]:
    spark = spark_for(settings.spark.with_encrypted_scratch(), table.location)
    ids = id_list.read(spark)
    wanted = spark.createDataFrame([(each,) for each in ids], "review_id string")
    with spark_progress(spark, "forget"):
        # Listed before the commit. A run that starts earlier can then never commit, and one that
        # starts later writes other files, so none of these can become part of the table.
        leftovers = Leftovers.of(table)
        readable = whole_files(leftovers.tables)
        dirty = named(readable, {name for (name,) in _holding(readable, wanted).select("file").distinct().collect()})
        doomed = {*leftovers.tables, *leftovers.scraps} - {file.location for file in set(readable) - set(dirty)}
        found = _holding(table.files, wanted).groupBy("review_id")
        stored = found.agg(F.expr("collect_set(file) as stored_files"), F.expr("count(*) as stored_rows"))
        with held(stored):
            check_heading(table, id_list, stored)
            yield _Erasure(ids, wanted, stored, leftovers, doomed)


def _holding(files: list[DataFile], ids: DataFrame) -> DataFrame:
    rows = read_files(ids.sparkSession, files, "review_id string")
    rows = rows.selectExpr(f"{whole_id('review_id')} as review_id", f"{FILE_NAME} as file")
    return rows.join(F.broadcast(ids), "review_id", "left_semi")
