"""A spark-submit application that starts Spark as gicf does, and prints what its executors have."""

import json
import os

import pyarrow as pa

from gicf_jobs.spark.gpus import gpu_task_slots
from gicf_jobs.spark.session import SparkSettings, start_spark
from gicf_jobs.spark.workers import map_batches

spark = start_spark(SparkSettings())


def on_executors(function, tasks=1, **options):
    def run(batches):
        for _ in batches:
            try:
                answer = function()
            except Exception as error:
                answer = f"{type(error).__name__}: {error}"
            yield pa.record_batch({"answer": [answer]})

    rows = map_batches(spark.range(tasks, numPartitions=tasks), run, "answer string", **options).collect()
    return [row.answer for row in rows]


def imported():
    import gicf_jobs

    return gicf_jobs.__name__


def assigned():
    from pyspark import TaskContext

    return TaskContext.get().resources()["gpu"].addresses[0]


def device():
    from gicf_jobs.spark.gpus import task_device

    return task_device()


found = {
    "imported": on_executors(imported, gpu=False),
    "secret": on_executors(lambda: os.environ.get("AWS_SECRET_ACCESS_KEY"), gpu=False),
    "hadoop_secret": spark.sparkContext._jsc.hadoopConfiguration().get("fs.s3a.secret.key"),
    "properties": dict(spark.sparkContext.getConf().getAll()),
    "ranks": on_executors(assigned, gpu_task_slots(spark, exclusive=True), gpu=True, barrier=True),
    "device": on_executors(device, gpu=True),
}
print("found:", json.dumps(found), flush=True)
