"""Pretraining across Spark tasks: one barrier stage, with one rank of torch's DistributedDataParallel in each task."""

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

# These are round numbers.
ATTEMPTS = 3
"""Spark does not retry a final barrier stage, so the driver does, from the last checkpoint."""
PEER_TIMEOUT = timedelta(minutes=10)
PROGRESS_REPORTS = 50
"""How often in a whole training the first worker tells the driver its step."""


@dataclass(frozen=True)
class DistributedTraining:
    """What each worker needs besides the network. It is sent to the executors."""

    plan: Plan
    workers: int
    lessons: Callable[[Share], Iterator[Lesson]]
    folder: Location
    """Where the first worker leaves the checkpoint and its progress, for the driver to read."""
    checkpoint_steps: int

    @property
    def checkpoint(self) -> Location:
        """The file of the latest weights and optimiser state."""
        return self.folder / "checkpoint.pt"

    def save_if_due(self, trainer: Pretrainer) -> None:
        """After a step: write the checkpoint and the progress, each if its time has come."""
        if trainer.step % self.checkpoint_steps == 0 or trainer.step == self.plan.steps:
            self.checkpoint.write_bytes(trainer.checkpoint())
        if trainer.step % max(1, self.plan.steps // PROGRESS_REPORTS) == 0:
            (self.folder / "step").write_json(trainer.step)

    def share_done(self) -> float:
        """The share of the steps that the workers have reported taking."""
        progress = self.folder / "step"
        return float(progress.read_json() / self.plan.steps) if progress.exists() else 0.0


def train_together(
    spark: SparkSession, network: Network, training: DistributedTraining
) -> tuple[list[float], list[str]]:
    """Train `network` in place. Returns the loss at each step, and a description of each worker's device.

    The trained weights come back through the last checkpoint, and must match every worker's own.
    """
    shipped = spark.sparkContext.broadcast(network)

    def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        list(batches)  # The rows only bring the task about, but Spark expects them to be read.
        yield _train_one_worker(shipped.value, training)

    trainer = Pretrainer(network, training.plan)
    for attempt in range(1, ATTEMPTS + 1):
        if training.checkpoint.exists():
            trainer.restore(training.checkpoint.read_bytes())
            console.say(f"Resuming from step {trainer.step}.")
        ranks = spark.range(training.workers, numPartitions=training.workers)
        stage = map_batches(ranks, work, "digest string, device string", gpu=True, barrier=True)
        try:
            with watching("pretrain", training.share_done):
                results = stage.collect()
            break
        except (Py4JJavaError, PySparkException):
            if attempt == ATTEMPTS:
                raise
            console.warn("A pretraining worker failed. Trying again.")
    shipped.destroy()
    trainer.restore(training.checkpoint.read_bytes())
    if {row["digest"] for row in results} != {trainer.weights_digest()}:
        raise GicfError("The pretraining workers ended with different weights. Do they run the same versions?")
    return trainer.losses, [row["device"] for row in results]


def _train_one_worker(network: Network, training: DistributedTraining) -> pa.RecordBatch:
    """In a barrier task: train in step with the other tasks. Returns one row, of the weights' digest and the device."""
    device = task_device()
    torch.set_num_threads(task_threads())
    trainer = Pretrainer(network, training.plan, device)
    with _process_group(device) as rank:
        if training.checkpoint.exists():
            trainer.restore(training.checkpoint.read_bytes())

        def after_step() -> None:
            if rank == 0:
                training.save_if_due(trainer)

        trainer.run(training.lessons(Share(rank, training.workers, training.plan.seed)), after_step)
    described = device if assigned_gpu() is None else f"{device} (Spark GPU {assigned_gpu()})"
    return pa.record_batch({"digest": [trainer.weights_digest()], "device": [described]})


@contextmanager
def _process_group(device: str) -> Iterator[int]:
    """Join the stage's tasks in one torch process group for as long as this is open. Yields this task's rank."""
    task = BarrierTaskContext.get()
    rank = task.partitionId()
    hosts = [info.address.rpartition(":")[0].strip("[]") for info in task.getTaskInfos()]
    interface = _interface_of(hosts[rank])
    if interface:  # Gloo would go by the host's name, which often resolves to loopback.
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, interface)
    store = _meeting_point(task, hosts)
    if device != "cpu":
        torch.cuda.set_device(device)
    backend = "gloo" if device == "cpu" else "nccl"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=len(hosts), timeout=PEER_TIMEOUT)
    try:
        yield rank
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def _meeting_point(task: BarrierTaskContext, hosts: list[str]) -> "distributed.Store":  # type: ignore[name-defined]
    """The store through which the ranks find each other. The first rank serves it, and Spark passes its port round."""
    is_leader = task.partitionId() == 0
    is_one_machine = all(host == "localhost" or host.startswith("127.") for host in hosts)
    leader = "127.0.0.1" if is_one_machine else hosts[0]
    listener = None
    if is_leader:  # Our own socket, because the store would otherwise listen on every interface.
        family, *_ = socket.getaddrinfo(leader, 0)[0]
        listener = socket.create_server((leader, 0), family=family)
    offered_ports = task.allGather(str(listener.getsockname()[1]) if listener else "")
    return distributed.TCPStore(  # type: ignore[attr-defined]
        leader,
        int(max(offered_ports)),  # Only the leader's is not empty.
        len(hosts),
        is_master=is_leader,
        timeout=PEER_TIMEOUT,
        master_listen_fd=listener.detach() if listener else None,
    )


def _interface_of(host: str) -> str | None:
    """The network interface that holds the address by which Spark knows this executor."""
    host_addresses = {socket_address[0] for *_, socket_address in socket.getaddrinfo(host, 0)}
    for interface, addresses in psutil.net_if_addrs().items():
        if any(each.address in host_addresses for each in addresses):
            return str(interface)
    return None
