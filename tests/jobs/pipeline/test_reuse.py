"""A model must not depend on what ran earlier in its work folder."""

import shutil

from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location


def summary_of(folder):
    return Output.read(Location.parse(folder)).summary


def test_another_number_of_workers_pretrains_again(gicf, paper_copy):
    options = ["--preset", "paper", "--workdir", paper_copy[0], "--set", "pretrain.steps=3"]
    assert gicf("pretrain", *options, "--set", "pretrain.workers=1")["metrics"]["pretrain.workers"] == 1
    assert gicf("pretrain", *options)["metrics"]["pretrain.workers"] == 2


def test_the_cores_that_embed_do_not_change_the_model(gicf, paper_run, paper_copy, monkeypatch):
    workdir, _ = paper_copy
    for folder in ("vectors", "model"):
        shutil.rmtree(workdir / folder)
    monkeypatch.setattr("gicf_jobs.spark.workers.Shipped.slots", lambda self, spark: 3)
    gicf("embed", "--preset", "paper", "--workdir", workdir)
    assert gicf("train", "--preset", "paper", "--workdir", workdir)["model_id"] == paper_run[1]["model_id"]


def test_a_precision_chosen_for_a_gpu_is_not_kept_without_one(
    gicf, sample_reviews, tiny_encoder, tmp_path, monkeypatch
):
    options = ["--input", sample_reviews, "--workdir", tmp_path, "--set", f"encoder.name={tiny_encoder}"]
    gicf("prepare", *options)
    with monkeypatch.context() as patch:
        patch.setattr("gicf_jobs.pipeline.pretrain.job.local_gpus", lambda spark: 1)
        gicf("pretrain", *options)
    assert summary_of(tmp_path / "encoder")["precision"] == "float16"
    gicf("pretrain", *options)
    assert summary_of(tmp_path / "encoder")["precision"] == "int8"
