"""The further encoders that a model of format 2 may carry. These are tiny, and go with the stored model."""

import json

import numpy as np
import pytest

from gicf_core import SentimentModel
from gicf_core.encoders import TOPICS_PART, Runtime, load_encoder, part_of


@pytest.fixture
def parts(opinion_model):
    return {file.name: file.read_bytes() for file in (opinion_model.parent / "parts").iterdir()}


@pytest.fixture
def stored(opinion_model):
    return json.loads((opinion_model.parent / "parts.json").read_text())


def test_a_stored_cascade_keeps_its_routes_and_readings(opinion_model, parts, stored):
    model, sentences = SentimentModel.load(opinion_model, precision="float32"), stored["sentences"]
    vectors = load_encoder(model.files | parts, Runtime()).encode(sentences)
    assert np.isclose(vectors, model.embed(sentences), atol=1e-5).all(axis=1).tolist() == [False, False, True, True]
    *readings, opinion = model.head.read(vectors)
    np.testing.assert_allclose(readings, stored["cascade"], atol=1e-3)
    assert not opinion.any()  # A head of format 2 has no such layer.


def test_a_stored_topic_encoder_keeps_its_vectors(parts, stored):
    vectors = load_encoder(part_of(parts, TOPICS_PART), Runtime()).encode(stored["sentences"])
    np.testing.assert_allclose(vectors, stored["topics"], atol=1e-4)
