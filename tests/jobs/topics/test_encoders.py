import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gicf_core.arrays import unit
from gicf_core.encoders import TOPICS_PART, Runtime, load_encoder, part_of
from gicf_core.networks.hub_files import PINNED
from gicf_core.text.splitting import Splitter
from gicf_core.text.tokens import tokeniser
from gicf_core.topics.choosing import TOPIC_ENCODER
from gicf_jobs.topics.distilling import distil_topics
from gicf_jobs.topics.encoders import driver_encoder, fetch_encoder, topic_encoder_state


def test_a_converted_encoder_is_kept_for_the_next_process(tiny_encoder):
    files, _ = fetch_encoder(str(tiny_encoder))
    code = "import sys; from gicf_jobs.topics.encoders import fetch_encoder as f; "
    code += "print(len(f(sys.argv[1])[0]['encoder.onnx']), 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, tiny_encoder], text=True)
    assert printed.split() == [str(len(files["encoder.onnx"])), "False"]


def test_other_weights_under_the_same_name_are_another_encoder(tiny_encoder, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    names = [None, TOPIC_ENCODER, str(folder)]
    before = [topic_encoder_state(name) for name in names]
    assert before == [topic_encoder_state(name) for name in names]
    monkeypatch.setitem(PINNED, TOPIC_ENCODER, replace(PINNED[TOPIC_ENCODER], revision="0" * 40))
    (folder / "config.json").write_text("{}")
    assert not set(before) & {topic_encoder_state(name) for name in names}


@pytest.mark.slow
def test_the_stand_in_finds_new_sentences_alike_where_its_teacher_does(sample_reviews):
    reviews = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()]
    sentences = list(dict.fromkeys(Splitter().split_all(reviews).texts.to_pylist()))
    taught, new = sentences[100:], sentences[:100]
    words = sorted(set(" ".join(map(tokeniser("literal"), sentences)).split()))
    bag = load_encoder(part_of(distil_topics(taught, words, None), TOPICS_PART), Runtime())
    vectors = [unit(encoder.encode(new)) for encoder in (bag, driver_encoder(TOPIC_ENCODER))]
    alike = [(each @ each.T)[np.triu_indices(len(new), 1)] for each in vectors]
    assert np.corrcoef(alike)[0, 1] > 0.7
