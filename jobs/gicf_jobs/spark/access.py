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
SETTLING_S = 2
"""Executors join one by one; their number counts as final after this long without a change."""


def spark_for(settings: SparkSettings, folder: Location) -> SparkSession:
    """The session, for a job that writes to `folder`."""
    _check_shared(spark := start_spark(settings), folder)
    return spark


@cache
def _check_shared(spark: SparkSession, folder: Location) -> None:
    """Spark writes through Hadoop and gicf's tasks through pyarrow, and each has its own credentials."""
    if is_local(spark) and folder.scheme == "file":
        return
    probe = folder.new_probe()

    def leave_marks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            (probe / f"mark-{batch[0][0]}").write_bytes(b"")
            yield batch

    tasks = PROBES_PER_SLOT * _wait_for_executors(spark)
    try:
        marking = spark.range(tasks, numPartitions=tasks).mapInArrow(leave_marks, "id long")
        marking.write.parquet((probe / "hadoop").for_spark)
        seen = (
            sum(entry.name.startswith("mark-") for entry, _ in probe.entries()),
            len((probe / "hadoop").parquet_files()),
        )
    except (Py4JJavaError, PySparkException) as error:
        causes = [line.strip() for line in str(error).splitlines() if "Error: " in line or "Exception: " in line]
        hint = " Over Spark Connect, --output table:NAME needs no shared storage." * is_remote(spark)
        raise InputError(
            f"The executors cannot run gicf or cannot write to {folder}. They need the bundle and its requirements, "
            f"and both Hadoop and pyarrow need credentials. {(causes or [str(error)])[-1][:500]}{hint}"
        ) from None
    finally:
        with suppress(OSError):
            probe.delete()
    if seen != (tasks, tasks):
        raise InputError(f"The driver does not see what executors write to {folder}. Use storage that all nodes share.")


def _wait_for_executors(spark: SparkSession) -> int:
    """Tasks and pretraining workers are counted from the slots, of which a new application has none."""
    spark.range(1, numPartitions=1).collect()
    slots = 0
    while slots != (slots := task_slots(spark)) and not (is_local(spark) or is_remote(spark)):
        time.sleep(SETTLING_S)
    return slots
