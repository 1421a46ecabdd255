"""Pretraining across Spark tasks: one barrier stage, one torch DDP rank in each task."""

import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import psutil
import pyarrow as pa
import torch
from py4j.protocol import Py4JJavaError
from pyspark import BarrierTaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from torch import distributed

from gicf_core.errors import GicfError
from gicf_core.networks.base import Lesson, Network
from gicf_core.networks.pretraining import Plan, Pretrainer
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline.pools import Share
from gicf_jobs.spark.gpus import assigned_gpu, task_device
from gicf_jobs.spark.session import watching
from gicf_jobs.spark.workers import map_batches, task_threads

ATTEMPTS = 3
"""Spark does not retry a final barrier stage, so the driver does, from the last checkpoint."""
PEER_TIMEOUT = timedelta(minutes=10)


@dataclass(frozen=True)
class Course:
    plan: Plan
    workers: int
    lessons: Callable[[Share], Iterator[Lesson]]
    folder: Location
    """Holds the checkpoint while the job runs."""
    checkpoint_steps: int


def train_together(spark: SparkSession, network: Network, course: Course) -> tuple[list[float], list[str]]:
    """Train `network` in place. Returns the losses, and a description of each worker's device."""
    shipped = spark.sparkContext.broadcast(network)
    checkpoint, progress = course.folder / "checkpoint.pt", course.folder / "step"

    def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        list(batches)
        device = task_device()
        torch.set_num_threads(task_threads())
        trainer = Pretrainer(shipped.value, course.plan, device)
        with _process_group(device) as rank:
            if checkpoint.exists():
                trainer.restore(checkpoint.read_bytes())

            def record() -> None:
                if rank == 0 and (trainer.step % course.checkpoint_steps == 0 or trainer.step == course.plan.steps):
                    checkpoint.write_bytes(trainer.checkpoint())
                if rank == 0 and trainer.step % max(1, course.plan.steps // 50) == 0:
                    progress.write_json(trainer.step)

            trainer.run(course.lessons(Share(rank, course.workers, course.plan.seed)), record)
        described = device if assigned_gpu() is None else f"{device} (Spark GPU {assigned_gpu()})"
        yield pa.record_batch({"digest": [trainer.weights_digest()], "device": [described]})

    trainer = Pretrainer(network, course.plan)
    for attempt in range(1, ATTEMPTS + 1):
        if checkpoint.exists():
            trainer.restore(checkpoint.read_bytes())
            console.say(f"Resuming from step {trainer.step}.")
        ranks = spark.range(course.workers, numPartitions=course.workers)
        stage = map_batches(ranks, work, "digest string, device string", gpu=True, barrier=True)
        try:
            with watching("pretrain", lambda: progress.read_json() / course.plan.steps if progress.exists() else 0):
                results = stage.collect()
            break
        except (Py4JJavaError, PySparkException):
            if attempt == ATTEMPTS:
                raise
            console.warn("A pretraining worker failed. Trying again.")
    shipped.destroy()
    trainer.restore(checkpoint.read_bytes())
    if {row["digest"] for row in results} != {trainer.weights_digest()}:
        raise GicfError("The pretraining workers ended with different weights. Do they run the same versions?")
    return trainer.losses, [row["device"] for row in results]


@contextmanager
def _process_group(device: str) -> Iterator[int]:
    task = BarrierTaskContext.get()
    hosts = [info.address.rpartition(":")[0].strip("[]") for info in task.getTaskInfos()]
    rank, leader = task.partitionId(), hosts[0]
    if all(host == "localhost" or host.startswith("127.") for host in hosts):
        leader = "127.0.0.1"
    if interface := _interface_of(hosts[rank]):  # Gloo would go by the host's name, which often resolves to loopback.
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, interface)
    # Our own socket, because the store would otherwise listen on every interface.
    listener = socket.create_server((leader, 0), family=socket.getaddrinfo(leader, 0)[0][0]) if rank == 0 else None
    offers = task.allGather(str(listener.getsockname()[1]) if listener else "")
    store = distributed.TCPStore(  # type: ignore[attr-defined]
        leader,
        int(max(offers)),
        len(hosts),
        is_master=rank == 0,
        timeout=PEER_TIMEOUT,
        master_listen_fd=listener.detach() if listener else None,
    )
    if device != "cpu":
        torch.cuda.set_device(device)
    backend = "gloo" if device == "cpu" else "nccl"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=len(hosts), timeout=PEER_TIMEOUT)
    try:
        yield rank
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def _interface_of(host: str) -> str | None:
    """The network interface that holds the address by which Spark knows this executor."""
    own = {found[4][0] for found in socket.getaddrinfo(host, 0)}
    held = ((name, each.address) for name, addresses in psutil.net_if_addrs().items() for each in addresses)
    return next((name for name, address in held if address in own), None)
