"""The forget job for a store: erase reviews from all that it has written, and keep them out of later runs."""

from collections.abc import Sequence

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.rescoring.ids import IdList, check_former_ids
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.stores.frames import with_identical_reviews, with_whole_ids
from gicf_jobs.stores.kinds import open_store
from gicf_jobs.stores.removals import STAND_IN_KEY
from gicf_jobs.stores.store import ScoresStore
from gicf_jobs.tracking.runs import Result, track

OTHER_COPIES = (
    "the source, though these reviews are kept out of this table from now on",
    "work folders of `gicf run`, other tables of scores, and folders of `gicf topics`: give each to `gicf forget`",
    "reports, tables of `gicf entities`, and models trained on these reviews",
    "backups, snapshots, trash and object versions of the storage, and tables derived from this one",
)
SHOWN_IDS = 5
"""How many of the reviews a dry run names."""


def run(settings: Settings, ids_name: str, output: str, dry: bool, readmit: bool) -> Result:
    """Run `gicf forget` on a store. It is safe to repeat, which also finishes an erasure that was interrupted."""
    spark_settings = settings.spark.with_encrypted_scratch()
    store = open_store(output, "forget", spark_settings)
    store.check_writable()
    id_list = IdList.open(ids_name, settings.input, store.origin.source_columns)
    spark = store.session(spark_settings)
    ids = id_list.read(spark)
    # Only the given ids are logged, so that --readmit with the same list undoes the erasure.
    with_copies = with_identical_reviews(ids, store.versions(spark))
    stored_rows = _count_stored_rows(spark, store, with_copies)
    id_list.check_heading(known=lambda heading: heading in stored_rows or store.removals.count_erased([heading]) > 0)
    if readmit:
        return _readmit(settings, spark, store, ids, dry)
    check_former_ids(ids.difference(stored_rows), store.removals, [store.versions(spark)])

    counts = {"ids": len(ids), "reviews_forgotten": len(stored_rows), "sentences_forgotten": sum(stored_rows.values())}
    found = f"{counts['reviews_forgotten']:,} reviews ({counts['sentences_forgotten']:,} sentences)"
    if dry:
        examples = f", such as {', '.join(sorted(stored_rows)[:SHOWN_IDS])}" if stored_rows else ""
        console.say(f"Dry run: of {len(ids):,} ids, {store.name} holds {found}{examples}.")
        return {**counts, **store.preview_erasure(spark, with_copies), "run_id": None}

    with track(settings, "forget", {"output": store.name}) as run:
        with spark_progress(spark, "forget"):
            keys = store.versions(spark, ids).selectExpr("review_id", f"{STAND_IN_KEY} as erasure_key")
            store.removals.record_erasures(spark, ids, keys)  # First, so that no later run reads them.
            counts |= store.erase_reviews(spark, with_copies, run.id)
        run.log_metrics(counts)
    console.say(f"Erased {found} from {store.name} and its history.")
    absent = len(ids.difference(stored_rows))
    if absent:
        console.warn(f"Ids that the current version did not hold: {absent:,}. Any older copy is erased.")
    say_other_copies(OTHER_COPIES)
    return {**counts, "copies_may_remain_in": OTHER_COPIES, "run_id": run.id}


def say_other_copies(places: Sequence[str]) -> None:
    """Tell the user which places an erasure did not reach."""
    console.say("Copies may remain in:\n" + "\n".join(f"  - {place}" for place in places))


def _count_stored_rows(spark: SparkSession, store: ScoresStore, ids: frozenset[str]) -> dict[str, int]:
    """Return the number of rows of each of these reviews that the store holds."""
    by_review = with_whole_ids(store.versions(spark, ids)).groupBy("review_id")
    return {row["review_id"]: row["rows"] for row in by_review.agg(F.sum("row_count").alias("rows")).collect()}


def _readmit(settings: Settings, spark: SparkSession, store: ScoresStore, ids: frozenset[str], dry: bool) -> Result:
    """Let erased reviews in again: the next run scores them if its source has them."""
    if dry:
        count = store.removals.count_erased(ids)
        console.say(f"Dry run: of {len(ids):,} ids, {count:,} are being kept out of {store.name}.")
        return {"ids": len(ids), "reviews_readmitted": count, "run_id": None}
    with track(settings, "forget", {"output": store.name, "readmit": True}) as run:
        counts = {"ids": len(ids), "reviews_readmitted": store.removals.readmit(spark, ids)}
        run.log_metrics(counts)
    console.say(f"Erased reviews that may now come back into {store.name}: {counts['reviews_readmitted']:,}.")
    return {**counts, "run_id": run.id}
