"""Finding out, before heavy work, that the executors are there and can write where the driver reads."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.spark.gpus import is_local
from gicf_jobs.spark.session import SparkSettings, is_remote, start_spark, task_slots

PROBES_PER_SLOT = 2
"""More tasks than slots, so that every executor is likely to get one. A round number; not tuned."""
SETTLING_S = 2
"""Executors join one by one; their number counts as final after this long without a change. A round number."""
SHOWN_CAUSE_CHARS = 500


def spark_for(settings: SparkSettings, folder: Location) -> SparkSession:
    """Return the session for a job that writes to `folder`, having checked that its executors can write there."""
    spark = start_spark(settings)
    _check_shared(spark, folder)
    return spark


@cache
def _check_shared(spark: SparkSession, folder: Location) -> None:
    """Refuse a folder unless the driver sees the trial files that the executors write to it."""
    if is_local(spark) and folder.scheme == "file":
        return
    probe = folder.new_probe()
    tasks = PROBES_PER_SLOT * _wait_for_executors(spark)
    try:
        _write_trial_files(spark, probe, tasks)
        seen_from_pyarrow = len((probe / "pyarrow").entries())
        seen_from_hadoop = len((probe / "hadoop").parquet_files())
    except (Py4JJavaError, PySparkException) as error:
        raise _cannot_write_error(spark, folder, error) from None
    finally:
        with suppress(OSError):
            probe.delete()
    if seen_from_pyarrow != tasks or seen_from_hadoop != tasks:
        raise InputError(f"The driver does not see what executors write to {folder}. Use storage that all nodes share.")


def _write_trial_files(spark: SparkSession, probe: Location, tasks: int) -> None:
    """Have each task write one file through pyarrow and one through Hadoop, since each has its own credentials."""

    def write_with_pyarrow(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            task_number = batch["id"][0].as_py()
            (probe / "pyarrow" / str(task_number)).write_bytes(b"")
            yield batch

    one_row_per_task = spark.range(tasks, numPartitions=tasks)
    one_row_per_task.mapInArrow(write_with_pyarrow, "id long").write.parquet((probe / "hadoop").for_spark)


def _cannot_write_error(spark: SparkSession, folder: Location, error: Exception) -> InputError:
    causes = [line.strip() for line in str(error).splitlines() if "Error: " in line or "Exception: " in line]
    innermost_cause = causes[-1] if causes else str(error)
    message = (
        f"The executors cannot run gicf or cannot write to {folder}. They need the bundle and its requirements, "
        f"and both Hadoop and pyarrow need credentials. {innermost_cause[:SHOWN_CAUSE_CHARS]}"
    )
    if is_remote(spark):
        message += " Over Spark Connect, --output table:NAME needs no shared storage."
    return InputError(message)


def _wait_for_executors(spark: SparkSession) -> int:
    """Wait until executors have stopped joining, and return the number of task slots.

    Tasks and pretraining workers are counted from the slots, of which a new application has none.
    """
    spark.range(1, numPartitions=1).collect()  # Returns once there is an executor.
    slots = task_slots(spark)
    if is_local(spark) or is_remote(spark):
        return slots
    slots_before = 0
    while slots != slots_before:
        time.sleep(SETTLING_S)
        slots_before = slots
        slots = task_slots(spark)
    return slots
