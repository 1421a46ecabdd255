"""The bundle: what spark-submit needs, for a cluster that has gicf's dependencies but not gicf."""

import re
import shlex
from collections.abc import Iterable
from importlib import metadata, resources
from importlib.util import find_spec

from gicf_core.errors import InputError
from gicf_jobs.base.installation import code_archive, pinned
from gicf_jobs.base.storage import Location

ARCHIVE = "gicf.zip"
SCRIPT = "submit.py"
REQUIREMENTS = "requirements.txt"
SCORING_REQUIREMENTS = "requirements-scoring.txt"

_NOT_NEEDED_TO_SCORE = ("onnx", "onnxscript", "torch", "transformers")
"""These train or convert an encoder, or run a transformer in floating point. An int8 or CNN model needs none."""
# By Spark version, the releases that the platform tests run.
_DELTA_PACKAGES = {"3.5": "io.delta:delta-spark_2.12:3.3.3", "4.3": "io.delta:delta-spark_4.3_2.13:4.5.0"}
_ICEBERG_PACKAGES = {"3.5": "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.11.0"}


def write_bundle(folder: Location) -> None:
    """Write gicf's code, an entry point and the pinned requirements into the folder."""
    _check_folder(folder)
    dependencies = _dependencies()
    for_scoring = [name for name in dependencies if name not in _NOT_NEEDED_TO_SCORE]
    folder.write_files(
        {
            ARCHIVE: code_archive(),
            SCRIPT: (resources.files("gicf_jobs") / "__main__.py").read_bytes(),
            REQUIREMENTS: _requirements_file(dependencies, "For every command"),
            SCORING_REQUIREMENTS: _requirements_file(for_scoring, "For scoring with an int8 or CNN model"),
        }
    )


def _check_folder(folder: Location) -> None:
    """Refuse a folder that spark-submit cannot name, or in which a bundle would replace the user's own files."""
    folder.check_not_file()
    if "," in folder.path or "#" in folder.path:
        raise InputError(f"{folder}: spark-submit takes a comma or # in a path for syntax. Choose another folder.")
    is_a_bundle = (folder / ARCHIVE).exists()
    for name in (SCRIPT, REQUIREMENTS, SCORING_REQUIREMENTS):
        if (folder / name).exists() and not is_a_bundle:
            raise InputError(f"{folder} has a {name} that is not a bundle's. Choose another folder.")
    folder.check_writable()


def _dependencies() -> list[str]:
    """Return the names of gicf's direct dependencies, without pyspark, which the cluster supplies."""
    names = []
    for requirement in metadata.requires("gicf") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        if "extra ==" not in requirement and name != "pyspark":
            names.append(name)
    if find_spec("hdfs_native"):
        names.append("hdfs-native")
    return names


def _requirements_file(names: Iterable[str], purpose: str) -> bytes:
    """Pin the packages as installed here: a driver and executors with different versions could score differently."""
    lines = [f"# {purpose}, on the driver and every executor. The cluster supplies pyspark."]
    lines += [pinned(name) for name in names]
    return "".join(f"{line}\n" for line in lines).encode()


def submit_command(folder: Location, master: str | None) -> str:
    """Return the start of a spark-submit command for the bundle in that folder. Any gicf command can follow it."""

    def submitted_name(file: Location) -> str:
        return str(file) if file.scheme == "file" else file.for_spark

    words = ["spark-submit"]
    if master:
        words += ["--master", master]
    words += ["--py-files", submitted_name(folder / ARCHIVE), submitted_name(folder / SCRIPT)]
    return shlex.join(words)


def spark_packages() -> dict[str, str]:
    """Return the Maven coordinates to give `--packages` for S3, Delta and Iceberg, to suit the installed pyspark.

    Where the right release is not known, a word in capitals stands for it.
    """
    spark_version = ".".join(metadata.version("pyspark").split(".")[:2])
    file_names = " ".join(path.name for path in metadata.files("pyspark") or [])
    hadoop_jar = re.search(r"hadoop-client-api-(?P<version>[\d.]+)\.jar", file_names)
    hadoop_version = hadoop_jar["version"] if hadoop_jar else "HADOOP_VERSION"
    unknown_delta = f"io.delta:delta-spark_{spark_version}_2.13:VERSION"
    unknown_iceberg = f"org.apache.iceberg:iceberg-spark-runtime-{spark_version}_2.13:VERSION"
    return {
        "s3": f"org.apache.hadoop:hadoop-aws:{hadoop_version}",
        "delta": _DELTA_PACKAGES.get(spark_version, unknown_delta),
        "iceberg": _ICEBERG_PACKAGES.get(spark_version, unknown_iceberg),
    }
