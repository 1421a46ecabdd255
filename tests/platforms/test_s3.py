"""MinIO, with a role that may touch one prefix, and names that a URI would escape."""

import json
import random

import boto3
import pytest

from gicf_core.errors import GicfError
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.storage import Location

pytestmark = pytest.mark.platform
ROOT = "s3://warehouse/team"
POLICY = {
    "Version": "2012-10-17",
    "Statement": [
        {"Effect": "Allow", "Action": ["s3:*"], "Resource": ["arn:aws:s3:::warehouse/team/*"]},
        {
            "Effect": "Allow",
            "Action": ["s3:ListBucket"],
            "Resource": ["arn:aws:s3:::warehouse"],
            "Condition": {"StringLike": {"s3:prefix": ["team/*"]}},
        },
    ],
}


@pytest.fixture(scope="module")
def role(processes):
    """Its variables, which are set in this process too."""
    port, keys = processes.free_port(), {"MINIO_ROOT_USER": "dummy-user", "MINIO_ROOT_PASSWORD": "dummy-secret"}
    command = [processes.fetched / "minio/bin/minio", "server", "data", "--address", f"127.0.0.1:{port}"]
    quiet = {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "HOME": str(processes.folder)}
    server = processes.start("minio", command, keys | quiet)
    processes.wait_for(lambda: "API:" in processes.log("minio"), server)
    processes.assert_on_loopback(server)
    variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_REGION": "us-east-1"}
    variables["AWS_EC2_METADATA_DISABLED"] = "true"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        root = boto3.Session(*keys.values(), region_name="us-east-1")
        root.client("s3").create_bucket(Bucket="warehouse")
        asked = {"RoleArn": "arn:aws:iam::0:role/team", "RoleSessionName": "team", "Policy": json.dumps(POLICY)}
        given = root.client("sts").assume_role(**asked)["Credentials"]
        variables |= {"AWS_ACCESS_KEY_ID": given["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": given["SecretAccessKey"]}
        variables["AWS_SESSION_TOKEN"] = given["SessionToken"]
        for name, value in variables.items():
            patch.setenv(name, value)
        yield variables


@pytest.fixture(scope="module")
def new_driver(processes, role):
    return lambda name: processes.driver(name, {"spark.driver.extraClassPath": processes.jars("s3")}, role)


@pytest.fixture(scope="module")
def driver(new_driver):
    return new_driver("driver")


def uploaded(path):
    (target := Location.parse(ROOT) / "in 50% #1" / path.name).write_bytes(path.read_bytes())
    return target


def rows_in(nights, table):
    return nights.delta_rows(table.for_delta, {"allow_http": "true"})


def test_the_pipeline_runs(driver, sample_reviews, assert_scored_locally):
    workdir = Location.parse(ROOT) / "work 50% #1"
    options = ["--preset", "paper", "--set", "pretrain.workers=1"]
    assert driver("run", "--input", uploaded(sample_reviews), "--workdir", workdir, *options)["reviews_scored"] == 320
    assert_scored_locally(workdir)


def test_the_nights_leave_the_local_table(driver, nights, local_rows):
    nights.run(driver, table := Location.parse(ROOT) / "scores #1", uploaded(nights.first), uploaded(nights.second))
    assert rows_in(nights, table) == local_rows


def test_a_file_too_large_for_one_copy_request_is_moved(role, monkeypatch):
    """Amazon's limit is 5 GB. Here it is 1 MB."""
    from pyarrow import fs

    class Limited(fs.S3FileSystem):
        def move(self, source, target):
            if self.get_file_info(source).size > 1 << 20:
                raise OSError("The specified copy source is larger than the maximum allowable size")
            super().move(source, target)

    limited = Limited(region="us-east-1", endpoint_override=role["AWS_ENDPOINT_URL"])
    monkeypatch.setattr("gicf_jobs.base.storage.open_root", lambda scheme, bucket: (limited, f"{bucket}/"))
    monkeypatch.setattr("gicf_jobs.base.storage.LARGEST_S3_COPY_BYTES", 1 << 20, raising=False)
    target = Location.parse(ROOT) / "large 50% #1"
    for name in ("old", "new"):
        content = random.Random(name).randbytes(20 << 20)
        with drafting(target, "score", {}) as draft:
            draft.folder.write_files({"same.bin": content, f"{name}.bin": b""})
            draft.publish({})

    assert [entry.name for entry, _ in target.entries()] == ["_gicf.json", "new.bin", "same.bin"]
    assert (target / "same.bin").read_bytes() == content
    stored = boto3.client("s3").head_object(Bucket="warehouse", Key="team/large 50% #1/same.bin")
    assert "-" in stored["ETag"]  # It was copied in parts.


def test_a_folder_outside_the_role_is_refused_before_any_work(driver, nights):
    with pytest.raises(GicfError, match=r"InputError.*warehouse/others"):
        driver("score", "--model", nights.model, "--input", nights.first, "--output", "s3://warehouse/others")


def test_two_at_once_and_a_killed_run_leave_the_table_whole(driver, new_driver, processes, nights, scaled_model):
    table, other = Location.parse(ROOT) / "contested", new_driver("other")
    driver(*nights.rescoring(nights.first, table))
    other(*nights.rescoring(nights.second, alone := Location.parse(ROOT) / "alone"))

    scored = []
    for each in (driver, other):
        each.send([*nights.rescoring(nights.second, table)])
    for each in (driver, other):
        try:
            scored.append(each.receive()["reviews_scored"])
        except GicfError as error:
            assert "Another writer" in str(error)
    assert sum(scored) == 15
    assert (before := rows_in(nights, table)) == rows_in(nights, alone)

    again = nights.rescoring(nights.second, table, scaled_model(0.5))
    other.send([*again, "--set", "rescore.file_reviews=4"])
    finished = lambda: [each for each, _ in (table / "_work").entries(True) if "/scored/part-" in each.path]  # noqa: E731
    processes.wait_for(finished, other.process)
    processes.kill(other.process)
    assert rows_in(nights, table) == before
    assert driver(*again)["reviews_recovered"] > 0
    assert [row[:4] for row in rows_in(nights, table)] == [row[:4] for row in before]
