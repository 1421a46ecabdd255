"""What a work folder remembers of reviews that have no id, so that `gicf forget` can keep one out of later runs.

A generated id, such as `may.csv:12`, is a place in a file, and means another review once a line is added or deleted.
So a source recognises such a review by its erasure key, a hash of its content. This output pairs the two.

A lone table of scores has no keys, nor has an earlier release's work folder. There `forget` logs a hash of each
review's `review_hash`, and the next run logs the key of the review that has it.
"""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.folders import TABLE_FOLDERS, sweep_children
from gicf_jobs.sources.reviews import take_in
from gicf_jobs.sources.source import Source
from gicf_jobs.stores.frames import rows_of_reviews
from gicf_jobs.stores.removals import STAND_IN_KEY, FolderRemovalLog, RemovalLog

JOB = FOLDER = "erasure_keys"
SCHEMA = "review_id string, erasure_key string"

KeysById = dict[str, str]


def store_erasure_keys(context: Context) -> None:
    """Write the key of each of the source's reviews that has a generated id, unless that is done already.

    The user takes ids from the scores, so while those come from an older version of the source, its keys stay too.
    """
    assert context.source
    inputs = {"source": context.source.fingerprint}
    earlier = Output.read(context.workdir / FOLDER)
    if earlier and earlier.answers(inputs):
        return
    scores = Output.read(context.workdir / TABLE_FOLDERS["sentence"])
    if scores and scores.inputs.get("source") != inputs["source"]:
        return
    reviews = take_in(context.spark, context.source)
    with drafting(context.workdir / FOLDER, JOB, inputs) as draft:
        if reviews.generated_ids:
            keys = reviews.erasure_keys.select("review_id", "erasure_key")
            keys.write.parquet((draft.folder / "keys").for_spark)
        draft.publish({"generated_ids": reviews.generated_ids})


def keys_of_generated_ids(spark: SparkSession, workdir: Location, ids: frozenset[str]) -> KeysById:
    """The erasure key of each of these ids that is a generated one, as the folder's own scores use it.

    A folder that holds only a sweep has no scores of its own, and then its first child decides.
    """
    for folder in (workdir, *sweep_children(workdir)):
        pairs = _read_keys(spark, folder)
        if pairs is not None:
            return {row["review_id"]: row["erasure_key"] for row in rows_of_reviews(pairs, ids).collect()}
    return {}


def ids_in_folder(spark: SparkSession, folder: Location, ids: frozenset[str], keys: KeysById) -> frozenset[str]:
    """The ids that the reviews have in one work folder, which may have read them at other lines of their file."""
    pairs = _read_keys(spark, folder) if keys else None
    if pairs is None:
        return ids
    same_content = pairs.where(pairs["erasure_key"].isin(list(keys.values()))).collect()
    return ids.difference(keys) | {row["review_id"] for row in same_content}


def log_erasures(spark: SparkSession, workdir: Location, ids: frozenset[str], keys: KeysById) -> None:
    """Log that these reviews are erased, so that later runs in the work folder leave them out."""
    pairs = spark.createDataFrame(list(keys.items()), SCHEMA) if keys else _stand_in_keys(spark, workdir)
    FolderRemovalLog(workdir).record_erasures(spark, ids, pairs)


def source_without_erased(context: Context, log: RemovalLog) -> Source | None:
    """Return the run's source, also without any review that was erased while the work folder had no keys."""
    source = context.source
    if source is None or not source.request.erased or _keys_output(context.workdir):
        return source
    return replace_stand_in_keys(context.spark, source, log)


def replace_stand_in_keys(spark: SparkSession, source: Source, log: RemovalLog) -> Source:
    """Log the real key of each review that was erased under a stand-in, and return the source without those reviews."""
    reviews = take_in(spark, source)
    if not reviews.generated_ids:
        return source
    erased = reviews.accepted.where(F.expr(STAND_IN_KEY).isin(list(source.request.erased)))
    pairs = reviews.erasure_keys.join(erased, "review_id", "left_semi")
    keys = {row["review_id"]: row["erasure_key"] for row in pairs.collect()}
    if keys:
        log.record_erasures(spark, frozenset(keys), spark.createDataFrame(list(keys.items()), SCHEMA))
    return source.without_erased(source.request.erased | log.erased_hashes())


def _keys_output(workdir: Location) -> Output | None:
    """The work folder's output of keys, unless its scores were made from another version of the source.

    The same generated id may then mean another review in each, as when a run died between writing the two.
    """
    keys = Output.read(workdir / FOLDER)
    scores = Output.read(workdir / TABLE_FOLDERS["sentence"])
    if keys and scores and keys.inputs.get("source") != scores.inputs.get("source"):
        return None
    return keys


def _read_keys(spark: SparkSession, workdir: Location) -> DataFrame | None:
    """The work folder's `review_id` and `erasure_key` pairs; None if it has none."""
    output = _keys_output(workdir)
    files = output.files_in("keys") if output else []
    return spark.read.schema(SCHEMA).parquet(*(file.for_spark_reader for file in files)) if files else None


def _stand_in_keys(spark: SparkSession, workdir: Location) -> DataFrame | None:
    """Each scored review's id and stand-in key, if the work folder has scores but no keys; otherwise None."""
    scores = Output.read(workdir / TABLE_FOLDERS["sentence"])
    if _keys_output(workdir) or scores is None or not scores.files_in():
        return None
    files = [file.for_spark_reader for file in scores.files_in()]
    rows = spark.read.schema("review_id string, review_hash string").parquet(*files)
    return rows.selectExpr("review_id", f"{STAND_IN_KEY} as erasure_key")
