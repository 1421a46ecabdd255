"""Running torch, ONNX and numba code on executors: which device, how many threads, and the model's files."""

import gc
import json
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

from gicf_core.encoders import WEIGHTS_FILE, Files, Precision, Runtime, read_config
from gicf_core.languages import load_identifier
from gicf_core.manifest import MANIFEST_FILE
from gicf_core.model import SentimentModel
from gicf_jobs.spark.artifacts import Artifact, send_files
from gicf_jobs.spark.gpus import cluster_has_gpus, gpu_profile, gpu_task_slots, is_local, local_gpus, task_device
from gicf_jobs.spark.session import is_remote, task_slots

if TYPE_CHECKING:
    from pyspark import Broadcast

BatchFunction = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]
Loaded = TypeVar("Loaded")

# The text in one task is about a minute of work, so that stragglers are short and retries cheap.
CNN_TASK_CHARS = 200_000_000
TRANSFORMER_TASK_CHARS = 600_000
GPU_TRANSFORMER_TASK_CHARS = 20_000_000
"""A judgement; not measured on a GPU."""
TASKS_PER_LOCAL_GPU = 2
"""One splits and writes while the other computes."""
MODELS_KEPT_PER_WORKER = 3
"""A task uses at most one for sentiment and two for topics."""
PRELOADING_WORKERS = 2
"""Enough for the first tasks of a short job. A judgement."""

_loaded: dict[tuple[str, Runtime], Any] = {}
"""In a Python worker, the models that it has built, oldest first."""


def map_batches(
    frame: DataFrame, function: BatchFunction, schema: StructType | str, *, gpu: bool, barrier: bool = False
) -> DataFrame:
    """Call `mapInArrow`, asking for a GPU for each task if `gpu` is set and the cluster has any.

    The tasks of a `barrier` stage are the ranks of one DDP group, so each gets a whole card.
    """
    profile = gpu_profile(frame.sparkSession, exclusive=barrier) if gpu else None
    if profile is None:
        return frame.mapInArrow(function, schema, barrier=barrier)  # Spark 3.5 has no `profile` argument.
    return frame.mapInArrow(function, schema, barrier=barrier, profile=profile)


def task_threads() -> int:
    """Return how many cores Spark gave the running task."""
    task = TaskContext.get()
    return task.cpus() if task else 1


@dataclass(frozen=True)
class Shipped(Generic[Loaded]):
    """A model whose files were sent to the executors, which may share no disk with the driver. Get one from `ship`."""

    name: str
    """Unique to the files' content."""
    files: "Broadcast[Files] | Artifact"
    precision: Precision
    is_transformer: bool
    build: Callable[[Files, Runtime], Loaded]
    local_gpus: int = 0
    """In local mode, how many of this machine's GPUs the tasks share."""

    @property
    def wants_gpu(self) -> bool:
        """Whether its tasks ask for a GPU. A CNN, which is limited by tokenising, only uses one that it is given."""
        return self.is_transformer and self.precision != "int8"

    def get(self) -> Loaded:
        """Return the model, on an executor. It is built once for each worker process, on the task's device."""
        device = "cpu" if self.precision == "int8" else task_device(self.local_gpus, optional=not self.wants_gpu)
        runtime = Runtime(self.precision, device, task_threads())
        key = (self.name, runtime)
        if key not in _loaded:
            _make_room_for_a_model()
            _loaded[key] = self.build(self.files.value, runtime)
            gc.freeze()  # Spark collects after each task, and would look through every imported object again.
        loaded: Loaded = _loaded[key]
        return loaded

    def slots(self, spark: SparkSession) -> int:
        """Return how many tasks that use this model should run at once."""
        if self.local_gpus:
            return TASKS_PER_LOCAL_GPU * self.local_gpus
        return gpu_task_slots(spark) if self.wants_gpu else task_slots(spark)

    def tasks_for(self, spark: SparkSession, text_chars: int, at_least: int = 1) -> int:
        """Return how many tasks should share that much text: a multiple of the slots, so that none idles at the end."""
        slots = self.slots(spark)
        if self.local_gpus:  # Given more, Spark would run one on every core, each with its own copy on a GPU.
            return max(at_least, slots)
        if self.wants_gpu and cluster_has_gpus(spark):
            task_chars = GPU_TRANSFORMER_TASK_CHARS
        elif self.is_transformer:
            task_chars = TRANSFORMER_TASK_CHARS
        else:
            task_chars = CNN_TASK_CHARS
        tasks_needed = max(at_least, text_chars / task_chars)
        return slots * math.ceil(tasks_needed / slots)


def _make_room_for_a_model() -> None:
    """Drop this worker's oldest model if it already has as many as it may keep."""
    if len(_loaded) >= MODELS_KEPT_PER_WORKER:
        oldest = next(iter(_loaded))
        del _loaded[oldest]
        gc.unfreeze()
        gc.collect()


@contextmanager
def loading_meanwhile(spark: SparkSession, model: SentimentModel) -> Iterator[None]:
    """Load a CNN in the local workers while the block runs, and then start loading the language identifier.

    A new JVM spends seconds of one core on its first plans, and the other cores would idle.
    """
    with ThreadPoolExecutor(1) as background:
        if is_local(spark) and read_config(model.files)["kind"] == "cnn":
            # A failure is ignored, since it comes again in the real tasks.
            background.submit(_preload, spark, ship_model(spark, model))
        yield
    if model.languages() is not None:  # The driver checks the reviews' languages after the scoring.
        Thread(target=load_identifier).start()


def _preload(spark: SparkSession, shipped: Shipped[SentimentModel]) -> None:
    """Run a few empty tasks that build the model and score one review, which also loads its compiled code."""

    def load(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        shipped.get().score_reviews(["Good."])
        return iter(batches)

    workers = min(PRELOADING_WORKERS, task_slots(spark))
    spark.range(workers, numPartitions=workers).mapInArrow(load, "id long").collect()


@lru_cache(maxsize=1)  # The preloading and the scoring share one copy.
def ship_model(spark: SparkSession, model: SentimentModel) -> Shipped[SentimentModel]:
    """Send a sentiment model to the executors."""
    model_id = model.model_id  # `build` is sent to the executors, and must not hold the model.

    def build(files: Files, runtime: Runtime) -> SentimentModel:
        built = SentimentModel(files, runtime.precision, runtime.device, runtime.threads)
        built.model_id = model_id  # That of the whole model, though only some of its files may have been sent.
        return built

    return ship(spark, model_id, model.files, model.precision, build)


def files_to_ship(files: Files, precision: Precision) -> Files:
    """Return the files that an executor needs. In int8 those are without the float weights, which are over half."""
    if precision != "int8":
        return files
    needed = {name: content for name, content in files.items() if name != WEIGHTS_FILE}
    if MANIFEST_FILE in needed:
        manifest = json.loads(needed[MANIFEST_FILE])
        manifest["files"].pop(WEIGHTS_FILE, None)
        needed[MANIFEST_FILE] = json.dumps(manifest).encode()
    return needed


def ship(
    spark: SparkSession, name: str, files: Files, precision: Precision, build: Callable[[Files, Runtime], Loaded]
) -> Shipped[Loaded]:
    """Send the files of anything that holds an encoder to the executors, where `build` will make it from them."""
    is_transformer = read_config(files)["kind"] == "transformer"
    needed = files_to_ship(files, precision)
    # A Spark Connect session keeps files by name, and those of an encoder differ with the precision.
    sent = (
        send_files(spark, f"{name} {precision}", needed) if is_remote(spark) else spark.sparkContext.broadcast(needed)
    )
    shipped = Shipped(name, sent, precision, is_transformer, build)
    return replace(shipped, local_gpus=local_gpus(spark)) if shipped.wants_gpu else shipped
