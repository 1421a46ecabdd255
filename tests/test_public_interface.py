"""The calls, flags and settings that the user docs show, which must keep working."""

import inspect
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from gicf_jobs.cli import app
from gicf_jobs.config import Settings

CALLS = {
    "gicf_core:SentimentModel.load": "path precision device",
    "gicf_core:SentimentModel.score_sentences": "self sentences",
    "gicf_core:SentimentModel.score_reviews": "self reviews unit",
    "gicf_core:GICF": "group_weight gamma batch_size epochs learning_rate weight_decay class_weight random_state",
    "gicf_core:GICF.fit": "self X y groups",
    "gicf_core:GICF.predict": "self X",
    "gicf_core:GICF.predict_proba": "self X",
    "gicf_core:GICF.decision_function": "self X",
    "gicf_jobs:score_dataframe": "df model text_col unit",
    "gicf_jobs:SentimentScorer": "model inputCol unit",
}
SHARED = "config set master text-col rating-col date-col id-col keep json"
TRAINING = "preset input workdir test-input by no-score"
COMMANDS = {
    **dict.fromkeys(["prepare", "pretrain", "embed", "train"], TRAINING),
    "run": f"{TRAINING} topics labels retrain",
    "demo": "preset workdir",
    "sweep": f"{TRAINING} vary",
    "score": "model input output overwrite unit topics",
    "explain": "model unit",
    "rescore": "model input output mode dry-run updated-col unit topics",
    "forget": "ids output dry-run readmit",
    "bundle": "output",
    "report": "scores output by topics",
    "topics": "scores output by topics count model labels",
    "entities": "model input by entity alias output",
    "evaluate": "model reviews sentences workdir",
    "fetch": "output url",
    "compare": "",
    "promote": "model to reviews sentences",
}
SETTINGS = """
preset seed precision input.text_col input.rating_col input.date_col input.updated_col input.id_col input.keep
input.rating_scale input.date_order input.max_rejected_share input.max_review_chars input.max_sentences input.format
input.encoding input.separator input.quoting input.header input.sheet prepare.labels prepare.min_count encoder.name
encoder.pooling encoder.prefix encoder.layers encoder.tune_layers pretrain.steps pretrain.batch_reviews
pretrain.learning_rate pretrain.workers pretrain.checkpoint_steps teacher.model teacher.sentences train.max_reviews
train.group_weight train.gamma train.batch_reviews train.steps_per_batch train.epochs train.learning_rate
train.weight_decay neutral.band neutral.coverage neutral.sentences evaluate.max_reviews rescore.max_deleted_share
rescore.hold_deletions rescore.file_reviews spark.master spark.driver_memory mlflow.experiment
topics.encoder cascade.share mlflow.upload_report topics.llm.url topics.llm.model report.max_reviews
"""


@pytest.mark.parametrize("name", CALLS)
def test_a_call_keeps_its_path_and_the_order_of_its_arguments(name):
    wanted = CALLS[name].split()
    assert list(inspect.signature(pkgutil.resolve_name(name)).parameters)[: len(wanted)] == wanted


def test_commands_keep_their_flags_and_settings_their_keys():
    commands = typer.main.get_command(app).commands
    for name, flags in COMMANDS.items():
        offered = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {f"--{flag}" for flag in f"{flags} {SHARED}".split()} <= offered, name
    assert set(SETTINGS.split()) <= set(Settings().public())


@pytest.mark.parametrize("start", [["-m", "gicf_jobs"], [Path(__file__).parents[1] / "jobs" / "submit.py"]])
def test_each_way_to_start_works(start):
    assert "rescore" in subprocess.check_output([sys.executable, *start, "--help"], text=True)
