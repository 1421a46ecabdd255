import json
import shutil

import numpy as np
import pytest

from gicf_core.encoders import Runtime, load_encoder, read_config
from gicf_core.errors import InputError
from gicf_core.networks.hub import load_pretrained
from gicf_core.networks.transformer import TransformerNetwork


@pytest.fixture
def max_pooled(tiny_encoder, tmp_path):
    (shutil.copytree(tiny_encoder, folder := tmp_path / "encoder") / "1_Pooling").mkdir()
    flags = {"pooling_mode_mean_tokens": False, "pooling_mode_max_tokens": True}
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(flags))
    return folder


def test_max_pooling_is_followed_and_a_cpu_does_not_round_to_half_precision(max_pooled):
    texts = ["the battery is great", "it is awful", "great"]
    files = TransformerNetwork(*load_pretrained(str(max_pooled), None, None, None), 0, texts).export()
    assert read_config(files)["pooling"] == "max"
    exact = load_encoder(files, Runtime("float32")).encode(texts)
    for precision in ("float16", "bfloat16"):
        assert np.array_equal(load_encoder(files, Runtime(precision)).encode(texts), exact)


def test_a_dense_layer_is_refused_unless_the_pooling_is_set(max_pooled):
    (max_pooled / "modules.json").write_text(json.dumps([{"type": "sentence_transformers.models.Dense"}]))
    with pytest.raises(InputError, match="a Dense layer"):
        load_pretrained(str(max_pooled), None, None, None)
    assert read_config(load_pretrained(str(max_pooled), None, "mean", None)[1])["pooling"] == "mean"
