"""A Spark Connect server whose Python lacks gicf, and for which the client's folder is hidden by a mount."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import pyspark
import pytest

pytestmark = pytest.mark.platform
SPARK_HOME = Path(pyspark.__file__).parent


@pytest.fixture(scope="module")
def private(tmp_path_factory, nights):
    folder = tmp_path_factory.mktemp("client")
    shutil.copytree(nights.model, folder / "model")
    return folder


@pytest.fixture(scope="module")
def client(processes, private, delta_conf, python_without_gicf, nights):
    port = processes.free_port()
    conf = delta_conf | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.extraClassPath": processes.jars("delta"),
        "spark.local.dir": processes.folder / "scratch",
        "spark.ui.enabled": "false",
    }
    server = [SPARK_HOME / "bin/spark-submit", "--master", "local[2]"]
    server += [part for key, value in conf.items() for part in ("--conf", f"{key}={value}")]
    server += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    hiding = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', private]
    variables = {"SPARK_HOME": str(SPARK_HOME), "PYSPARK_PYTHON": str(python_without_gicf)}
    processes.wait_for_port(port, processes.start("server", [*hiding, *server], variables))
    driver = processes.driver("client", {"spark.default.parallelism": 2}, master=f"sc://127.0.0.1:{port}")
    for name in ("first", "second"):
        driver.sql(f"create table {name} using delta as select * from parquet.`{getattr(nights, name)}`")
    return driver


def test_the_server_cannot_see_the_model(client, private):
    with pytest.raises(RuntimeError, match="PATH_NOT_FOUND"):
        client.sql(f"select * from text.`{private / 'model'}`")


def test_a_dataframe_is_scored(client, private, paper_model):
    from gicf_core import SentimentModel

    code = f"""
from gicf_jobs import score_dataframe
reviews = spark.createDataFrame([("Lovely. It broke.",)], "text string")
result = [row.score for row in score_dataframe(reviews, {str(private / "model")!r}).collect()]"""
    expected = SentimentModel.load(paper_model).score_reviews(["Lovely. It broke."])["score"].to_pylist()
    assert client.python(code) == pytest.approx(expected)


def test_the_nights_leave_the_local_table(client, private, nights, local_rows, monkeypatch):
    monkeypatch.setattr(nights, "model", private / "model")
    nights.run(client, "table:sentences", "table:first", "table:second")
    assert client.rows("sentences") == local_rows


def test_scores_become_topics(client, private, tiny_encoder):
    (private / "topics.yaml").write_text("topics: [{name: battery}, {name: noise}]")
    options = ["--model", private / "model", "--input", "table:first", "--unit", "clause"]
    clauses = client("score", *options, "--output", "table:clauses")["clauses"]

    options = ["--topics", private / "topics.yaml", "--set", f"topics.encoder={tiny_encoder}"]
    found = client("topics", "--scores", "table:clauses", "--output", private / "topics", *options)

    assert {topic["name"] for topic in found["topics"]} == {"battery", "noise"}
    assert client.sql("select count(*) from clauses_mentions") == [[clauses]]


def test_a_server_without_encryption_keeps_no_text_in_its_scratch_files(client, processes):
    shuffling = """
shuffled = spark.range(4, numPartitions=2).selectExpr("id", "concat('{}', id) as text").repartition(2, "id")
result = len(shuffled.collect())"""

    def holds(text):
        for file in (processes.folder / "scratch").rglob("shuffle_*.data"):
            with suppress(FileNotFoundError):
                if text.encode() in file.read_bytes():
                    return True
        return False

    client.python('spark.conf.set("spark.sql.shuffleDependency.fileCleanup.enabled", "false")')
    assert client.python(shuffling.format("Kept before")) == 4
    assert holds("Kept before")

    client.python("from gicf_jobs.spark import session")
    client.python("session.start_spark(session.SparkSettings().with_encrypted_scratch())")
    assert client.python(shuffling.format("Gone after")) == 4
    time.sleep(2)  # Spark deletes them in the background.
    assert not holds("Gone after")
