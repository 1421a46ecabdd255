"""Spark Connect has no broadcast, so gicf's code and a model's files travel as the session's artifacts."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession

from gicf_core.encoders import Files
from gicf_jobs.base.archives import unzipped, zipped
from gicf_jobs.base.installation import code_archive
from gicf_jobs.base.outputs import identity

_sent: WeakKeyDictionary[SparkSession, set[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Artifact:
    name: str

    @property
    def value(self) -> Files:
        """On an executor."""
        from pyspark import SparkFiles

        return unzipped(Path(SparkFiles.get(self.name)).read_bytes())


@cache
def send_code(spark: SparkSession) -> None:
    _send(spark, "gicf.zip", code_archive(), pyfile=True)


def send_files(spark: SparkSession, name: str, files: Files) -> Artifact:
    send_code(spark)
    artifact, sent = Artifact(f"gicf-{identity(name)}.bin"), _sent.setdefault(spark, set())
    if artifact.name not in sent:
        _send(spark, artifact.name, zipped(files), file=True)
        sent.add(artifact.name)
    return artifact


def _send(spark: SparkSession, name: str, content: bytes, **kind: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / name).write_bytes(content)
        spark.addArtifact(str(path), **kind)
