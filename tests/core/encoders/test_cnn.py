import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core.encoders import Runtime, chunk_table, load_encoder
from gicf_core.encoders.torch_cnn import CnnShape, SentenceCnn, TorchCnnEncoder
from gicf_core.text.vocabulary import Vocabulary

WORDS = list("abcdefgh")
SENTENCES = st.lists(st.lists(st.sampled_from([*WORDS, "z"]), max_size=12).map(" ".join), min_size=1, max_size=5)


@pytest.fixture(scope="module", params=[CnnShape(10, 6, 5, 4), CnnShape(8, 12, 3, 1, mixed_size=5)])
def cnn(request):
    torch.manual_seed(0)
    return SentenceCnn(Vocabulary(WORDS, "paper"), request.param).requires_grad_(False)


def textbook(cnn, sentence):
    """One sentence, through torch's own padded convolution and a stable sort."""
    words = cnn.words(torch.tensor(cnn.vocabulary.encode([sentence])[0]).long())
    padded = torch.nn.functional.pad(words.T, (cnn.shape.width - 1,) * 2)
    maps = cnn.convolution(padded[None])[0]
    kept = maps.round(decimals=5).argsort(dim=1, descending=True, stable=True)[:, : cnn.shape.keep].sort(dim=1).values
    vector = maps.gather(1, kept).flatten().tanh()
    return (cnn.mix(vector).tanh() if cnn.mix else vector).numpy()


@settings(max_examples=50)
@given(sentences=SENTENCES)
def test_packed_and_folded_forms_match_the_textbook_one(cnn, sentences):
    files, expected = cnn.export(cnn.words.weight), [textbook(cnn, sentence) for sentence in sentences]
    for encoder in (load_encoder(files, Runtime()), TorchCnnEncoder(files, "cpu")):
        np.testing.assert_allclose(encoder.encode(sentences), expected, atol=1e-5)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_same_vectors(cnn):
    files, sentences = cnn.export(cnn.words.weight), ["a b c d e f", "z", ""]
    on_cpu, on_gpu = (load_encoder(files, Runtime(device=device)).encode(sentences) for device in ("cpu", "cuda:0"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5)


@settings(max_examples=60)
@given(st.lists(st.lists(st.text("ab z.'é👎\t\xa0\x00") | st.text(), max_size=6), max_size=4))
def test_the_chunk_table_matches_plain_tokenising_even_as_it_overflows(batches):
    vocabulary = Vocabulary([*WORDS, ".", "é"], "literal")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunk_table, "MIN_SLOTS", 8)
        patch.setattr(chunk_table, "MAX_CHUNKS", 10)
        table = chunk_table.ChunkTable(vocabulary.encode_chunks)
        for sentences in batches:
            for quick, plain in zip(table.encode(sentences), vocabulary.encode(sentences), strict=True):
                assert quick.tolist() == plain.tolist()
