"""The Spark session: the cluster's own under spark-submit, a quiet local one otherwise."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from pydantic import Field

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import console
from gicf_jobs.base.filesystems import s3_variables, spark_s3_options
from gicf_jobs.base.section import Section

if TYPE_CHECKING:
    from pyspark import StorageLevel
    from pyspark.sql import DataFrame, SparkSession

REMOTE_SLOTS = 8
"""Spark Connect does not tell a cluster's size. `spark.default.parallelism` replaces this guess."""
# Needed for right results, so set on any session that a command uses.
_REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}
# Used unless the cluster or the user says otherwise.
_PREFERRED = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": "1000",
    "spark.sql.parquet.columnarReaderBatchSize": "1000",
    "spark.sql.files.maxPartitionBytes": "24m",  # Small tasks end together, and bound a writer's buffers.
}
_ONE_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC -XX:+IgnoreUnrecognizedVMOptions"
    # Loading Spark's classes is much of a short job: unchecked, with room for them and for their names.
    " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    " -XX:MetaspaceSize=256m -XX:+UnlockExperimentalVMOptions -XX:SymbolTableSize=1048576"
)
# Below each size of input, these kinds of compiling cost a job more than they save.
_SMALL_BYTES, _TINY_BYTES = 256 << 20, 4 << 20
_SMALL = {"spark.driver.extraJavaOptions": f"{_JAVA_OPTIONS} -XX:TieredStopAtLevel=1"}
_TINY = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
}
_WITHOUT_CRC_FILES = {
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    # These connectors cannot buffer on that filesystem.
    "spark.hadoop.fs.s3a.fast.upload.buffer": "array",
    "spark.hadoop.fs.azure.data.blocks.buffer": "array",
}


class SparkSettings(Section):
    master: str | None = None
    """Spark master URL, or `sc://host:port` for Spark Connect. Default: every local core, or spark-submit's own."""
    driver_memory: str = Field("2g", pattern=r"(?i)^\d+[kmgt]b?$")
    """Heap of a driver that gicf starts itself."""
    conf: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """Further Spark properties, as in `--set spark.conf.spark.jars=driver.jar`."""

    def with_encrypted_scratch(self) -> SparkSettings:
        """The key ends with the process, so the shuffle files of a killed run hold no text for `forget` to miss."""
        return self.model_copy(update={"conf": {"spark.io.encryption.enabled": "true", **self.conf}})


def starts_own_jvm(settings: SparkSettings) -> bool:
    is_elsewhere = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"} & os.environ.keys()
    return not is_elsewhere and (settings.master or "local").startswith("local")


def for_input(settings: SparkSettings, size: int | None, at_worst: int = 0) -> SparkSettings:
    """For a job that reads `size` bytes of this machine's disk and then ends."""
    if size is None or not starts_own_jvm(settings):
        return settings
    quick = (_SMALL if size <= _SMALL_BYTES else {}) | (_TINY if max(size, at_worst) <= _TINY_BYTES else {})
    return settings.model_copy(update={"conf": {**quick, **settings.conf}})


def start_spark(settings: SparkSettings) -> SparkSession:
    """Start the session, or join the one that is running. It ends with the process."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from pyspark.sql import SparkSession

    spark = SparkSession.getActiveSession()
    if spark is None and (remote := _remote_url(settings)):
        spark = _connect(remote)
    elif spark is None:
        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        options = {"spark.app.name": "gicf"} if submitted else _own_driver_options(settings)
        if settings.master:
            options["spark.master"] = settings.master
        with nullcontext() if submitted else _quiet_children():
            spark = SparkSession.builder.config(map={**spark_s3_options(), **options, **settings.conf}).getOrCreate()
    if is_remote(spark):
        _prepare_remote(spark, settings)
        return spark
    spark.sparkContext.environment.update(s3_variables())
    given = spark.sparkContext.getConf()
    preferred = {key: value for key, value in _PREFERRED.items() if not given.contains(key)}
    for key, value in {**preferred, **_REQUIRED}.items():
        spark.conf.set(key, value)
    return spark


def is_remote(spark: SparkSession) -> bool:
    """Whether it is a Spark Connect session, which has no context, broadcast, accumulator or cache."""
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


def _remote_url(settings: SparkSettings) -> str | None:
    url = settings.master or os.environ.get("SPARK_REMOTE")
    return url if url and url.startswith("sc://") else None


def _connect(url: str) -> SparkSession:
    from pyspark.sql import SparkSession

    try:
        spark = SparkSession.builder.remote(url).getOrCreate()
    except ImportError as error:
        raise InputError(f"Spark Connect needs gicf's `connect` extra. {error}") from None
    return spark


def _prepare_remote(spark: SparkSession, settings: SparkSettings) -> None:
    from gicf_jobs.spark.artifacts import send_code

    send_code(spark)
    for key, value in {**_PREFERRED, **settings.conf, **_REQUIRED}.items():
        try_to_set_property(spark, key, str(value))


@contextmanager
def held(frame: DataFrame, level: StorageLevel | None = None) -> Iterator[DataFrame]:
    """A frame that is used several times: cached, except over Spark Connect."""
    if is_remote(frame.sparkSession):
        yield frame
        return
    try:
        yield frame.persist(level) if level else frame.cache()
    finally:
        frame.unpersist()


def _own_driver_options(settings: SparkSettings) -> dict[str, str]:
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later. On Debian: sudo apt-get install default-jre-headless")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    options = {
        "spark.app.name": "gicf",
        "spark.driver.memory": settings.driver_memory,
        "spark.driver.extraJavaOptions": _JAVA_OPTIONS,
        "spark.ui.showConsoleProgress": "false",
    }
    if (settings.master or "local").startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        options |= {**_ONE_MACHINE, "spark.master": "local[*]", "spark.sql.shuffle.partitions": str(4 * cores)}
        if not any(key.startswith("spark.sql.catalog.") for key in settings.conf):  # Iceberg needs Hadoop's own.
            options |= _WITHOUT_CRC_FILES
    return options


@contextmanager
def _quiet_children() -> Iterator[None]:
    """The JVM and its Python workers keep the streams that they start with, so start them on a scratch file.

    Their failures still reach us as exceptions. GICF_DEBUG sends both streams to standard error instead.
    """
    with tempfile.TemporaryFile() as log:
        sink = 2 if os.environ.get("GICF_DEBUG") else log.fileno()
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        try:
            for stream in saved:
                os.dup2(sink, stream)
            yield
        except Exception as error:
            log.seek(0)
            said = [line for line in log.read().decode(errors="replace").splitlines() if not line[:1].isspace()]
            cause = "\n".join([*said[-3:], *str(error).splitlines()[:2]])
            raise GicfError(f"Spark did not start. It needs Java 17 or later and a valid master.\n{cause}") from error
        finally:
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)


def task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once, counting cores and GPUs."""
    if is_remote(spark):
        return int(spark_property(spark, "spark.default.parallelism") or REMOTE_SLOTS)
    context = spark.sparkContext._jsc.sc()
    slots = context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile())
    return max(1, int(slots))


def spark_progress(spark: SparkSession, title: str) -> AbstractContextManager[None]:
    """Show the share of the running stages' tasks that are done."""
    if is_remote(spark):
        return nullcontext()
    tracker = spark.sparkContext.statusTracker()

    def share_done() -> float:
        stages = [info for each in tracker.getActiveStageIds() if (info := tracker.getStageInfo(each))]
        return sum(stage.numCompletedTasks for stage in stages) / (sum(stage.numTasks for stage in stages) or 1)

    return watching(title, share_done)


@contextmanager
def watching(title: str, share_done: Callable[[], float]) -> Iterator[None]:
    """Poll for progress while the caller waits on Spark."""
    finished = threading.Event()
    with console.progress(title) as show:

        def watch() -> None:
            while not finished.wait(1):
                with suppress(Exception):  # A real failure surfaces in the caller.
                    show(share_done())

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
