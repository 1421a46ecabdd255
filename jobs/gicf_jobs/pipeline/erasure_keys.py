"""Erasing reviews that an earlier release gave ids, such as `may.csv:12`.

Such an id is a place in a file, and means another review once a line is added or deleted. So a source recognises the
review by its erasure key, a hash of its content. Today's generated ids hold that key themselves.

A work folder of that time may have an output that pairs its ids with their keys. Where there is none, `forget` logs a
hash of each review's `review_hash`, and the next run logs the key of the review that has it.
"""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline.folders import TABLE_FOLDERS, sweep_children
from gicf_jobs.sources.reviews import take_in
from gicf_jobs.sources.rows.generated_ids import KEY_CHARS, content_key, id_of_content
from gicf_jobs.sources.source import Source
from gicf_jobs.stores.frames import rows_of_reviews
from gicf_jobs.stores.removals import STAND_IN_KEY, FolderRemovalLog, RemovalLog

JOB = FOLDER = "erasure_keys"
SCHEMA = "review_id string, erasure_key string"

KeysById = dict[str, str]


def keys_of_former_ids(spark: SparkSession, workdir: Location, ids: frozenset[str]) -> KeysById:
    """The erasure key of each of these ids that an earlier release generated, as the folder's own scores use it.

    A folder that holds only a sweep has no scores of its own, and then its first child decides.
    """
    has_own_scores = Output.read(workdir / TABLE_FOLDERS["sentence"]) is not None
    for folder in [workdir] if has_own_scores else [workdir, *sweep_children(workdir)]:
        pairs = _read_keys(spark, folder)
        if pairs is not None:
            return {row["review_id"]: row["erasure_key"] for row in rows_of_reviews(pairs, ids).collect()}
    return {}


def ids_in_folder(spark: SparkSession, folder: Location, ids: frozenset[str], keys: KeysById) -> frozenset[str]:
    """The ids that the reviews may have in one work folder, whichever release wrote its outputs."""
    todays_ids = {id_of_content(key) for key in keys.values()}
    pairs = _read_keys(spark, folder)
    if pairs is None:
        return ids | todays_ids
    wanted = {content_key(review_id) for review_id in ids | todays_ids} - {None}
    same_content = pairs.where(F.substring("erasure_key", 1, KEY_CHARS).isin(list(wanted))).collect()
    return ids.difference(keys) | todays_ids | {row["review_id"] for row in same_content}


def log_erasures(spark: SparkSession, workdir: Location, ids: frozenset[str], keys: KeysById) -> None:
    """Log that these reviews are erased, so that later runs in the work folder leave them out."""
    pairs = spark.createDataFrame(list(keys.items()), SCHEMA) if keys else _stand_in_keys(spark, workdir)
    FolderRemovalLog(workdir).record_erasures(spark, ids, pairs)


def replace_stand_in_keys(spark: SparkSession, source: Source, log: RemovalLog) -> Source:
    """Log the real key of each review that was erased under a stand-in, and return the source without those reviews."""
    reviews = take_in(spark, source)
    if not reviews.generated_ids:
        return source
    erased = reviews.accepted.where(F.expr(STAND_IN_KEY).isin(list(source.request.erased))).select("review_id")
    ids = frozenset(row["review_id"] for row in erased.collect() if content_key(row["review_id"]))
    if ids:
        log.record_erasures(spark, ids)
    return source.without_erased(source.request.erased | log.erased_hashes())


def _keys_output(workdir: Location) -> Output | None:
    """The work folder's output of keys, unless its scores were made from another version of the source.

    The same id may then mean another review in each, as when a run died between writing the two.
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
