"""A Hugging Face encoder: int8 through ONNX Runtime on CPUs, floats through torch on any device."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gicf_core.arrays import Floats, Ints, starts_of
from gicf_core.encoders import Files, Runtime, read_config
from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.errors import InputError
from gicf_core.text.columns import Texts, as_strings

ONNX_FILE = "encoder.onnx"
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 512, 32_768
"""On a CPU a batch should stay in cache; on a GPU it should fill the device."""
GPU_BUCKETS = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
"""A GPU gets these few lengths, padded, in place of one small batch for each length."""
PADDING = -1
TOKENISE_SENTENCES = 5_000

Backend = Callable[[list[Ints]], Floats]
"""From batches of token ids, each (sentences, length), to all their pooled vectors in order."""


class TransformerEncoder:
    def __init__(self, files: Files, runtime: Runtime) -> None:
        self._pieces = Wordpieces(files)
        self._size = read_config(files)["size"]
        self._batch_tokens = CPU_BATCH_TOKENS if runtime.device == "cpu" else GPU_BATCH_TOKENS
        window = read_config(files)["window"]
        self._buckets = () if runtime.device == "cpu" else [*(each for each in GPU_BUCKETS if each < window), window]
        if runtime.precision == "int8":
            self._backend = _onnx_backend(files, runtime)
        else:
            from gicf_core.encoders.torch_transformer import torch_backend

            self._backend = torch_backend(files, runtime)

    def encode(self, sentences: Texts) -> Floats:
        sentences = as_strings(sentences)
        rows = {sentence: row for row, sentence in enumerate(dict.fromkeys(sentences))}
        distinct = list(rows)
        vectors = np.empty((len(distinct), self._size), dtype=np.float32)
        parts = [slice(first, first + TOKENISE_SENTENCES) for first in range(0, len(distinct), TOKENISE_SENTENCES)]
        with ThreadPoolExecutor(1) as ahead:  # On a GPU, the next part is tokenised during this one's forward pass.
            tokenised = (ahead.map if self._buckets else map)(lambda part: self._pieces.windows(distinct[part]), parts)
            for part, windows in zip(parts, tokenised, strict=True):
                vectors[part] = self._encode_windows(windows)
        return vectors[[rows[sentence] for sentence in sentences]]

    def _encode_windows(self, by_sentence: list[list[list[int]]]) -> Floats:
        """A sentence longer than the window is the mean of its windows, which are of nearly equal length."""
        windows = [window for each in by_sentence for window in each]
        order, batches = equal_length_batches(windows, self._batch_tokens, self._buckets)
        pooled = np.empty((len(windows), self._size), dtype=np.float32)
        pooled[order] = self._backend(batches)
        counts = np.array([len(each) for each in by_sentence])
        means: Floats = np.add.reduceat(pooled, starts_of(counts)) / counts[:, None]
        return means


def equal_length_batches(
    windows: Sequence[list[int]], max_tokens: int, buckets: Sequence[int] = ()
) -> tuple[list[int], list[Ints]]:
    """The order in which the batches hold the windows, and the batches. Only `buckets` bring PADDING."""
    by_length = defaultdict(list)
    for index, window in enumerate(windows):
        by_length[buckets[bisect_left(buckets, len(window))] if buckets else len(window)].append(index)
    order: list[int] = []
    batches: list[Ints] = []
    for length, indices in by_length.items():
        order += indices
        ids = np.array(
            [windows[index] + [PADDING] * (length - len(windows[index])) for index in indices], dtype=np.int64
        )
        step = max(1, max_tokens // length)
        batches += [ids[first : first + step] for first in range(0, len(ids), step)]
    return order, batches


def _onnx_backend(files: Files, runtime: Runtime) -> Backend:
    if runtime.device != "cpu":
        raise InputError("int8 runs on CPUs only. On a GPU, set precision=float16.")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = runtime.threads or 0
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(files[ONNX_FILE], options, providers=["CPUExecutionProvider"])
    return lambda batches: np.concatenate([session.run(None, {"ids": ids})[0] for ids in batches])
