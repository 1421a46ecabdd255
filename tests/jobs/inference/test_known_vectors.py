"""Known vectors spare the encoder its work, and change no result."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.encoders import WEIGHTS_FILE, Runtime, load_encoder
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.known_vectors import RememberingEncoder, embed_unless_stored
from gicf_jobs.spark.workers import files_to_ship


@pytest.fixture
def model(opinion_model):
    return SentimentModel.load(opinion_model)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that any transformer is given from now on."""
    from gicf_core.encoders.transformer import TransformerEncoder

    texts = []
    encode = TransformerEncoder.encode

    def noting(encoder, sentences):
        texts.extend(map(str, sentences))
        return encode(encoder, sentences)

    monkeypatch.setattr(TransformerEncoder, "encode", noting)
    return texts


def test_a_remembering_encoder_encodes_each_text_once_until_it_is_full(model, encoded, monkeypatch):
    monkeypatch.setattr("gicf_jobs.inference.known_vectors.MOST_KNOWN", 2)
    plain = load_encoder(model.files, Runtime(model.precision))
    texts = ["It is great.", "It broke.", "Too loud."]
    expected = plain.encode(texts)
    encoded.clear()

    encoder = RememberingEncoder(plain)
    encoder.encode(texts)[:] = 0  # A caller may change what it gets.

    np.testing.assert_allclose(encoder.encode(texts[::-1]), expected[::-1], atol=1e-6)
    assert encoded == [*texts, "Too loud."]
    assert encoder.encode([]).shape == (0, expected.shape[1])


def test_sentences_that_the_embed_step_stored_are_not_encoded_again(model, encoded, tmp_path):
    sentences = pa.array(["It  is <b>great</b>.", "Too loud.", "It broke."], pa.large_string())
    expected = model.embed(sentences)
    stored = model.splitter.as_read(sentences.take([0, 2])).to_pylist()
    pq.write_table(pa.table({"sentences": [stored], "vectors": [expected[[0, 2]].tobytes()]}), tmp_path / "a.parquet")
    encoded.clear()

    vectors = embed_unless_stored(model, sentences, (Location.parse(tmp_path / "a.parquet"),))

    np.testing.assert_allclose(vectors, expected, atol=1e-6)
    assert encoded == ["Too loud."]


def test_an_int8_model_travels_without_its_float_weights(model):
    assert model.precision == "int8"
    files = files_to_ship(model.files, "int8")
    assert model.files.keys() - files.keys() == {WEIGHTS_FILE}
    assert WEIGHTS_FILE not in json.loads(files["model.json"])["files"]
    assert SentimentModel(files).score_sentences(["It broke."]) == model.score_sentences(["It broke."])
    assert files_to_ship(model.files, "float32") == model.files
