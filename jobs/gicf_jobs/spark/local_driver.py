"""The Spark properties and the start of a driver JVM that gicf launches itself, as opposed to spark-submit."""

import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from gicf_core.errors import GicfError, InputError

SMALL_INPUT_BYTES = 256 << 20
"""Up to here the JVM's optimising compiler costs a job more time than it saves. A round number."""
TINY_INPUT_BYTES = 4 << 20
"""Up to here so do Spark's generated code and its adaptive plans. A round number."""
BRIEF_WORK_BYTES = 64 << 20
"""The same limit for work whose queries read only ids and hashes, as a rescoring's do. A round number."""
SHUFFLE_PARTITIONS_PER_CORE = 4
"""Spark's default of 200 partitions is meant for a cluster. A round number; not tuned."""
FILE_TASKS_PER_CORE = 8
"""With fewer, the other cores idle for much of a job while its last task ends. A round number."""

_STDOUT = 1
_STDERR = 2
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC -XX:+IgnoreUnrecognizedVMOptions"
    # Loading Spark's classes is much of a short job: skip their verification, and make room for them and their names.
    " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    " -XX:MetaspaceSize=256m -XX:+UnlockExperimentalVMOptions -XX:SymbolTableSize=1048576"
)
_FOR_SMALL_INPUT = {"spark.driver.extraJavaOptions": f"{_JAVA_OPTIONS} -XX:TieredStopAtLevel=1"}
_FOR_QUICK_PLANS = {"spark.sql.codegen.wholeStage": "false", "spark.sql.adaptive.enabled": "false"}
_FOR_TINY_INPUT = {
    **_FOR_QUICK_PLANS,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.shuffle.partitions": "2",
}
_FOR_ONE_MACHINE = {
    "spark.master": "local[*]",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}
_WITHOUT_CRC_FILES = {
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    # These connectors cannot buffer on that filesystem.
    "spark.hadoop.fs.s3a.fast.upload.buffer": "array",
    "spark.hadoop.fs.azure.data.blocks.buffer": "array",
}


def properties_for_size(likely_bytes: int, most_bytes: int) -> dict[str, str]:
    """Return the properties that speed up a short job, by how much it will likely read and may read at most."""
    properties = {}
    if likely_bytes <= SMALL_INPUT_BYTES:
        properties.update(_FOR_SMALL_INPUT)
    if max(likely_bytes, most_bytes) <= TINY_INPUT_BYTES:
        properties.update(_FOR_TINY_INPUT)
    return properties


def properties_for_brief_work() -> dict[str, str]:
    """Return the properties under which small queries are planned soonest. They can be set in a running session."""
    return {
        **_FOR_QUICK_PLANS,
        "spark.sql.shuffle.partitions": str(_cores()),
        "spark.sql.files.minPartitionNum": str(_cores()),
    }


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def driver_properties(memory: str, is_one_machine: bool, user_keys: Collection[str]) -> dict[str, str]:
    """Return the default properties of the driver. `user_keys` are the names of those that the user set."""
    properties = {
        "spark.driver.memory": memory,
        "spark.driver.extraJavaOptions": _JAVA_OPTIONS,
        "spark.ui.showConsoleProgress": "false",
    }
    if is_one_machine:
        properties |= _FOR_ONE_MACHINE
        properties["spark.sql.shuffle.partitions"] = str(SHUFFLE_PARTITIONS_PER_CORE * _cores())
        properties["spark.sql.files.minPartitionNum"] = str(FILE_TASKS_PER_CORE * _cores())
        # A catalog plugin may be Iceberg, which needs Hadoop's usual local filesystem.
        if not any(key.startswith("spark.sql.catalog.") for key in user_keys):
            properties |= _WITHOUT_CRC_FILES
    return properties


@contextmanager
def launching_driver(is_one_machine: bool) -> Iterator[None]:
    """Surround the launch of the JVM: give it its environment, hide its output, and explain a failure to start.

    The JVM and its Python workers keep the streams that they start with, so they are started on a temporary file.
    Their later failures still reach us as exceptions. GICF_DEBUG sends both streams to standard error instead.
    """
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later. On Debian: sudo apt-get install default-jre-headless")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if is_one_machine:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with tempfile.TemporaryFile() as log:
        try:
            with _output_sent_to(_STDERR if os.environ.get("GICF_DEBUG") else log.fileno()):
                yield
        except Exception as error:
            log.seek(0)
            logged = log.read().decode(errors="replace").splitlines()
            messages = [line for line in logged if not line[:1].isspace()]  # The frames of a trace are indented.
            cause = "\n".join(messages[-3:] + str(error).splitlines()[:2])
            raise GicfError(f"Spark did not start. It needs Java 17 or later and a valid master.\n{cause}") from error


@contextmanager
def _output_sent_to(descriptor: int) -> Iterator[None]:
    """Point this process's standard output and standard error at an open file, for the length of the block."""
    originals = {stream: os.dup(stream) for stream in (_STDOUT, _STDERR)}
    try:
        for stream in originals:
            os.dup2(descriptor, stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
