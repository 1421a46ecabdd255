"""Real servers on loopback, and the nights that every platform must end with the same table."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from gicf_core.errors import GicfError

FETCHED = Path(__file__).parents[2] / ".platforms"
PATIENCE_S = 600
COMPARED = ("review_id", "sentence_index", "review_hash", "sentence", "label", "rating", "product", "model_id", "score")


class Processes:
    """What one test module has started."""

    fetched = FETCHED

    def __init__(self, folder):
        self.folder, self.started = folder, []
        dropped = ("PYSPARK", "PYTHONPATH", "AWS_", "SPARK_", "HADOOP_")
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
        self.environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}

    @staticmethod
    def jars(*names):
        return ":".join(str(jar) for name in names for jar in sorted((FETCHED / name).glob("*.jar")))

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as free:
            return free.getsockname()[1]

    def start(self, name, command, variables=None, **options):
        with (self.folder / f"{name}.log").open("w") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.folder, "text": True} | options
            process = psutil.Popen([*map(str, command)], env=self.environment | (variables or {}), **options)
        self.started.append(process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def driver(self, name, conf, variables=None, master="local[2]"):
        """A Spark session in another process, whose jars and version may differ from this one's."""
        settings = json.dumps({"master": master, "conf": {"spark.sql.shuffle.partitions": 2, **conf}})
        command = [sys.executable, Path(__file__).with_name("driver.py"), settings]
        return Driver(self.start(name, command, variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def wait_for(self, condition, process):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert process.poll() is None, f"A process ended; see {self.folder}"
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def wait_for_port(self, port, process):
        def answers():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.wait_for(answers, process)
        self.assert_on_loopback(process)

    @staticmethod
    def assert_on_loopback(process):
        family = [process, *process.children(recursive=True)]
        listening = {each.laddr.ip for member in family for each in member.net_connections() if each.status == "LISTEN"}
        assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}

    @staticmethod
    def kill(process):
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


class Driver:
    def __init__(self, process):
        self.process = process

    def __call__(self, *arguments):
        self.send([*map(str, arguments)])
        return self.receive()

    def python(self, code):
        """The value that the code gives to `result`."""
        self.send(code)
        return self.receive()

    def sql(self, query):
        return self.python(f"result = [list(row) for row in spark.sql({query!r}).collect()]")

    def rows(self, table):
        return sorted(map(list, self.sql(f"select {', '.join(COMPARED)} from {table}")))

    def send(self, order):
        print(json.dumps(order), file=self.process.stdin, flush=True)

    def receive(self):
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise (GicfError if answer["expected"] else RuntimeError)(answer["error"])
        return answer["result"]


class Nights:
    """Two snapshots and an erasure. The second edits, blanks, deletes and adds reviews."""

    def __init__(self, folder, sample_reviews, model):
        self.folder, self.model = folder, model
        rows = [json.loads(line) for line in sample_reviews.read_text().splitlines()]
        rows = [{key: row[key] for key in ("review_id", "product", "rating", "text")} for row in rows[:100]]
        edited = [row | {"text": row["text"] + " Then it broke."} for row in rows[3:8]]
        second = [*edited, rows[8] | {"text": " "}, rows[9] | {"text": "<br />"}, *rows[10:]]
        for name, reviews in (("first", rows[:90]), ("second", second)):
            pq.write_table(pa.Table.from_pylist(reviews), folder / f"{name}.parquet")
        self.first, self.second, self.ids = folder / "first.parquet", folder / "second.parquet", folder / "ids.txt"
        self.ids.write_text(f"{rows[20]['review_id']}\n{rows[4]['review_id']}\n")
        self.erased_text = rows[20]["text"].split(". ")[0]

    def rescoring(self, source, output, model=None):
        named = ["--model", model or self.model, "--input", source, "--output", output]
        return ["rescore", *map(str, named), "--mode", "snapshot", "--keep", "product"]

    def run(self, gicf, output, first=None, second=None):
        assert gicf(*self.rescoring(first or self.first, output))["reviews_new"] == 90
        night = gicf(*self.rescoring(second or self.second, output))
        assert [night[f"reviews_{name}"] for name in ("new", "scored", "deleted", "blanked")] == [10, 15, 3, 2]
        assert night["rejected"] == {"blank_text": 1, "no_sentences": 1}
        assert gicf("forget", "--ids", self.ids, "--output", output)["reviews_forgotten"] == 2

    @staticmethod
    def delta_rows(uri, options=None):
        rows = pa.table(DeltaTable(uri, storage_options=options).scan()).select(COMPARED).to_pylist()
        return sorted([*row.values()] for row in rows)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    assert FETCHED.is_dir(), "Run scripts/fetch-platforms.sh first."
    yield (own := Processes(tmp_path_factory.mktemp("platform")))
    for process in own.started:
        own.kill(process)


@pytest.fixture(scope="session")
def nights(tmp_path_factory, sample_reviews, paper_model):
    return Nights(tmp_path_factory.mktemp("nights"), sample_reviews, paper_model)


@pytest.fixture(scope="session")
def local_rows(gicf, nights):
    """The table that the nights leave in a folder on this machine. A score's last bits depend on its batch."""
    nights.run(gicf, nights.folder / "table")
    return [[*others, pytest.approx(score, abs=1e-6)] for *others, score in nights.delta_rows(nights.folder / "table")]


@pytest.fixture(scope="session")
def assert_scored_locally(sample_reviews):
    """That a work folder's scores are what its model gives the sample here, without Spark."""
    from gicf_core import SentimentModel

    def check(workdir):
        texts = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()]
        expected = SentimentModel((workdir / "model").read_files()).score_reviews(texts)
        parts = [pq.read_table(pa.BufferReader(file.read_bytes())) for file in (workdir / "scores").parquet_files()]
        found = pa.concat_tables(parts).sort_by([("review_id", "ascending"), ("sentence_index", "ascending")])
        assert found["sentence"].to_pylist() == expected["sentence"].to_pylist()
        assert found["score"].to_pylist() == pytest.approx(expected["score"].to_pylist())

    return check


@pytest.fixture(scope="session")
def delta_conf():
    return {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
    }
