"""A preset is a list of steps, and only `presets.py` knows the presets by name."""

import re
from pathlib import Path

import pytest

import gicf_core
import gicf_jobs
from gicf_core import SentimentModel
from gicf_jobs.config import load_settings
from gicf_jobs.pipeline import presets

TOY_PRESET = """
from gicf_jobs.pipeline import embed, prepare, train
from gicf_jobs.pipeline.pretrain import job as pretrain
from gicf_jobs.pipeline.steps import Step


def count_words(context, draft):
    words = (context.done["prepare"].location / prepare.VOCABULARY_FILE).read_json()
    return {"metrics": {"count.words": len(words)}}


def toy_steps(settings):
    count = Step(job="count", folder="count", command="prepare", inputs=lambda context: {}, run=count_words)
    method = train.TrainingMethod(reads_context=False, has_rich_encoder=False)
    return [prepare.step("paper"), count, pretrain.review_cnn(), embed.step(), train.step(method)]
"""


def test_a_new_preset_takes_one_file_and_one_line(gicf, sample_reviews, tmp_path, monkeypatch, steps_run):
    (tmp_path / "toy_preset.py").write_text(TOY_PRESET)
    monkeypatch.syspath_prepend(tmp_path)
    defaults = {**presets.PAPER.defaults, "pretrain.steps": 150, "pretrain.workers": 1}
    line = presets.Preset("toy", "toy_preset:toy_steps", defaults=defaults)
    monkeypatch.setattr(presets, "PRESETS", [*presets.PRESETS, line])

    summary = gicf("run", "--preset", "toy", "--input", sample_reviews, "--workdir", tmp_path / "work", "--no-score")
    assert steps_run(summary) == {"prepare", "count", "pretrain", "embed", "train"}
    assert SentimentModel.load(tmp_path / "work" / "model").manifest["preset"] == "toy"


@pytest.mark.parametrize(
    ("assignments", "names"),
    [
        ([], "prepare pretrain embed train"),
        (["cascade.share=0.5"], "prepare pretrain embed full.train student.teach student.pretrain train"),
        (["preset=fast"], "prepare teacher.pretrain teacher.embed teacher.train teach pretrain embed distil train"),
        (["preset=fast", "teacher.model=other", "topics.enabled=false"], "prepare teach pretrain embed train"),
        (["preset=paper"], "prepare pretrain embed train"),
    ],
)
def test_each_preset_lists_its_steps(assignments, names):
    steps = presets.steps_for(presets.apply_preset(load_settings(None, assignments)))
    assert [step.name for step in steps] == names.split()
    assert len({step.folder for step in steps}) == len(steps)


def test_no_other_source_file_names_a_preset():
    names = "|".join(preset.name for preset in presets.PRESETS)
    naming = re.compile(rf"""["'`]({names})["'`]|--preset ({names})""")
    files = [file for package in (gicf_core, gicf_jobs) for file in Path(package.__file__).parent.rglob("*.py")]
    found = {file.name for file in files if naming.search(file.read_text())}
    # Stored models call one of the two styles of tokens "paper", whichever preset trained them.
    # The estimate of a slow scoring names a quicker preset as advice, and never asks which one is running.
    assert found - {"tokens.py", "vocabulary.py", "estimate.py"} == {"presets.py"}
