"""The words-to-sentence CNN that `paper` and `fast` share."""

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
class Shape:
    word_size: int
    maps: int
    width: int
    keep: int
    mixed_size: int = 0
    """The size of a dense layer after the pooling; 0 for none."""


def convolve_and_pool(items: Tensor, sizes: Tensor, convolution: nn.Conv1d, keep: int) -> Tensor:
    """Wide convolution and order-keeping k-max pooling of sequences laid end to end.

    Sequences are packed with just enough zeros between them, so no padding reaches the pooling
    and memory follows the total length, not the longest.
    """
    gap = convolution.kernel_size[0] - 1
    sequences = torch.arange(len(sizes), device=items.device)
    slots = torch.arange(len(items), device=items.device) + gap * (sequences.repeat_interleave(sizes) + 1)
    packed = items.new_zeros(len(items) + gap * (len(sizes) + 1), items.shape[1]).index_copy(0, slots, items)
    windows = packed.unfold(0, gap + 1, 1).flatten(1)
    outputs = nn.functional.linear(windows, convolution.weight.flatten(1), convolution.bias)

    with torch.no_grad():
        owner = sequences.repeat_interleave(sizes + gap)
        owners = owner[:, None].expand_as(outputs)
        position = torch.arange(len(outputs), device=items.device)[:, None]
        remaining, picks = outputs.float().clone(), []
        for _ in range(keep):
            best = remaining.new_full((len(sizes), outputs.shape[1]), -torch.inf)
            best.scatter_reduce_(0, owners, remaining, "amax")
            candidates = torch.where(remaining == best[owner], position, len(outputs) - 1)
            pick = torch.full_like(best, len(outputs) - 1, dtype=torch.long)
            picks.append(pick.scatter_reduce_(0, owners, candidates, "amin"))
            remaining.scatter_(0, pick, -torch.inf)
        in_order = torch.stack(picks, dim=2).sort(dim=2).values
    return torch.stack([outputs.gather(0, in_order[:, :, rank]) for rank in range(keep)], dim=2).flatten(1)


class SentenceCnn(nn.Module):
    def __init__(self, vocabulary: Vocabulary, shape: Shape) -> None:
        super().__init__()
        self.vocabulary, self.shape = vocabulary, shape
        self.words = nn.Embedding(len(vocabulary), shape.word_size)
        self.convolution = nn.Conv1d(shape.word_size, shape.maps, shape.width)
        self.mix = nn.Linear(shape.maps * shape.keep, shape.mixed_size) if shape.mixed_size else None

    def on_device(self, encoded: tuple[Ints, Ints]) -> tuple[Tensor, Tensor]:
        ids, sizes = (torch.as_tensor(part, device=self.words.weight.device).long() for part in encoded)
        return ids, sizes

    def forward(self, word_vectors: Tensor, sizes: Tensor) -> Tensor:
        vectors = convolve_and_pool(word_vectors, sizes, self.convolution, self.shape.keep).tanh()
        return vectors if self.mix is None else torch.tanh(self.mix(vectors))

    def export(self, word_vectors: Tensor) -> Files:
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
        self._cnn = SentenceCnn(Vocabulary(config["words"], config["token_style"]), Shape(**config["shape"]))
        self._cnn.load_state_dict(load(files[WEIGHTS_FILE]))
        self._cnn.to(device)

    @torch.inference_mode()
    def encode(self, sentences: Texts) -> Floats:
        ids, sizes = self._cnn.on_device(self._cnn.vocabulary.encode(as_strings(sentences)))
        vectors: Floats = self._cnn(self._cnn.words(ids), sizes).cpu().numpy()
        return vectors
