"""What spark-submit needs, for a cluster that has gicf's dependencies but not gicf."""

import re
import shlex
from importlib import metadata, resources
from importlib.util import find_spec

from gicf_core.errors import InputError
from gicf_jobs.base.installation import code_archive, pinned
from gicf_jobs.base.storage import Location

_DELTA = {"3.5": "io.delta:delta-spark_2.12:3.3.3", "4.3": "io.delta:delta-spark_4.3_2.13:4.5.0"}
_ICEBERG = {"3.5": "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.11.0"}
ARCHIVE, SCRIPT, REQUIREMENTS = "gicf.zip", "submit.py", "requirements.txt"


def write_bundle(folder: Location, master: str | None) -> str:
    """Returns the start of the spark-submit command."""
    folder.check_not_file()
    if "," in folder.path or "#" in folder.path:
        raise InputError(f"{folder}: spark-submit takes a comma or # in a path for syntax. Choose another folder.")
    if not (folder / ARCHIVE).exists() and any((folder / name).exists() for name in (SCRIPT, REQUIREMENTS)):
        raise InputError(f"{folder} has a {SCRIPT} or {REQUIREMENTS} that is not a bundle's. Choose another folder.")
    folder.check_writable()
    script = (resources.files("gicf_jobs") / "__main__.py").read_bytes()
    folder.write_files({ARCHIVE: code_archive(), SCRIPT: script, REQUIREMENTS: _requirements().encode()})
    archive, main = (
        str(file) if file.scheme == "file" else file.for_spark for file in (folder / ARCHIVE, folder / SCRIPT)
    )
    return shlex.join(["spark-submit", *(["--master", master] if master else []), "--py-files", archive, main])


def spark_packages() -> dict[str, str]:
    """Maven coordinates for `--packages`, by what needs them, for the pyspark that is installed here."""
    spark = ".".join(metadata.version("pyspark").split(".")[:2])
    jars = " ".join(path.name for path in metadata.files("pyspark") or [])
    hadoop = re.search(r"hadoop-client-api-([\d.]+)\.jar", jars)
    return {
        "s3": f"org.apache.hadoop:hadoop-aws:{hadoop[1] if hadoop else 'HADOOP_VERSION'}",
        "delta": _DELTA.get(spark, f"io.delta:delta-spark_{spark}_2.13:VERSION"),
        "iceberg": _ICEBERG.get(spark, f"org.apache.iceberg:iceberg-spark-runtime-{spark}_2.13:VERSION"),
    }


def _requirements() -> str:
    """Pinned, because a driver and executors with different versions could give different scores."""
    names = [re.split(r"[^\w.-]", each)[0] for each in metadata.requires("gicf") or [] if "extra ==" not in each]
    names += [name for name in ["hdfs-native"] if find_spec(name.replace("-", "_"))]
    pins = [pinned(name) for name in names if name != "pyspark"]
    return "\n".join(["# For the driver and every executor. The cluster supplies pyspark.", *pins, ""])
