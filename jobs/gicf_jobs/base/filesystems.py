"""pyarrow's filesystem for each scheme, and the settings that give Spark and deltalake the same S3 credentials."""

from __future__ import annotations

import os
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyarrow import fs

_S3_VARIABLES = (
    "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_REGION AWS_DEFAULT_REGION AWS_ENDPOINT_URL "
    "AWS_EC2_METADATA_DISABLED"
)


def open_root(scheme: str, authority: str) -> tuple[fs.FileSystem, str]:
    """The filesystem of a bucket or name node, and its path for the root. Paths stay out of URIs, which escape them."""
    # A worker outlives a job, and the next may have other credentials.
    return _open_root(scheme, authority, tuple(s3_variables().values()))


@cache
def _open_root(scheme: str, authority: str, _credentials: tuple[str, ...]) -> tuple[fs.FileSystem, str]:
    from pyarrow import fs  # Here, so that `--help` does not wait for it.

    if scheme == "s3" and (_region() or _endpoint()):  # Looking the region up needs rights to the whole bucket.
        return fs.S3FileSystem(region=_region() or "us-east-1", endpoint_override=_endpoint()), f"{authority}/"
    if scheme == "hdfs" and find_spec("hdfs_native"):  # pyarrow's own client needs libhdfs, and a JVM in each worker.
        from gicf_jobs.base.hdfs import HdfsHandler

        return fs.PyFileSystem(HdfsHandler(authority)), "/"
    filesystem, path = fs.FileSystem.from_uri(f"{scheme}://{authority}/x")
    return filesystem, path.removesuffix("x")


def s3_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _S3_VARIABLES.split() if os.environ.get(name)}


def spark_s3_options() -> dict[str, str]:
    """Hadoop reads the keys from the environment too, but not the endpoint."""
    options = {f"spark.executorEnv.{name}": value for name, value in s3_variables().items()}
    if endpoint := _endpoint():
        own = {"endpoint": endpoint, "endpoint.region": _region() or "us-east-1", "path.style.access": "true"}
        options |= {f"spark.hadoop.fs.s3a.{key}": value for key, value in own.items()}
    return options


def delta_options() -> dict[str, str] | None:
    return {"allow_http": "true"} if (_endpoint() or "").startswith("http://") else None


def _region() -> str | None:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL") or None
