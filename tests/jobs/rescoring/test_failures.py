"""Each failure leaves the previous table whole or the new one complete, and the next run finishes the work."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from pyspark.sql.types import StructType

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.table_scoring import TableScoring
from gicf_jobs.rescoring.applying import rescore
from gicf_jobs.stores.delta_log import DeltaSnapshot
from gicf_jobs.stores.delta_work import DeltaWork
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.schema import own_fields
from gicf_jobs.stores.store import ConflictError
from gicf_jobs.tracking.runs import connect


def latest_run():
    client = connect()
    return client.search_runs([client.get_experiment_by_name("gicf").experiment_id], max_results=1)[0]


def test_write_errors_leave_the_table_and_the_finished_work(warehouse, reviews, failing_writes):
    warehouse.rescore(reviews[:10])
    today = [{**reviews[0], "text": "Changed my mind."}, *reviews[1:20], {**reviews[20], "text": ""}]

    with failing_writes(), pytest.raises(Exception, match=r"(?i)lzo"):
        warehouse.rescore(today)
    warehouse.assert_holds(reviews[:10])
    assert (latest_run().data.tags["gicf.command"], latest_run().info.status) == ("rescore", "FAILED")

    # This write comes after all the scoring.
    (obstacle := warehouse.table / "_rejected").write_text("")
    with pytest.raises(OSError, match="_rejected"):
        warehouse.rescore(today)
    warehouse.assert_holds(reviews[:10])
    obstacle.unlink()

    today[15] = {**today[15], "text": "Edited after it was scored."}
    result = warehouse.rescore(today)
    assert (result["reviews_recovered"], result["reviews_scored"]) == (10, 1)
    warehouse.assert_holds(today[:20])
    assert warehouse.finished_work() == []


def test_of_two_runs_at_once_exactly_one_commits(warehouse, reviews):
    warehouse.rescore(reviews[:10])
    sources = [reviews[:20], reviews[:25]]
    requests = [warehouse.request(source) for source in sources]

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(rescore, request, f"run-{index}") for index, request in enumerate(requests)]

    errors = [run.exception() for run in runs]
    winner = errors.index(None)
    assert isinstance(errors[1 - winner], ConflictError)
    warehouse.assert_holds(sources[winner])
    warehouse.rescore(sources[1 - winner])
    warehouse.assert_holds(sources[1 - winner])


def test_one_of_many_simultaneous_commits_gets_each_version(tmp_path):
    location, writers = Location.parse(tmp_path), 6
    together = threading.Barrier(writers)

    def commit(table, run_id):
        together.wait()
        with DeltaWork(table, "recipe", run_id).kept_on_failure():
            table.commit([], [], Origin(schema=StructType(own_fields("sentence"))), run_id)

    for version in range(3):
        tables = [DeltaSnapshot.open(location) for _ in range(writers)]
        with ThreadPoolExecutor(writers) as pool:
            errors = [run.exception() for run in [pool.submit(commit, t, f"run-{i}") for i, t in enumerate(tables)]]
        assert sum(isinstance(error, ConflictError) for error in errors) == writers - 1
        assert DeltaSnapshot.open(location).version == version


def test_a_failed_overwrite_leaves_the_old_scores(warehouse, reviews, failing_writes):
    output = warehouse.folder / "parquet"
    score = ["score", "--model", warehouse.model, "--output", output, "--overwrite", "--input"]
    warehouse.gicf(*score, warehouse.source(reviews[:5]))
    before = {path: path.read_bytes() for path in output.iterdir()}

    with failing_writes(), pytest.raises(Exception, match=r"(?i)lzo"):
        warehouse.gicf(*score, warehouse.source(reviews[5:9]))

    assert {path: path.read_bytes() for path in output.iterdir()} == before
    assert output / "_SUCCESS" in before and len(set(pq.read_table(output)["review_id"].to_pylist())) == 5
    assert (latest_run().data.tags["gicf.command"], latest_run().info.status) == ("score", "FAILED")


def test_an_unreachable_mlflow_server_stops_the_run_before_spark(warehouse, reviews, gicf_process):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Held but not listening, so that nothing else can take the port.
        server = f"127.0.0.1:{closed.getsockname()[1]}"
        ended = gicf_process(*warehouse.arguments(reviews[:2]), env={"MLFLOW_TRACKING_URI": f"http://{server}"})

    assert ended.returncode == 1
    assert ended.stderr == f"Error: The MLflow server at {server} does not answer. Check MLFLOW_TRACKING_URI.\n"
    assert not warehouse.table.exists()


def test_a_writer_feature_that_deltalake_lacks_is_refused_before_scoring(warehouse, reviews):
    warehouse.rescore(reviews[:2])
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["rowTracking", "domainMetadata"]}
    (warehouse.table / "_delta_log" / f"{1:020}.json").write_text(json.dumps({"protocol": protocol}))
    with pytest.raises(InputError, match="rowTracking"):
        warehouse.rescore(reviews[:3])


def test_the_files_of_attempts_that_spark_did_not_accept_are_left_out(warehouse, reviews, monkeypatch):
    """Every task runs twice, and leaves what a speculative twin or an attempt killed after its write would."""
    write = TableScoring.write_files
    monkeypatch.setattr(TableScoring, "write_files", lambda *arguments: [write(*arguments), write(*arguments)][1])

    warehouse.rescore(reviews[:10])
    options = ["--model", warehouse.model, "--input", warehouse.source(reviews[:10])]
    scored = warehouse.gicf("score", *options, "--output", warehouse.folder / "parquet")

    warehouse.assert_holds(reviews[:10])
    assert pq.read_table(warehouse.folder / "parquet").num_rows == scored["sentences"] == len(warehouse.rows())
