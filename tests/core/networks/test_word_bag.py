import json

import numpy as np
import pytest
from safetensors.numpy import save

from gicf_core.arrays import unit
from gicf_core.encoders import Runtime, load_encoder
from gicf_core.networks.word_bag import distil
from gicf_core.text.vocabulary import Vocabulary


@pytest.mark.parametrize("seed", range(3))
def test_a_teacher_that_is_a_bag_of_words_is_learned_again(seed):
    rng, vocabulary = np.random.default_rng(seed), Vocabulary([f"w{number}" for number in range(300)], "literal")
    table = rng.normal(size=(len(vocabulary), 24)) * rng.uniform(0.2, 2, (len(vocabulary), 1))
    config = {"kind": "word_bag", "precisions": ["float32"], "words": vocabulary.words}
    teacher = load_encoder(
        {"encoder.json": json.dumps(config), "encoder.safetensors": save({"words": table})}, Runtime()
    )
    sentences = [" ".join(rng.choice(vocabulary.words[1:], rng.integers(1, 12))) for _ in range(3_000)]
    assert teacher.encode(["w1 w2 w1", ""]) == pytest.approx(
        np.stack([2 * table[2] + table[3], np.zeros(24)]), abs=1e-5
    )

    student = load_encoder(distil(teacher, "teacher", vocabulary, sentences[100:]), Runtime())

    ours, theirs = (unit(each.encode(sentences[:100])) for each in (student, teacher))
    assert np.abs(ours @ ours.T - theirs @ theirs.T).mean() < 0.03
