"""The words-to-sentence CNN in torch, for training it and for scoring on a GPU."""

import json
from dataclasses import asdict, dataclass

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from gicf_core.arrays import Floats, Ints
from gicf_core.encoders import CONFIG_FILE, WEIGHTS_FILE, Files, read_config
from gicf_core.text.columns import Texts, as_strings
from gicf_core.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class CnnShape:
    """The sizes of a sentence CNN's layers."""

    word_size: int
    maps: int
    """The number of filters."""
    width: int
    """How many words a filter spans."""
    keep: int
    """How many of each map's largest values the pooling keeps."""
    mixed_size: int = 0
    """The size of a dense layer after the pooling; 0 for none."""


def convolve_and_pool(items: Tensor, sizes: Tensor, convolution: nn.Conv1d, keep: int) -> Tensor:
    """Wide convolution and order-keeping k-max pooling of sequences laid end to end: one row for each sequence.

    Sequences are packed with just enough zeros between them, so no padding reaches the pooling
    and memory follows the total length, not the longest.
    """
    gap = convolution.kernel_size[0] - 1
    sequences = torch.arange(len(sizes), device=items.device)
    slots = torch.arange(len(items), device=items.device) + gap * (sequences.repeat_interleave(sizes) + 1)
    packed = items.new_zeros(len(items) + gap * (len(sizes) + 1), items.shape[1]).index_copy(0, slots, items)
    windows = packed.unfold(0, gap + 1, 1).flatten(1)
    outputs = nn.functional.linear(windows, convolution.weight.flatten(1), convolution.bias)
    picks = _largest_positions(outputs, sequences.repeat_interleave(sizes + gap), len(sizes), keep)
    return torch.stack([outputs.gather(0, picks[:, :, rank]) for rank in range(keep)], dim=2).flatten(1)


@torch.no_grad()
def _largest_positions(outputs: Tensor, owner: Tensor, sequence_count: int, keep: int) -> Tensor:
    """By sequence and map: the rows of its `keep` largest outputs, in ascending order. Among equals the first win.

    `owner` has each row's sequence.
    """
    owners = owner[:, None].expand_as(outputs)
    position = torch.arange(len(outputs), device=outputs.device)[:, None]
    last_row = len(outputs) - 1
    remaining = outputs.float().clone()
    picks = []
    for _ in range(keep):
        best = remaining.new_full((sequence_count, outputs.shape[1]), -torch.inf)
        best.scatter_reduce_(0, owners, remaining, "amax")
        candidates = torch.where(remaining == best[owner], position, last_row)
        pick = torch.full_like(best, last_row, dtype=torch.long)
        pick.scatter_reduce_(0, owners, candidates, "amin")
        picks.append(pick)
        remaining.scatter_(0, pick, -torch.inf)
    return torch.stack(picks, dim=2).sort(dim=2).values


class SentenceCnn(nn.Module):
    """From words to one vector for each sentence: word vectors, a convolution, pooling, and perhaps a dense layer."""

    def __init__(self, vocabulary: Vocabulary, shape: CnnShape) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.shape = shape
        self.words = nn.Embedding(len(vocabulary), shape.word_size)
        self.convolution = nn.Conv1d(shape.word_size, shape.maps, shape.width)
        self.mix = nn.Linear(shape.maps * shape.keep, shape.mixed_size) if shape.mixed_size else None

    def on_device(self, encoded: tuple[Ints, Ints]) -> tuple[Tensor, Tensor]:
        """The ids and sizes that the vocabulary gave, as tensors on this network's device."""
        ids, sizes = encoded
        device = self.words.weight.device
        return torch.as_tensor(ids, device=device).long(), torch.as_tensor(sizes, device=device).long()

    def forward(self, word_vectors: Tensor, sizes: Tensor) -> Tensor:
        """Each sentence's vector. Sentence k owns the next `sizes[k]` word vectors, which the caller looks up."""
        vectors = convolve_and_pool(word_vectors, sizes, self.convolution, self.shape.keep).tanh()
        return vectors if self.mix is None else torch.tanh(self.mix(vectors))

    def export(self, word_vectors: Tensor) -> Files:
        """The files of this encoder, with `word_vectors` as its table of words."""
        config = {
            "kind": "cnn",
            "precisions": ["float32"],
            "shape": asdict(self.shape),
            "token_style": self.vocabulary.style,
            "words": self.vocabulary.words,
        }
        weights = {**self.state_dict(), "words.weight": word_vectors.detach()}
        return {CONFIG_FILE: json.dumps(config).encode(), WEIGHTS_FILE: save(weights)}


class TorchCnnEncoder:
    """A stored CNN on a torch device."""

    def __init__(self, files: Files, device: str) -> None:
        config = read_config(files)
        self._cnn = SentenceCnn(Vocabulary(config["words"], config["token_style"]), CnnShape(**config["shape"]))
        self._cnn.load_state_dict(load(files[WEIGHTS_FILE]))
        self._cnn.to(device)

    @torch.inference_mode()
    def encode(self, sentences: Texts) -> Floats:
        """One vector for each sentence."""
        ids, sizes = self._cnn.on_device(self._cnn.vocabulary.encode(as_strings(sentences)))
        vectors: Floats = self._cnn(self._cnn.words(ids), sizes).cpu().numpy()
        return vectors
