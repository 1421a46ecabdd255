"""Choosing GPUs, on a machine that has none."""

from dataclasses import replace

import pyarrow as pa
import pytest
import torch

from gicf_core import SentimentModel
from gicf_jobs.spark import gpus
from gicf_jobs.spark.workers import ship_model

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


@pytest.fixture
def nvidia_driver(monkeypatch, tmp_path):
    """An nvidia-smi that lists two cards. What torch can do with them is found out afresh."""
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla T4'\necho 'GPU 1: Tesla T4'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    gpus._working_gpus.cache_clear()
    yield
    gpus._working_gpus.cache_clear()


def pretend_cards(monkeypatch, count, working):
    def ones(size, device):
        if device not in working:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return torch.tensor([1.0])

    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch, "ones", ones)


@pytest.mark.parametrize(
    ("count", "working", "expected"),
    [(2, ["cuda:0", "cuda:1"], 2), (2, ["cuda:0"], 0), (0, [], 0)],
    ids=["both work", "one is too old", "torch sees none"],
)
def test_the_machines_gpus_are_used_only_if_all_work_and_never_left_silently(
    spark, nvidia_driver, monkeypatch, capsys, count, working, expected
):
    pretend_cards(monkeypatch, count, working)
    assert gpus.local_gpus(spark) == expected
    assert ("GPUs are left unused" in capsys.readouterr().err) == (expected == 0)


def test_gpus_that_the_user_hid_are_left_without_a_warning(spark, nvidia_driver, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (gpus.local_gpus(spark), capsys.readouterr().err) == (0, "")


def test_a_float_transformer_is_spread_over_the_machines_gpus(spark, opinion_model, paper_model, monkeypatch):
    monkeypatch.setattr("gicf_jobs.spark.workers.local_gpus", lambda spark: 3)
    for folder in (opinion_model, paper_model):
        assert ship_model(spark, SentimentModel.load(folder)).local_gpus == 0
    shipped = ship_model(spark, SentimentModel.load(opinion_model, precision="float16"))
    assert (shipped.tasks_for(spark, 10**12), replace(shipped, local_gpus=0).tasks_for(spark, 1)) == (6, 2)

    # In place of a model, each task builds the name of the device that the model would be put on.
    probe = replace(shipped, name="probe", build=lambda files, runtime: runtime.device)

    def device(batches):
        from unittest.mock import patch

        with patch.dict("os.environ", CUDA_VISIBLE_DEVICES="0,1,2"), patch("gicf_jobs.spark.gpus._check_device"):
            chosen = probe.get()
        for _ in batches:
            yield pa.record_batch({"device": [chosen]})

    rows = spark.range(4, numPartitions=4).mapInArrow(device, "device string").collect()
    assert [row.device for row in rows] == ["cuda:0", "cuda:1", "cuda:2", "cuda:0"]
