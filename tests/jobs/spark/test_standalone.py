import json
import subprocess
from ipaddress import ip_address

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from deltalake import DeltaTable

from gicf_core import SentimentModel

pytestmark = pytest.mark.slow


def assert_scored_by(model, table, sample_reviews):
    texts = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()]
    expected = SentimentModel.load(model).score_reviews(texts)
    rows = sorted(table.to_pylist(), key=lambda row: (row["review_id"], row["sentence_index"]))
    assert [row["sentence"] for row in rows] == expected["sentence"].to_pylist()
    assert [row["score"] for row in rows] == pytest.approx(expected["score"].to_pylist(), abs=1e-4)


def pretraining_devices(workdir):
    return sorted(json.loads((workdir / "encoder" / "_gicf.json").read_text())["summary"]["devices"])


def test_the_cluster_is_on_loopback_and_lacks_the_package(cluster):
    listening = [
        ip_address(connection.laddr.ip.removeprefix("::ffff:"))
        for daemon in cluster.processes[:3]
        for connection in daemon.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listening and all(address.is_loopback for address in listening)
    for package in ("gicf_core", "gicf_jobs"):
        command = [cluster.python, "-c", f"import {package}"]
        tried = subprocess.run(command, env=cluster.environment, cwd=cluster.folder, capture_output=True, text=True)
        assert "ModuleNotFoundError" in tried.stderr


def test_the_whole_pipeline_runs_from_the_bundle(cluster, sample_reviews, tmp_path):
    inputs = ["--input", sample_reviews, "--test-input", sample_reviews, "--by", "product"]

    result = cluster.run("pipeline", "run", "--preset", "paper", *inputs, "--workdir", tmp_path)

    assert result["reviews_scored"] == 320
    assert pretraining_devices(tmp_path) == ["cpu", "cpu"]
    assert_scored_by(tmp_path / "model", pq.read_table(tmp_path / "scores"), sample_reviews)


def test_gpu_stages_ask_for_the_declared_gpus(cluster, sample_reviews, tiny_encoder, tmp_path):
    (events := tmp_path / "events").mkdir()
    conf = {"spark.executor.resource.gpu.amount": 1, "spark.executor.cores": 2, "spark.cores.max": 4}
    conf |= {"spark.eventLog.enabled": "true", "spark.eventLog.dir": events.as_uri()}
    conf |= {"spark.eventLog.compress": "false", "spark.eventLog.rolling.enabled": "false"}
    # The GPUs are only declared, so torch must not find real ones under their numbers.
    conf |= {"spark.executorEnv.CUDA_VISIBLE_DEVICES": "-1"}
    by_stage = not pyspark.__version__.startswith("3.")
    conf |= {} if by_stage else {"spark.task.resource.gpu.amount": 1}
    settings = [f"encoder.name={tiny_encoder}", "encoder.tune_layers=1", "precision=float32"]
    options = [part for setting in settings for part in ("--set", setting)]
    work, reviews = tmp_path / "work", tmp_path / "reviews.jsonl"
    # An encoder with random weights needs a plain clue, or its model would be refused as collapsed.
    rows = [json.loads(line) for line in sample_reviews.read_text().splitlines()]
    rows = [row | {"text": row["text"] + ("\nGreat." if row["rating"] > 3 else "\nAwful.") * 3} for row in rows]
    reviews.write_text("".join(json.dumps(row) + "\n" for row in rows))

    result = cluster.run(
        "gpus",
        "run",
        "--input",
        reviews,
        "--workdir",
        work,
        *options,
        "--set",
        f"topics.encoder={tiny_encoder}",
        conf=conf,
    )

    assert result["reviews_scored"] == 320
    # Four cores, but two GPUs.
    assert pretraining_devices(work) == ["cpu (Spark GPU 0)", "cpu (Spark GPU 1)"]
    assert_scored_by(work / "model", pq.read_table(work / "scores"), reviews)
    if by_stage:
        logged = [json.loads(line) for line in next(events.glob("app-*")).read_text().splitlines()]
        asking = {e["Resource Profile Id"] for e in logged if "gpu" in e.get("Task Resource Requests", {})}
        stages = [e["Stage Info"] for e in logged if e["Event"] == "SparkListenerStageCompleted"]
        with_gpus = [stage["Number of Tasks"] for stage in stages if stage["Resource Profile Id"] in asking]
        assert with_gpus == [2, 2, 2]  # Pretrain, embed and score; reading and shuffling take none.


def test_a_rescoring_survives_a_killed_executor(cluster, sample_reviews, paper_model, tmp_path):
    table = tmp_path / "table"
    arguments = ["--model", paper_model, "--input", sample_reviews, "--output", table, "--mode", "snapshot"]
    process = cluster.submit("rescore", "rescore", *arguments, "--set", "rescore.file_reviews=8")

    cluster.wait_for(lambda: any(table.glob("_work/*/scored/*.parquet")))
    cluster.newest_executor().kill()
    assert not (table / "_delta_log").exists()

    assert cluster.result("rescore", process)["reviews_scored"] == 320
    assert "Lost executor" in cluster.log("rescore")
    assert_scored_by(paper_model, pa.table(DeltaTable(table).scan()), sample_reviews)


def test_a_speculative_task_replaces_one_that_hangs(cluster, sample_reviews, paper_model, tmp_path):
    table = tmp_path / "table"
    arguments = ["--model", paper_model, "--input", sample_reviews, "--output", table, "--mode", "snapshot"]
    conf = {"spark.speculation": "true", "spark.speculation.efficiency.enabled": "false", "spark.cores.max": 3}
    with cluster.another_host() as worker:
        process = cluster.submit("slow", "rescore", *arguments, "--set", "rescore.file_reviews=4", conf=conf)
        cluster.wait_for(lambda: any(table.glob("_work/*/scored/*.parquet")))
        for child in worker.children(recursive=True):
            if child.name().startswith("python"):
                child.suspend()
        before = len(cluster.log("slow"))
        assert cluster.result("slow", process)["reviews_scored"] == 320

    assert "(on 127.0.0.2) as speculatable" in cluster.log("slow")[before:]
    assert_scored_by(paper_model, pa.table(DeltaTable(table).scan()), sample_reviews)
