"""Sending gicf's code to the executors, and a model's files too over Spark Connect, which has no broadcast."""

import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary
from zipimport import zipimporter

from pyspark.sql import SparkSession

from gicf_core.archives import unzipped, zipped
from gicf_jobs.base.installation import code_archive
from gicf_jobs.base.outputs import identity

_names_sent: WeakKeyDictionary[SparkSession, set[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Artifact:
    """A zip of files that was sent to a Spark Connect session. It is read as a broadcast is, through `value`."""

    name: str

    @property
    def value(self) -> dict[str, bytes]:
        """The files' content by name. Only an executor can read it."""
        from pyspark import SparkFiles

        return unzipped(Path(SparkFiles.get(self.name)).read_bytes())


@cache
def send_bundle(spark: SparkSession) -> None:
    """If the driver runs gicf from a zip that Spark is not sending to a classic session's executors, send it.

    Spark leaves out a zip that is given as `--py-files local:///...` (SPARK-26934).
    """
    loader = sys.modules[__name__].__loader__
    if not isinstance(loader, zipimporter):
        return
    if spark.sparkContext.master == "yarn":  # YARN puts every such zip on the executors' path itself.
        return
    already_sent = {Path(uri).name for uri in spark.sparkContext.listFiles}
    if Path(loader.archive).name not in already_sent:
        spark.sparkContext.addPyFile(loader.archive)


@cache
def send_code(spark: SparkSession) -> None:
    """Send gicf's code to a Spark Connect session, once."""
    _add_artifact(spark, "gicf.zip", code_archive(), is_code=True)


def send_files(spark: SparkSession, name: str, files: Mapping[str, bytes]) -> Artifact:
    """Send files to a Spark Connect session, unless it already has the ones of that name."""
    send_code(spark)
    artifact = Artifact(f"gicf-{identity(name)}.bin")
    names_sent = _names_sent.setdefault(spark, set())
    if artifact.name not in names_sent:
        _add_artifact(spark, artifact.name, zipped(files), is_code=False)
        names_sent.add(artifact.name)
    return artifact


def _add_artifact(spark: SparkSession, name: str, content: bytes, is_code: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(content)
        spark.addArtifact(str(path), pyfile=is_code, file=not is_code)
