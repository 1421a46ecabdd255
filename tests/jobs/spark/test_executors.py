"""What reaches an executor that shares nothing with the driver. One application answers every test."""

import json
import socket
from pathlib import Path

import pyspark
import pytest

pytestmark = pytest.mark.slow
SECRET = "dummy-secret"


@pytest.fixture(scope="module")
def endpoint():
    """A port of our own for the S3 endpoint, which nothing should call."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture(scope="module")
def found(two_gpu_cluster, endpoint):
    cluster = two_gpu_cluster
    conf = {
        "spark.executor.cores": 4,
        "spark.cores.max": 4,
        "spark.executor.resource.gpu.amount": 2,
        "spark.task.resource.gpu.amount": 0.5,
        # No machine has this card, so torch finds none, as with a driver that is too old for it.
        "spark.executorEnv.CUDA_VISIBLE_DEVICES": "99",
    }
    variables = {
        "AWS_ACCESS_KEY_ID": "dummy-user",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": f"{SECRET}-token",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    application = ["--py-files", f"local://{cluster.folder}/bundle/gicf.zip"]
    application.append(Path(__file__).with_name("executors_probe.py"))
    process = cluster.submit_application("probe", application, conf, variables)
    assert process.wait(200) == 0, cluster.log("probe")[-6000:]
    return json.loads(cluster.log("probe").partition("found:")[2].splitlines()[0])


def test_a_bundle_in_the_image_reaches_the_executors(found):
    assert found["imported"] == ["gicf_jobs"]


def test_the_aws_secret_reaches_the_tasks_and_is_in_no_property(found):
    assert [key for key, value in found["properties"].items() if SECRET in value] == []
    assert (found["secret"], found["hadoop_secret"]) == ([SECRET], SECRET)


def test_with_fractional_gpus_each_rank_has_its_own_card(found):
    assert sorted(found["ranks"]) == (["0"] if pyspark.__version__.startswith("3.") else ["0", "1"])


def test_a_task_whose_torch_cannot_use_its_gpu_fails(found):
    assert found["device"][0].startswith("GicfError: Spark assigned GPU")
