"""`gicf forget` for a table in Spark's catalog."""

from dataclasses import replace

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.inference.catalog import CatalogTable, check_name
from gicf_jobs.inference.staging import REJECTED
from gicf_jobs.rescoring.forget import OTHER_COPIES, check_heading, tell_erased
from gicf_jobs.rescoring.ids import IdList
from gicf_jobs.rescoring.merging import REMOVED, MergedTable
from gicf_jobs.rescoring.removals import erasure_rows
from gicf_jobs.spark.session import start_spark
from gicf_jobs.tracking.runs import Result, track


def run(settings: Settings, ids: str, output: str, dry: bool) -> Result:
    name, spark = check_name(output), start_spark(settings.spark.with_encrypted_scratch())
    table = MergedTable.open(place := CatalogTable(spark, name))
    if table.version is None and not place.work_tables():
        raise InputError(f"{place} is no table from `gicf rescore`.")
    id_list = IdList.open(ids, settings.input, table.record)
    wanted = spark.createDataFrame([(each,) for each in id_list.read(spark)], "review_id string")
    held = (
        wanted.limit(0)
        if table.version is None
        else place.read().select("review_id").join(wanted, "review_id", "left_semi")
    )
    check_heading(table, id_list, held)
    reviews, sentences = held.selectExpr("count(distinct review_id)", "count(*)").collect()[0]
    counts = {"ids": wanted.count(), "reviews_forgotten": reviews, "sentences_forgotten": sentences}
    if dry:
        console.say(f"Dry run: of {counts['ids']:,} ids, {place} holds {reviews:,} reviews ({sentences:,} sentences).")
        return {**counts, "run_id": None}
    with track(settings, "forget", {"output": place}) as run:
        if table.version is not None:  # A rescoring in progress can then not bring the text back.
            place.set_marks(replace(table, forgettings=table.forgettings + 1).marks)
        for work in place.work_tables():
            work.drop()
        if table.versioned:
            place.beside(REMOVED).append(erasure_rows(wanted), REMOVED)
        wanted.createTempView(view := f"gicf_{run.id}")
        for holder in (each for each in (place, place.beside(REJECTED)) if each.marks()):
            merge = f"merge into {holder.sql} old using {view} new on old.review_id = new.review_id"
            spark.sql(f"{merge} when matched then delete").collect()
            if holder is not place:  # A row without an id could be anyone's.
                spark.sql(f"update {holder.sql} set text = null where review_id is null").collect()
            holder.erase_history()
        spark.catalog.dropTempView(view)
        run.log_metrics(counts)
        tell_erased(table, counts)
        return {**counts, "copies_may_remain_in": OTHER_COPIES, "run_id": run.id}
