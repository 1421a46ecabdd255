"""The Spark session: the cluster's own under spark-submit, a quiet local one otherwise."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import TYPE_CHECKING

from pydantic import Field

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.filesystems import s3_variables, spark_s3_options
from gicf_jobs.base.section import Section
from gicf_jobs.spark.local_driver import (
    BRIEF_WORK_BYTES,
    driver_properties,
    launching_driver,
    properties_for_brief_work,
    properties_for_size,
)

if TYPE_CHECKING:
    from pyspark import StorageLevel
    from pyspark.sql import DataFrame, SparkSession

REMOTE_SLOTS = 8
"""Spark Connect does not tell a cluster's size. `spark.default.parallelism` replaces this guess."""
PROGRESS_INTERVAL_S = 1
# Needed for right results, so set on any session that a command uses.
_REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}
# Used unless the cluster or the user says otherwise. Round numbers, below Spark's own since a row holds a whole review.
_PREFERRED = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": "1000",
    "spark.sql.parquet.columnarReaderBatchSize": "1000",
    "spark.sql.files.maxPartitionBytes": "24m",  # Small tasks end together, and bound a writer's buffers.
}
_ENCRYPTION = "spark.io.encryption.enabled"
# Each has Spark delete a query's shuffle files as the query ends: the first since Spark 4.1, the second since 4.0.
_CLASSIC_CLEANUP = "spark.sql.classic.shuffleDependency.fileCleanup.enabled"
_CONNECT_CLEANUP = "spark.sql.shuffleDependency.fileCleanup.enabled"


class SparkSettings(Section):
    """Which Spark to use, and how to configure it."""

    master: str | None = None
    """Spark master URL, or `sc://host:port` for Spark Connect. Default: every local core, or spark-submit's own."""
    driver_memory: str = Field("2g", pattern=r"(?i)^\d+[kmgt]b?$")
    """Heap of a driver that gicf starts itself."""
    conf: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """Further Spark properties, as in `--set spark.conf.spark.jars=driver.jar`."""

    def with_encrypted_scratch(self) -> SparkSettings:
        """Return settings under which Spark's scratch files keep no readable text for `forget` to miss.

        A new session encrypts them with a key that ends with the process. For one that is already running,
        `start_spark` has them deleted as each query ends.
        """
        return self.model_copy(update={"conf": {_ENCRYPTION: "true", **self.conf}})


def starts_own_jvm(settings: SparkSettings) -> bool:
    """Return whether gicf will launch Spark on this machine alone, with no spark-submit, server or cluster."""
    return _is_one_machine(settings) and not _is_under_spark_submit() and "SPARK_REMOTE" not in os.environ


def _is_one_machine(settings: SparkSettings) -> bool:
    return (settings.master or "local").startswith("local")


def _is_under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def for_input(settings: SparkSettings, size: int | None, at_worst: int = 0) -> SparkSettings:
    """Return settings tuned for a job that reads `size` bytes of this machine's disk, or `at_worst`, and then ends."""
    if size is None or not starts_own_jvm(settings):
        return settings
    return settings.model_copy(update={"conf": {**properties_for_size(size, at_worst), **settings.conf}})


def start_spark(settings: SparkSettings) -> SparkSession:
    """Start the session, or join the one that is running. It ends with the process."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from pyspark.sql import SparkSession

    spark = SparkSession.getActiveSession() or _new_session(settings)
    if is_remote(spark):
        _prepare_remote(spark, settings)
    else:
        _prepare_classic(spark)
    if str(settings.conf.get(_ENCRYPTION)).lower() == "true":
        _protect_scratch_files(spark)
    return spark


def _new_session(settings: SparkSettings) -> SparkSession:
    from pyspark.sql import SparkSession

    url = settings.master or os.environ.get("SPARK_REMOTE") or ""
    if url.startswith("sc://"):
        try:
            return SparkSession.builder.remote(url).getOrCreate()
        except ImportError as error:
            raise InputError(f"Spark Connect needs gicf's `connect` extra. {error}") from None

    properties = {"spark.app.name": "gicf", **spark_s3_options()}
    if not _is_under_spark_submit():
        properties |= driver_properties(settings.driver_memory, _is_one_machine(settings), settings.conf.keys())
    if settings.master:
        properties["spark.master"] = settings.master
    with nullcontext() if _is_under_spark_submit() else launching_driver(_is_one_machine(settings)):
        return SparkSession.builder.config(map={**properties, **settings.conf}).getOrCreate()


def _prepare_classic(spark: SparkSession) -> None:
    from gicf_jobs.spark.artifacts import send_bundle

    send_bundle(spark)
    # These go to the Python workers inside each task, so no property, pod specification or event log holds the keys.
    spark.sparkContext.environment.update(s3_variables())
    given = spark.sparkContext.getConf()
    preferred = {key: value for key, value in _PREFERRED.items() if not given.contains(key)}
    for key, value in (preferred | _REQUIRED).items():
        spark.conf.set(key, value)


def _prepare_remote(spark: SparkSession, settings: SparkSettings) -> None:
    from gicf_jobs.spark.artifacts import send_code

    send_code(spark)
    for key, value in {**_PREFERRED, **settings.conf, **_REQUIRED}.items():
        if key != _ENCRYPTION:  # It is fixed when the server starts, and must read back as it really is.
            try_to_set_property(spark, key, str(value))


def _protect_scratch_files(spark: SparkSession) -> None:
    """If the session was started without encryption, have its shuffle files deleted early, or else refuse it."""
    if (spark_property(spark, _ENCRYPTION) or "").lower() == "true":
        return
    cleanup = _CONNECT_CLEANUP if is_remote(spark) else _CLASSIC_CLEANUP
    if not try_to_set_property(spark, cleanup, "true"):
        _say_once("This service manages Spark's scratch files itself, so gicf can neither encrypt nor delete them.")
    elif not spark.conf.isModifiable(cleanup):  # Spark accepts any key, but calls only those it knows modifiable.
        raise InputError(
            "This Spark session would keep reviews' text in its scratch files, where `gicf forget` cannot erase it. "
            f"Start it with {_ENCRYPTION}=true. To accept that, add --set spark.conf.{_ENCRYPTION}=false."
        )
    else:
        _say_once(f"This Spark session lacks {_ENCRYPTION}, so it will delete each query's shuffle files as it ends.")


@cache
def _say_once(message: str) -> None:
    """Say something of the session. A command asks for the session many times."""
    console.say(message)


def is_remote(spark: SparkSession) -> bool:
    """Return whether it is a Spark Connect session, which has no context, broadcast, accumulator or cache."""
    return ".connect." in type(spark).__module__


def spark_property(spark: SparkSession, key: str) -> str | None:
    """Return a property's value, or None if it is not set or the session will not tell.

    Use it in place of `spark.conf.get`, which on Databricks' serverless compute raises for most keys, even when it is
    given a default.
    """
    from pyspark.errors import PySparkException

    try:
        return spark.conf.get(key, None)
    except PySparkException:
        return None


def try_to_set_property(spark: SparkSession, key: str, value: str) -> bool:
    """Set a property of the session, and return whether it was allowed. A managed service allows only a few."""
    from pyspark.errors import PySparkException

    try:
        spark.conf.set(key, value)
    except PySparkException:
        return False
    return True


@contextmanager
def temporary_property(spark: SparkSession, key: str, value: str) -> Iterator[bool]:
    """Set a property for the length of the block, and yield whether the session allowed it."""
    value_before = spark_property(spark, key)
    was_allowed = try_to_set_property(spark, key, value)
    try:
        yield was_allowed
    finally:
        if was_allowed and value_before is None:
            spark.conf.unset(key)
        elif was_allowed and value_before is not None:
            spark.conf.set(key, value_before)


@contextmanager
def planning_briefly(spark: SparkSession, settings: SparkSettings, size: int | None) -> Iterator[None]:
    """If the block reads only a small `size` in bytes, have gicf's own JVM spend less on planning its queries."""
    with ExitStack() as stack:
        if size is not None and size <= BRIEF_WORK_BYTES and starts_own_jvm(settings):
            for key, value in properties_for_brief_work().items():
                if key not in settings.conf:
                    stack.enter_context(temporary_property(spark, key, value))
        yield


@contextmanager
def held(frame: DataFrame, level: StorageLevel | None = None) -> Iterator[DataFrame]:
    """Cache a frame for the length of the block. Over Spark Connect, which may have no cache, it is left as it is."""
    if is_remote(frame.sparkSession):
        yield frame
        return
    try:
        yield frame.persist(level) if level else frame.cache()
    finally:
        frame.unpersist()


def task_slots(spark: SparkSession) -> int:
    """Return how many tasks can run at once, counting cores and GPUs."""
    if is_remote(spark):
        return int(spark_property(spark, "spark.default.parallelism") or REMOTE_SLOTS)
    context = spark.sparkContext._jsc.sc()
    slots = context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile())
    return max(1, int(slots))


def spark_progress(spark: SparkSession, title: str) -> AbstractContextManager[None]:
    """Show, for the length of a block, the share of the running stages' tasks that are done."""
    if is_remote(spark):
        return nullcontext()
    tracker = spark.sparkContext.statusTracker()

    def share_done() -> float:
        stages = [tracker.getStageInfo(stage_id) for stage_id in tracker.getActiveStageIds()]
        completed = sum(stage.numCompletedTasks for stage in stages if stage)
        total = sum(stage.numTasks for stage in stages if stage)
        return completed / total if total else 0.0

    return watching(title, share_done)


@contextmanager
def watching(title: str, share_done: Callable[[], float]) -> Iterator[None]:
    """Show a progress bar while the caller waits on Spark. Another thread calls `share_done` to fill it."""
    finished = threading.Event()
    with console.progress(title) as show:

        def watch() -> None:
            while not finished.wait(PROGRESS_INTERVAL_S):
                with suppress(Exception):  # A real failure surfaces in the caller.
                    show(share_done())

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
