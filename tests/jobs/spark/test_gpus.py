"""The GPUs are only counted here, so a task that takes one falls back to the CPU, with a warning."""

from dataclasses import replace

import pyarrow as pa
import pytest
import torch

from gicf_core import SentimentModel
from gicf_jobs.spark import gpus
from gicf_jobs.spark.workers import ship_model

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


def test_a_driver_without_a_usable_gpu_changes_nothing(spark, monkeypatch, tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert gpus.local_gpus(spark) == 0


def test_a_float_transformer_is_spread_over_the_machines_gpus(spark, opinion_model, paper_model, monkeypatch):
    monkeypatch.setattr("gicf_jobs.spark.workers.local_gpus", lambda spark: 3)
    for folder in (opinion_model, paper_model):
        assert ship_model(spark, SentimentModel.load(folder)).local_gpus == 0
    shipped = ship_model(spark, model := SentimentModel.load(opinion_model, precision="float16"))
    assert (shipped.tasks_for(spark, 10**12), replace(shipped, local_gpus=0).tasks_for(spark, 1)) == (6, 2)

    def device(batches):
        import torch

        from gicf_jobs.spark.gpus import task_device

        score = shipped.get().score_sentences(["Good."])
        available, torch.cuda.is_available = torch.cuda.is_available, lambda: True
        chosen, torch.cuda.is_available = task_device(shipped.local_gpus), available
        for _ in batches:
            yield pa.record_batch({"device": [chosen], "score": score})

    rows = spark.range(4, numPartitions=4).mapInArrow(device, "device string, score double").collect()
    assert [row.device for row in rows] == ["cuda:0", "cuda:1", "cuda:2", "cuda:0"]
    assert [row.score for row in rows] == pytest.approx([*model.score_sentences(["Good."])] * 4)
