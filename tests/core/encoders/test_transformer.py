import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from gicf_core.encoders import Runtime, load_encoder, read_config
from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.errors import InputError
from gicf_core.networks.base import Lesson
from gicf_core.networks.hub import load_pretrained
from gicf_core.networks.pretraining import Plan, Pretrainer
from gicf_core.networks.transformer import TransformerNetwork

SENTENCES = ["the battery is great", "the screen is awful", "not good", "", "i love it [SEP] 👎"]


@pytest.fixture(scope="module")
def sample(sample_reviews):
    return [json.loads(line)["text"][:60] for line in sample_reviews.read_text().splitlines()[:60]]


def network(folder, sample, pooling=None, prefix=None, tune_layers=0):
    return TransformerNetwork(*load_pretrained(str(folder), None, pooling, prefix), tune_layers, sample)


@pytest.fixture(scope="module")
def files(tiny_encoder, sample):
    return network(tiny_encoder, sample, prefix="the: ").export()


def test_vectors_match_hugging_faces_own(tiny_encoder, files):
    tokens = transformers.AutoTokenizer.from_pretrained(tiny_encoder)(f"the: {SENTENCES[0]}", return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(tiny_encoder)(**tokens).last_hidden_state.mean(dim=1)
    np.testing.assert_allclose(load_encoder(files, Runtime()).encode(SENTENCES[:1]), expected.detach(), atol=1e-5)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_vector_does_not_depend_on_its_batch(files, sample, precision):
    encoder = load_encoder(files, Runtime(precision))
    alone = np.vstack([encoder.encode([sentence]) for sentence in SENTENCES])
    np.testing.assert_allclose(encoder.encode([*SENTENCES, *sample, *SENTENCES])[:5], alone, atol=1e-5)


def test_int8_stays_close_to_float32(files, sample):
    exact, rounded = (load_encoder(files, Runtime(precision)).encode(sample) for precision in ("float32", "int8"))
    assert 0 < np.linalg.norm(rounded - exact) < 0.1 * np.linalg.norm(exact - exact.mean(axis=0))


def test_a_large_table_of_tokens_is_stored_smaller_and_reads_alike(tiny_encoder, files, sample, monkeypatch):
    monkeypatch.setattr("gicf_core.networks.quantisation.LARGE_TABLE_ROWS", 100)
    smaller = network(tiny_encoder, sample, prefix="the: ").export()
    exact = load_encoder(files, Runtime()).encode(sample)
    spread = np.linalg.norm(exact - exact.mean(axis=0))
    for precision, name, error in (("float32", "encoder.safetensors", 0.01), ("int8", "encoder.onnx", 0.1)):
        assert len(smaller[name]) < 0.9 * len(files[name])
        assert np.linalg.norm(load_encoder(smaller, Runtime(precision)).encode(sample) - exact) < error * spread


def test_a_sentence_longer_than_the_window_is_read_whole(files):
    pieces, start = Wordpieces(files), "the battery " * 100
    (windows,), ((bare,),) = pieces.windows([start + "awful"]), pieces.windows([""])
    assert all(len(window) <= read_config(files)["window"] and window[:3] == bare[:3] for window in windows)
    assert sum(len(window) - len(bare) for window in windows) == 201
    good, bad = load_encoder(files, Runtime()).encode([start + "great", start + "awful"])
    assert not np.allclose(good, bad, atol=1e-4)


def test_unknown_emoji_are_read_by_name_and_special_tokens_as_text(files):
    emoji, name, typed = (each[0] for each in Wordpieces(files).windows(["👎", "thumbs down", "[SEP]"]))
    assert emoji == name
    assert typed.count(typed[-1]) == 1


def test_declared_pooling_and_prefix_are_followed(tiny_encoder, tmp_path):
    def described(folder):
        config = read_config(load_pretrained(str(folder), 1, None, None)[1])
        return config["pooling"], config["prefix"], config["architecture"]["num_hidden_layers"]

    folder = shutil.copytree(tiny_encoder, tmp_path / "my-e5-copy")
    assert (described(tiny_encoder), described(folder)) == (("mean", "", 1), ("mean", "query: ", 1))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    (folder / "config_sentence_transformers.json").write_text('{"prompts": {"Classification": "topic: "}}')
    assert described(folder) == ("cls", "topic: ", 1)


def test_a_folder_that_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"encoder\.name"):
        load_pretrained(str(tmp_path), None, None, None)


@pytest.mark.parametrize("pooling", ["mean", "cls", "last"])
def test_tuning_moves_only_the_top_layers(tiny_encoder, sample, pooling):
    tuned = network(tiny_encoder, sample, pooling, tune_layers=1)
    before = {name: weight.clone() for name, weight in tuned.pooled.state_dict().items()}
    trainer = Pretrainer(tuned, Plan(20, 1e-3, 0))
    trainer.run(iter([Lesson([SENTENCES[:1], SENTENCES[1:3]], [1.0, 0.0])] * 20))
    moved = [name for name, weight in tuned.pooled.state_dict().items() if not torch.equal(weight, before[name])]
    assert moved
    assert all(".layer.1." in name for name in moved)
    assert trainer.losses[-1] < trainer.losses[0] - 0.1


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_half_precision_on_a_gpu_stays_close(files, sample):
    on_gpu = load_encoder(files, Runtime("float16", "cuda:0")).encode(sample)
    np.testing.assert_allclose(on_gpu, load_encoder(files, Runtime()).encode(sample), atol=0.01)


@pytest.mark.parametrize("pooling", ["mean", "cls", "last", "max"])
def test_a_gpus_padded_buckets_give_the_same_vectors_on_a_cpu(files, sample, pooling, monkeypatch):
    files = {**files, "encoder.json": json.dumps(read_config(files) | {"pooling": pooling}).encode()}
    encoder, texts = load_encoder(files, Runtime()), [*SENTENCES, *sample, "the battery " * 100]
    exact = encoder.encode(texts)
    monkeypatch.setattr("gicf_core.encoders.transformer.TOKENISE_SENTENCES", 7)
    encoder._buckets = [16, 32, read_config(files)["window"]]
    np.testing.assert_allclose(encoder.encode(texts), exact, atol=1e-5)
