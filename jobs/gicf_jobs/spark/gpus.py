"""Which GPUs a job has, how a stage asks for them, and which one a task takes."""

import os
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec
from typing import Any

from pyspark import TaskContext
from pyspark.sql import SparkSession

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import console
from gicf_jobs.spark.session import is_remote, task_slots

_EXECUTOR_GPU = "spark.executor.resource.gpu"


def is_local(spark: SparkSession) -> bool:
    """Return whether Spark runs in local mode, where the driver's JVM is the only executor."""
    return not is_remote(spark) and str(spark.sparkContext.master).partition("[")[0] == "local"


def cluster_has_gpus(spark: SparkSession) -> bool:
    """Return whether the executors are declared to have GPUs. Over Spark Connect gicf asks for none."""
    return not is_remote(spark) and float(_startup_property(spark, f"{_EXECUTOR_GPU}.amount") or 0) > 0


def _startup_property(spark: SparkSession, key: str) -> str:
    """Return a property that a classic session was started with, or an empty string."""
    return spark.sparkContext.getConf().get(key) or ""


def _gpus_per_task(spark: SparkSession) -> float:
    """Return how many GPUs the cluster gives every task: 0, a whole number, or a fraction such as 0.25."""
    return float(_startup_property(spark, "spark.task.resource.gpu.amount") or 0) if cluster_has_gpus(spark) else 0


def local_gpus(spark: SparkSession) -> int:
    """Return how many of this machine's GPUs the tasks can use in local mode, where Spark assigns them none."""
    if not is_local(spark) or not shutil.which("nvidia-smi") or _gpus_are_hidden():
        return 0
    return _working_gpus()


def _gpus_are_hidden() -> bool:
    """Return whether the user has asked for the CPU, in CUDA's usual way."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


@cache
def _working_gpus() -> int:
    """Return the number of this machine's GPUs if torch can use them all. If not, say why and return 0."""
    if not subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).stdout.startswith(b"GPU "):
        return 0
    try:
        import torch

        count = torch.cuda.device_count()
        for index in range(max(count, 1)):  # If torch counts none, trying the first gives its reason.
            _check_device(f"cuda:{index}")
    except (ImportError, GicfError) as error:
        console.warn(f"This machine's GPUs are left unused: {error}")
        return 0
    return int(count)


def _check_device(device: str) -> None:
    """Raise GicfError unless torch can compute on the device. A driver or a card may be too old for its build."""
    import torch

    try:
        torch.ones(1, device=device).sum().item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA raises the second.
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
        reason = str(error).partition("\n")[0]
        raise GicfError(f"torch {torch.__version__}, built for {build}, cannot use {device} ({reason}).") from None


def gpu_profile(spark: SparkSession, exclusive: bool = False) -> Any:
    """Return a resource profile that gives each task of a stage one GPU, or None if the stage should have no profile.

    The cluster's own amount of GPU for each task is followed, where it has one. The exception is a fraction when the
    tasks must be `exclusive`, each on a card of its own, as DDP's ranks must.
    """
    if not cluster_has_gpus(spark) or is_local(spark):
        return None
    gpus_per_task = _gpus_per_task(spark)
    if spark.version.startswith("3."):
        if not gpus_per_task:
            raise InputError("Spark 3.5 cannot ask for GPUs stage by stage. Set spark.task.resource.gpu.amount=1.")
        return None
    if gpus_per_task >= 1 or (gpus_per_task > 0 and not exclusive):
        return None
    return _one_gpu_profile(spark)


def _one_gpu_profile(spark: SparkSession) -> Any:
    from pyspark.resource import ExecutorResourceRequests, ResourceProfileBuilder, TaskResourceRequests

    builder = ResourceProfileBuilder()
    cpus = int(_startup_property(spark, "spark.task.cpus") or 1)
    builder.require(TaskResourceRequests().cpus(cpus).resource("gpu", 1))
    if _startup_property(spark, "spark.dynamicAllocation.enabled").lower() == "true":
        # The profile then gets executors of its own, which inherit none of the default one's GPUs.
        amount = int(_startup_property(spark, f"{_EXECUTOR_GPU}.amount"))
        script = _startup_property(spark, f"{_EXECUTOR_GPU}.discoveryScript")
        vendor = _startup_property(spark, f"{_EXECUTOR_GPU}.vendor")
        builder.require(ExecutorResourceRequests().resource("gpu", amount, script, vendor))
    return builder.build


def gpu_task_slots(spark: SparkSession, exclusive: bool = False) -> int:
    """Return how many tasks that ask for a GPU can run at once. If `exclusive`, no two of them share a card."""
    profile = gpu_profile(spark, exclusive)
    if profile is not None:
        context = spark.sparkContext._jsc.sc()
        context.resourceProfileManager().addResourceProfile(profile._java_resource_profile)
        return max(1, int(context.maxNumConcurrentTasks(profile._java_resource_profile)))
    if exclusive and 0 < _gpus_per_task(spark) < 1:
        return 1  # Without a profile, Spark may put any two tasks on one card.
    return task_slots(spark)


def assigned_gpu() -> str | None:
    """Return the address of the GPU that Spark gave the running task, if any."""
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return gpus.addresses[0] if gpus and gpus.addresses else None


def task_device(local_gpu_count: int = 0, optional: bool = False) -> str:
    """Return the torch device for the running task, such as "cuda:1" or "cpu". Fails if torch cannot use its GPU.

    In local mode the tasks take the machine's `local_gpu_count` cards in turn. Elsewhere Spark names the card but does
    not hide the others, so its address is the device's index. Work for which a GPU is `optional` needs no torch.
    """
    task = TaskContext.get()
    address = str(task.partitionId() % local_gpu_count) if local_gpu_count and task else assigned_gpu()
    if address is None or _gpus_are_hidden() or (optional and not find_spec("torch")):
        return "cpu"
    device = f"cuda:{address}"
    try:
        _check_device(device)
    except GicfError as error:
        raise GicfError(
            f"Spark assigned GPU {address}, but {error} Install a build of torch that suits the nodes' NVIDIA driver, "
            "or give the job no GPUs."
        ) from None
    return device
