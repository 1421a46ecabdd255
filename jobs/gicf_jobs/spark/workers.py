"""Running torch, ONNX and numba code on executors: which device, how many threads, and the model's files."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from gicf_core.encoders import Files, Precision, Runtime, read_config
from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_jobs.spark.artifacts import Artifact, send_files
from gicf_jobs.spark.session import is_remote, task_slots

if TYPE_CHECKING:
    from pyspark import Broadcast

BatchFunction = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]
Loaded = TypeVar("Loaded")

# Text in one task: about a minute of work, so that stragglers are short and retries cheap.
CNN_TASK_CHARS = 200_000_000
TRANSFORMER_TASK_CHARS = 600_000
_GPU_KEYS = ("amount", "discoveryScript", "vendor")

_loaded: dict[tuple[str, Runtime], Any] = {}
"""In a worker, the models that its last tasks used: one for sentiment, and up to two for topics."""


def is_local(spark: SparkSession) -> bool:
    return not is_remote(spark) and str(spark.sparkContext.master).partition("[")[0] == "local"


def cluster_has_gpus(spark: SparkSession) -> bool:
    return (
        not is_remote(spark) and float(spark.sparkContext.getConf().get("spark.executor.resource.gpu.amount") or 0) > 0
    )


def map_batches(
    frame: DataFrame, function: BatchFunction, schema: StructType | str, *, gpu: bool, barrier: bool = False
) -> DataFrame:
    """`mapInArrow`, asking for a GPU for each task if `gpu` is set and the cluster has any."""
    profile = _gpu_profile(frame.sparkSession) if gpu else None
    extra = {"profile": profile} if profile else {}
    return frame.mapInArrow(function, schema, barrier=barrier, **extra)


def _gpu_profile(spark: SparkSession) -> Any:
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
    profile = _gpu_profile(spark)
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


def task_device() -> str:
    """Spark names the GPU but does not hide the others, so the address is the device's index."""
    address = assigned_gpu()
    if address is None:
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return f"cuda:{address}"
    print(f"Warning: Spark assigned GPU {address}, but torch sees none. Using the CPU.", file=sys.stderr)
    return "cpu"


def task_threads() -> int:
    task = TaskContext.get()
    return task.cpus() if task else 1


@dataclass(frozen=True)
class Shipped(Generic[Loaded]):
    """Files sent to the executors since they may share no disk with the driver."""

    name: str
    files: "Broadcast[Files] | Artifact"
    precision: Precision
    is_transformer: bool
    build: Callable[[Files, Runtime], Loaded]

    @property
    def wants_gpu(self) -> bool:
        """A CNN is limited by tokenising, so it uses a GPU that it is given but asks for none."""
        return self.is_transformer and self.precision != "int8"

    def get(self) -> Loaded:
        """On an executor: the loaded object, built once for each worker process."""
        device = "cpu" if self.precision == "int8" else task_device()
        key = (self.name, Runtime(self.precision, device, task_threads()))
        if key not in _loaded:
            for stale in list(_loaded)[:-2]:
                del _loaded[stale]
            _loaded[key] = self.build(self.files.value, key[1])
        loaded: Loaded = _loaded[key]
        return loaded

    def slots(self, spark: SparkSession) -> int:
        return gpu_task_slots(spark) if self.wants_gpu else task_slots(spark)

    def tasks_for(self, spark: SparkSession, text_chars: int, at_least: int = 1) -> int:
        """A whole number of waves of equal tasks."""
        slots = self.slots(spark)
        task_chars = TRANSFORMER_TASK_CHARS if self.is_transformer else CNN_TASK_CHARS
        if self.wants_gpu and cluster_has_gpus(spark):
            task_chars = CNN_TASK_CHARS // 10
        return slots * math.ceil(max(at_least, text_chars / task_chars) / slots)


def ship_model(spark: SparkSession, model: SentimentModel) -> Shipped[SentimentModel]:
    def build(files: Files, runtime: Runtime) -> SentimentModel:
        return SentimentModel(files, runtime.precision, runtime.device, runtime.threads)

    return ship(spark, model.model_id, model.files, model.precision, build)


def ship(
    spark: SparkSession, name: str, files: Files, precision: Precision, build: Callable[[Files, Runtime], Loaded]
) -> Shipped[Loaded]:
    is_transformer = read_config(files)["kind"] == "transformer"
    sent = send_files(spark, name, files) if is_remote(spark) else spark.sparkContext.broadcast(files)
    return Shipped(name, sent, precision, is_transformer, build)
