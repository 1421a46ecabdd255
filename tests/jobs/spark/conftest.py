"""A real standalone master and two workers on loopback, whose Python has neither gicf nor pyspark installed."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyspark
import pytest

SPARK_HOME = Path(pyspark.__file__).parent
SETTINGS = Path(__file__).parents[3] / "conf" / "cluster" / "standalone.conf"
PATIENCE_S = 600


class Cluster:
    def __init__(self, folder, bundle_command, python):
        self.folder, self.bundle_command, self.processes = folder, shlex.split(bundle_command), []
        self.python = python
        dropped = ("PYSPARK", "PYTHONPATH", "AWS_")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
        self.environment = inherited | {
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOG_DIR": str(folder),
            "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"spark://127.0.0.1:{self.port}"

    def start(self, gpus_by_worker, cores):
        self._daemon("master", "master.Master", "--port", self.port)
        self.wait_for(lambda: "I have been elected leader" in self.log("master"))
        for index, gpus in enumerate(gpus_by_worker):
            name, script = f"worker-{index}", self.folder / f"gpu-{index}.sh"
            script.write_text(f"#!/bin/sh\necho '{json.dumps({'name': 'gpu', 'addresses': gpus})}'\n")
            script.chmod(0o755)
            gpu = f"-Dspark.worker.resource.gpu.amount={len(gpus)} -Dspark.worker.resource.gpu.discoveryScript={script}"
            sizes = ["--cores", cores, "--memory", "2g", "--work-dir", self.folder / name]
            self._daemon(name, "worker.Worker", *sizes, self.url, SPARK_WORKER_OPTS=gpu)
        self.wait_for(lambda: self.log("master").count("Registering worker") >= len(gpus_by_worker))

    @contextmanager
    def another_host(self):
        """A worker on a second loopback address. Spark speculates only across hosts."""
        sizes = ["--cores", 1, "--memory", "2g", "--work-dir", self.folder / "other"]
        worker = self._daemon("other", "worker.Worker", *sizes, self.url, host="127.0.0.2")
        self.wait_for(lambda: "Registering worker 127.0.0.2" in self.log("master"))
        try:
            yield worker
        finally:
            kill_family([worker])

    def _daemon(self, name, kind, *arguments, host="127.0.0.1", **variables):
        local, variables = ["--host", host, "--webui-port", 0], {"SPARK_LOCAL_IP": host, **variables}
        return self._spawn(name, ["spark-class", f"org.apache.spark.deploy.{kind}", *local, *arguments], variables)

    def _spawn(self, name, command, variables):
        with (self.folder / f"{name}.log").open("w") as log:
            process = psutil.Popen(
                [SPARK_HOME / "bin" / command[0], *map(str, command[1:])],
                env=self.environment | variables,
                cwd=self.folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self.processes.append(process)
        return process

    def submit(self, name, *arguments, conf=None):
        """Start the command that `gicf bundle` printed, with the shipped settings scaled down."""
        return self.submit_application(name, [*self.bundle_command[1:], *arguments, "--json"], conf, {})

    def submit_application(self, name, application, conf, variables):
        properties = {
            "spark.pyspark.python": self.python,
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "1g",
            "spark.executor.memory": "1g",
            "spark.executor.cores": 1,
            "spark.cores.max": 2,
            "spark.sql.shuffle.partitions": 4,
            "spark.ui.enabled": "false",
            # These JVMs are too short-lived to repay the optimising compiler.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        } | (conf or {})
        options = [part for key, value in properties.items() for part in ("--conf", f"{key}={value}")]
        own = ["--master", self.url, "--properties-file", SETTINGS, *options]
        return self._spawn(name, ["spark-submit", *own, *application], variables)

    def result(self, name, process):
        assert process.wait(PATIENCE_S) == 0, self.log(name)[-6000:]
        return json.loads(next(line for line in self.log(name).splitlines() if line.startswith('{"reviews_')))

    def run(self, name, *arguments, conf=None):
        return self.result(name, self.submit(name, *arguments, conf=conf))

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def newest_executor(self):
        """An earlier application's executors may still be exiting."""
        executors = []
        for child in (child for worker in self.processes[1:3] for child in worker.children()):
            with suppress(psutil.NoSuchProcess):
                if "CoarseGrainedExecutorBackend" in " ".join(child.cmdline()):
                    executors.append(child)
        return max(executors, key=psutil.Process.create_time)

    def wait_for(self, condition, while_running=None):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert (while_running or self.processes[-1]).poll() is None, f"A process ended; see {self.folder}"
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def stop(self):
        kill_family([process for process in self.processes if process.poll() is None])


def kill_family(processes):
    for member in [member for process in processes for member in [process, *process.children(recursive=True)]]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    psutil.wait_procs(processes)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, python_without_gicf):
    """Two workers, each with two cores and one declared GPU."""
    yield from running_cluster(tmp_path_factory.mktemp("cluster"), python_without_gicf, [["0"], ["1"]], cores=2)


@pytest.fixture(scope="module")
def two_gpu_cluster(tmp_path_factory, python_without_gicf):
    """One worker, with four cores and two declared GPUs."""
    yield from running_cluster(tmp_path_factory.mktemp("cluster"), python_without_gicf, [["0", "1"]], cores=4)


def running_cluster(folder, python_without_gicf, gpus_by_worker, cores):
    bundling = [sys.executable, "-m", "gicf_jobs", "bundle", "--output", folder / "bundle"]
    cluster = Cluster(
        folder, subprocess.run(bundling, check=True, capture_output=True, text=True).stdout, python_without_gicf
    )
    try:
        cluster.start(gpus_by_worker, cores)
        yield cluster
    finally:
        cluster.stop()
