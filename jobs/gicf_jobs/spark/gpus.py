"""Which GPUs a job has, how a stage asks for them, and which one a task takes."""

import shutil
import sys
from functools import cache
from typing import Any

from pyspark import TaskContext
from pyspark.sql import SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.spark.session import is_remote, task_slots

_GPU_KEYS = ("amount", "discoveryScript", "vendor")


def is_local(spark: SparkSession) -> bool:
    return not is_remote(spark) and str(spark.sparkContext.master).partition("[")[0] == "local"


def cluster_has_gpus(spark: SparkSession) -> bool:
    return (
        not is_remote(spark) and float(spark.sparkContext.getConf().get("spark.executor.resource.gpu.amount") or 0) > 0
    )


def local_gpus(spark: SparkSession) -> int:
    """Spark's local mode assigns no GPU, so tasks take this machine's in turn."""
    return _working_gpus() if is_local(spark) and shutil.which("nvidia-smi") else 0


@cache
def _working_gpus() -> int:
    import torch

    try:
        for index in range(count := torch.cuda.device_count()):
            torch.ones(1, device=f"cuda:{index}").sum().item()
    except RuntimeError as error:  # A driver or a card that is too old for this torch.
        console.warn(f"This machine's GPUs are left unused: {str(error).splitlines()[0]}")
        return 0
    return int(count)


def gpu_profile(spark: SparkSession) -> Any:
    """None where the cluster's own task settings decide."""
    if not cluster_has_gpus(spark) or is_local(spark):
        return None
    conf = spark.sparkContext.getConf()
    if float(conf.get("spark.task.resource.gpu.amount") or 0) > 0:
        return None
    if spark.version.startswith("3."):
        raise InputError("Spark 3.5 cannot ask for GPUs stage by stage. Set spark.task.resource.gpu.amount=1.")
    from pyspark.resource import ExecutorResourceRequests, ResourceProfileBuilder, TaskResourceRequests

    builder = ResourceProfileBuilder()
    builder.require(TaskResourceRequests().cpus(int(conf.get("spark.task.cpus") or 1)).resource("gpu", 1))
    if (conf.get("spark.dynamicAllocation.enabled") or "").lower() == "true":
        # The profile then gets executors of its own, which inherit none of the default one's GPUs.
        amount, script, vendor = (conf.get(f"spark.executor.resource.gpu.{key}") for key in _GPU_KEYS)
        builder.require(ExecutorResourceRequests().resource("gpu", int(amount or 1), script or "", vendor or ""))
    return builder.build


def gpu_task_slots(spark: SparkSession, exclusive: bool = False) -> int:
    """How many tasks that ask for a GPU can run at once; if `exclusive`, no more than there are GPUs."""
    profile = gpu_profile(spark)
    if profile is None:
        share = float(spark.conf.get("spark.task.resource.gpu.amount", None) or 1) if cluster_has_gpus(spark) else 1
        return max(1, int(task_slots(spark) * min(1, share))) if exclusive else task_slots(spark)
    context = spark.sparkContext._jsc.sc()
    context.resourceProfileManager().addResourceProfile(profile._java_resource_profile)
    return max(1, int(context.maxNumConcurrentTasks(profile._java_resource_profile)))


def assigned_gpu() -> str | None:
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return gpus.addresses[0] if gpus and gpus.addresses else None


def task_device(local: int = 0) -> str:
    """Spark names the GPU but does not hide the others, so the address is the device's index."""
    address, task = assigned_gpu(), TaskContext.get()
    if local and task:
        address = str(task.partitionId() % local)
    if address is None:
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return f"cuda:{address}"
    print(f"Warning: Spark assigned GPU {address}, but torch sees none. Using the CPU.", file=sys.stderr)
    return "cpu"
