"""pyarrow's filesystem for each scheme, and the settings that give Spark and deltalake the same S3 credentials."""

from __future__ import annotations

import os
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyarrow import fs

_S3_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_S3_PUBLIC_VARIABLES = ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED")
_DEFAULT_REGION = "us-east-1"
"""For a store with an endpoint of its own, such as MinIO, which needs some region and ignores it."""


def open_root(scheme: str, authority: str) -> tuple[fs.FileSystem, str]:
    """Return the filesystem of a bucket or name node, and the path by which that filesystem knows its root.

    Callers append their paths to that root. Inside a URI, a path would have to be escaped.
    """
    # A Python worker outlives a job, and the next job may have other credentials.
    return _open_root(scheme, authority, tuple(s3_variables().values()))


@cache
def _open_root(scheme: str, authority: str, _cache_key: tuple[str, ...]) -> tuple[fs.FileSystem, str]:
    from pyarrow import fs  # Here, so that `--help` does not wait for it.

    if scheme == "s3" and (_region() or _endpoint()):  # Looking the region up needs rights to the whole bucket.
        return fs.S3FileSystem(region=_region() or _DEFAULT_REGION, endpoint_override=_endpoint()), f"{authority}/"
    if scheme == "hdfs" and find_spec("hdfs_native"):  # pyarrow's own client needs libhdfs, and a JVM in each worker.
        from gicf_jobs.base.hdfs import HdfsHandler

        return fs.PyFileSystem(HdfsHandler(authority)), "/"
    # Ask where a file named x would lie, since each filesystem has its own way to spell the root.
    filesystem, path = fs.FileSystem.from_uri(f"{scheme}://{authority}/x")
    return filesystem, path.removesuffix("x")


def copy_in_parts_on_s3(source: str, destination: str) -> None:
    """Copy an object of any size inside S3. Both are given as BUCKET/KEY, and the copy appears whole or not at all."""
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    source_bucket, _, source_key = source.partition("/")
    bucket, _, key = destination.partition("/")
    client = boto3.Session().client("s3", region_name=_region(), endpoint_url=_endpoint())
    try:
        client.copy({"Bucket": source_bucket, "Key": source_key}, bucket, key)
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from error


def s3_variables() -> dict[str, str]:
    """Return the AWS variables that are set in this process, the secret ones included."""
    names = (*_S3_KEY_VARIABLES, *_S3_PUBLIC_VARIABLES)
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def spark_s3_options() -> dict[str, str]:
    """Return the Spark properties that point the executors at the driver's S3 region and endpoint.

    They hold no key, since properties end up in pod specifications and launch scripts. Spark itself hands the driver's
    keys to Hadoop on the executors.
    """
    options = {
        f"spark.executorEnv.{name}": value for name, value in s3_variables().items() if name in _S3_PUBLIC_VARIABLES
    }
    endpoint = _endpoint()
    if endpoint:
        options["spark.hadoop.fs.s3a.endpoint"] = endpoint
        options["spark.hadoop.fs.s3a.endpoint.region"] = _region() or _DEFAULT_REGION
        options["spark.hadoop.fs.s3a.path.style.access"] = "true"
    return options


def delta_options() -> dict[str, str] | None:
    """Return deltalake's `storage_options`. It reads the AWS variables itself, but needs leave to use plain HTTP."""
    return {"allow_http": "true"} if (_endpoint() or "").startswith("http://") else None


def _region() -> str | None:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL") or None
