import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

pytestmark = pytest.mark.slow


def leading_worker(spark):
    """Of the Python workers that Spark's daemon forked, only the first rank listens for peers."""
    jvm = psutil.Process(spark.sparkContext._gateway.proc.pid)
    for worker in (worker for daemon in jvm.children() for worker in daemon.children()):
        with suppress(psutil.NoSuchProcess):
            if any(connection.status == psutil.CONN_LISTEN for connection in worker.net_connections()):
                return worker
    raise AssertionError("Pretraining ended before a worker could be killed.")


def test_pretraining_resumes_after_a_killed_worker(gicf, spark, sample_reviews, tmp_path, capsys):
    options = ["--preset", "paper", "--set", "pretrain.checkpoint_steps=10", "--set", "pretrain.workers=2"]
    calm, troubled = tmp_path / "calm", tmp_path / "troubled"
    for workdir in (calm, troubled):
        gicf("prepare", "--input", sample_reviews, "--workdir", workdir, *options)
    gicf("pretrain", "--workdir", calm, *options)

    def kill_after_the_first_checkpoint():
        deadline = time.monotonic() + 300
        while not any((troubled / "encoder").glob(".staging-*/checkpoint/checkpoint.pt")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        leading_worker(spark).kill()

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_after_the_first_checkpoint)
        gicf("pretrain", "--workdir", troubled, *options)
        killing.result()

    assert "Resuming from step" in capsys.readouterr().err
    weights = [(each / "encoder" / "files" / "encoder.safetensors").read_bytes() for each in (calm, troubled)]
    assert weights[0] == weights[1]
