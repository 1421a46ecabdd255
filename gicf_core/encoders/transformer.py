"""A Hugging Face encoder: int8 through ONNX Runtime on CPUs, floats through torch on any device."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from gicf_core.arrays import Floats, Ints, starts_of
from gicf_core.encoders import Files, Runtime, read_config
from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.errors import InputError
from gicf_core.text.columns import Texts, as_strings

ONNX_FILE = "encoder.onnx"
CPU_BATCH_TOKENS = 512
GPU_BATCH_TOKENS = 32_768
"""On a CPU a batch should stay in cache; on a GPU it should fill the device. Round numbers."""
GPU_BUCKETS = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
"""A GPU gets these few lengths, padded, in place of one small batch for each length."""
PADDING = -1
"""The id that fills a window up to its bucket's length. The backend masks it."""
TOKENISE_SENTENCES = 5_000
"""How many sentences are tokenised at once, which bounds memory. A round number."""

Backend = Callable[[list[Ints]], Floats]
"""From batches of token ids, each (sentences, length), to all their pooled vectors in order."""


class TransformerEncoder:
    """A stored transformer. It tokenises sentences, batches them by length, and gives each its pooled vector."""

    def __init__(self, files: Files, runtime: Runtime) -> None:
        config = read_config(files)
        self._pieces = Wordpieces(files)
        self._size = config["size"]
        self._on_gpu = runtime.device != "cpu"
        self._batch_tokens = GPU_BATCH_TOKENS if self._on_gpu else CPU_BATCH_TOKENS
        self._buckets: list[int] = []
        if self._on_gpu:
            self._buckets = [length for length in GPU_BUCKETS if length < config["window"]] + [config["window"]]
        if runtime.precision == "int8":
            self._backend = _onnx_backend(files, runtime)
        else:
            from gicf_core.encoders.torch_transformer import torch_backend

            self._backend = torch_backend(files, runtime)

    def encode(self, sentences: Texts) -> Floats:
        """One vector for each sentence. A sentence that repeats is encoded once."""
        sentences = as_strings(sentences)
        distinct = list(dict.fromkeys(sentences))
        vectors = np.empty((len(distinct), self._size), dtype=np.float32)
        parts = [slice(first, first + TOKENISE_SENTENCES) for first in range(0, len(distinct), TOKENISE_SENTENCES)]
        with ThreadPoolExecutor(1) as ahead:
            # On a GPU, the next part is tokenised during this one's forward pass.
            map_parts = ahead.map if self._on_gpu else map
            tokenised = map_parts(self._pieces.windows, [distinct[part] for part in parts])
            for part, windows in zip(parts, tokenised, strict=True):
                vectors[part] = self._encode_windows(windows)
        row_of = {sentence: row for row, sentence in enumerate(distinct)}
        return vectors[[row_of[sentence] for sentence in sentences]]

    def _encode_windows(self, by_sentence: list[list[list[int]]]) -> Floats:
        """One vector for each sentence, from its windows of ids. A sentence with several gets their mean."""
        windows = list(chain.from_iterable(by_sentence))
        order, batches = equal_length_batches(windows, self._batch_tokens, self._buckets)
        pooled = np.empty((len(windows), self._size), dtype=np.float32)
        pooled[order] = self._backend(batches)
        counts = np.array([len(each) for each in by_sentence])
        means: Floats = np.add.reduceat(pooled, starts_of(counts)) / counts[:, None]
        return means


def equal_length_batches(
    windows: Sequence[list[int]], max_tokens: int, buckets: Sequence[int] = ()
) -> tuple[list[int], list[Ints]]:
    """Group windows of one length into batches of at most `max_tokens`, so that none needs padding.

    With `buckets`, each window is first padded up to the next of those lengths. Returns the windows' indices in the
    order in which the batches hold them, and the batches.
    """
    by_length = defaultdict(list)
    for index, window in enumerate(windows):
        length = buckets[bisect_left(buckets, len(window))] if buckets else len(window)
        by_length[length].append(index)
    order: list[int] = []
    batches: list[Ints] = []
    for length, indices in by_length.items():
        order += indices
        padded = [windows[index] + [PADDING] * (length - len(windows[index])) for index in indices]
        ids = np.array(padded, dtype=np.int64)
        step = max(1, max_tokens // length)
        batches += [ids[first : first + step] for first in range(0, len(ids), step)]
    return order, batches


def _onnx_backend(files: Files, runtime: Runtime) -> Backend:
    """The backend that runs the stored int8 graph."""
    if runtime.device != "cpu":
        raise InputError("int8 runs on CPUs only. On a GPU, set precision=float16.")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = runtime.threads or 0  # 0 lets the runtime choose.
    options.log_severity_level = 3  # Errors only.
    session = onnxruntime.InferenceSession(files[ONNX_FILE], options, providers=["CPUExecutionProvider"])
    return lambda batches: np.concatenate([session.run(None, {"ids": ids})[0] for ids in batches])
