"""Running torch, ONNX and numba code on executors: which device, how many threads, and the model's files."""

import gc
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Thread
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from gicf_core.encoders import Files, Precision, Runtime, read_config
from gicf_core.languages import load_identifier
from gicf_core.model import SentimentModel
from gicf_jobs.spark.artifacts import Artifact, send_files
from gicf_jobs.spark.gpus import cluster_has_gpus, gpu_profile, gpu_task_slots, is_local, local_gpus, task_device
from gicf_jobs.spark.session import is_remote, task_slots

if TYPE_CHECKING:
    from pyspark import Broadcast

BatchFunction = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]
Loaded = TypeVar("Loaded")

# Text in one task: about a minute of work, so that stragglers are short and retries cheap.
CNN_TASK_CHARS = 200_000_000
TRANSFORMER_TASK_CHARS = 600_000
TASKS_A_LOCAL_GPU = 2
"""One splits and writes while the other computes."""

_loaded: dict[tuple[str, Runtime], Any] = {}
"""In a worker, the models that its last tasks used: one for sentiment, and up to two for topics."""


def map_batches(
    frame: DataFrame, function: BatchFunction, schema: StructType | str, *, gpu: bool, barrier: bool = False
) -> DataFrame:
    """`mapInArrow`, asking for a GPU for each task if `gpu` is set and the cluster has any."""
    profile = gpu_profile(frame.sparkSession) if gpu else None
    extra = {"profile": profile} if profile else {}
    return frame.mapInArrow(function, schema, barrier=barrier, **extra)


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
    local_gpus: int = 0

    @property
    def wants_gpu(self) -> bool:
        """A CNN is limited by tokenising, so it uses a GPU that it is given but asks for none."""
        return self.is_transformer and self.precision != "int8"

    def get(self) -> Loaded:
        """On an executor: the loaded object, built once for each worker process."""
        device = "cpu" if self.precision == "int8" else task_device(self.local_gpus)
        key = (self.name, Runtime(self.precision, device, task_threads()))
        if key not in _loaded:
            for stale in list(_loaded)[:-2]:
                del _loaded[stale]
                gc.unfreeze()
                gc.collect()
            _loaded[key] = self.build(self.files.value, key[1])
            gc.freeze()  # Spark collects after each task, and would look through every imported object again.
        loaded: Loaded = _loaded[key]
        return loaded

    def slots(self, spark: SparkSession) -> int:
        if self.local_gpus:
            return TASKS_A_LOCAL_GPU * self.local_gpus
        return gpu_task_slots(spark) if self.wants_gpu else task_slots(spark)

    def tasks_for(self, spark: SparkSession, text_chars: int, at_least: int = 1) -> int:
        """A whole number of waves of equal tasks."""
        if self.local_gpus:  # Spark would run a task on every core, each with its own copy of the model on a GPU.
            return max(at_least, self.slots(spark))
        slots = self.slots(spark)
        task_chars = TRANSFORMER_TASK_CHARS if self.is_transformer else CNN_TASK_CHARS
        if self.wants_gpu and cluster_has_gpus(spark):
            task_chars = CNN_TASK_CHARS // 10
        return slots * math.ceil(max(at_least, text_chars / task_chars) / slots)


@contextmanager
def loading_meanwhile(spark: SparkSession, model: SentimentModel) -> Iterator[None]:
    """A new JVM spends seconds of one core on its first plans. Local workers use the others to load a CNN."""

    def preload(shipped: Shipped[SentimentModel]) -> None:
        def load(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            shipped.get().score_reviews(["Good."])
            return iter(batches)

        spark.range(workers := min(2, task_slots(spark)), numPartitions=workers).mapInArrow(load, "id long").collect()

    with ThreadPoolExecutor(1) as background:
        if is_local(spark) and read_config(model.files)["kind"] == "cnn":
            background.submit(preload, ship_model(spark, model))  # A failure comes again in the real tasks.
        yield
    if model.languages() is not None:  # For the check that follows the scoring.
        Thread(target=load_identifier).start()


@lru_cache(maxsize=1)  # The workers' loading and the scoring share one copy.
def ship_model(spark: SparkSession, model: SentimentModel) -> Shipped[SentimentModel]:
    def build(files: Files, runtime: Runtime) -> SentimentModel:
        return SentimentModel(files, runtime.precision, runtime.device, runtime.threads)

    return ship(spark, model.model_id, model.files, model.precision, build)


def ship(
    spark: SparkSession, name: str, files: Files, precision: Precision, build: Callable[[Files, Runtime], Loaded]
) -> Shipped[Loaded]:
    is_transformer = read_config(files)["kind"] == "transformer"
    sent = send_files(spark, name, files) if is_remote(spark) else spark.sparkContext.broadcast(files)
    shipped = Shipped(name, sent, precision, is_transformer, build)
    return replace(shipped, local_gpus=local_gpus(spark)) if shipped.wants_gpu else shipped
