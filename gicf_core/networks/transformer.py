"""Tuning a pretrained transformer's top layers on review labels, and exporting it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from gicf_core.encoders import CONFIG_FILE, WEIGHTS_FILE, Files, read_config
from gicf_core.encoders.torch_transformer import Pooled
from gicf_core.encoders.transformer import CPU_BATCH_TOKENS, ONNX_FILE, PADDING, equal_length_batches
from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.errors import InputError
from gicf_core.networks.base import Lesson, Network, review_loss

# What these were chosen on is not recorded.
HEAD_LEARNING_RATE = 3e-3
"""The head starts from nothing, so it learns faster than the pretrained layers."""
TUNING_TOKENS = 64
"""Tuning reads this much of a sentence; scoring reads all of it."""
TUNING_BUCKET = 16
"""On a CPU, this many sentences of similar length are padded together."""


class TransformerNetwork(Network):
    """A pretrained transformer under a linear head. Only its top `tune_layers` layers are trained, if any."""

    text_column = "sentences"
    centre: Tensor
    spread: Tensor

    def __init__(self, transformer: Any, description: Files, tune_layers: int, sample: Sequence[str]) -> None:
        """`sample` holds typical sentences, from which the scales of the head and of int8 are set."""
        super().__init__()
        self._description = dict(description)
        self._sample = list(sample)
        config = read_config(description)
        self.pooled = Pooled(transformer, config["pooling"]).requires_grad_(False).eval()
        self.head = nn.Linear(config["size"], 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        if tune_layers:
            with torch.no_grad():
                vectors = self._encode(self._sample)
            self.register_buffer("centre", vectors.mean(dim=0))
            self.register_buffer("spread", vectors.std(dim=0) + 1e-6)
            _layer_stack(transformer)[-tune_layers:].requires_grad_(True)

    @cached_property
    def pieces(self) -> Wordpieces:
        """The transformer's tokenizer."""
        return Wordpieces(self._description)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the tokenizer out when the network is sent to a worker, which builds its own."""
        return {name: value for name, value in vars(self).items() if name != "pieces"}

    def train(self, mode: bool = True) -> TransformerNetwork:
        """Does nothing, so dropout stays off: tuning sees few reviews twice, and dropout is slow on a CPU."""
        return self

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The tuned layers, and the head at its own learning rate."""
        tuned = [weight for weight in self.pooled.parameters() if weight.requires_grad]
        return [{"params": tuned}, {"params": list(self.head.parameters()), "lr": HEAD_LEARNING_RATE}]

    def forward(self, lesson: Lesson) -> Tensor:
        """The mean log loss of the lesson's reviews."""
        vectors = (self._encode(lesson.sentences) - self.centre) / self.spread
        return review_loss(self.head(vectors)[:, 0], lesson)

    def _encode(self, sentences: list[str]) -> Tensor:
        """Each sentence's vector, with gradients. Sentences are batched in order of length, to pad less."""
        device = self.head.weight.device
        rows = [torch.tensor(_shortened(ids)) for ids in self._first_windows(sentences)]
        order = np.argsort([len(row) for row in rows], kind="stable")
        bucket = TUNING_BUCKET if device.type == "cpu" else len(rows)
        vectors = []
        for first in range(0, len(rows), bucket):
            chosen = [rows[index] for index in order[first : first + bucket]]
            ids = nn.utils.rnn.pad_sequence(chosen, batch_first=True, padding_value=PADDING).to(device)
            vectors.append(self.pooled(ids.clamp(min=0), (ids != PADDING).long()))
        return torch.cat(vectors)[torch.as_tensor(np.argsort(order), device=device)]

    def _first_windows(self, sentences: Sequence[str]) -> list[list[int]]:
        return [windows[0] for windows in self.pieces.windows(sentences)]

    def export(self) -> Files:
        """The encoder's files: its float weights and, where the architecture allows it, an int8 graph."""
        from gicf_core.networks.quantisation import LARGE_TABLE_ROWS, QuantisationError, to_int8_graph

        weights = {name: weight.contiguous().clone() for name, weight in self.pooled.transformer.state_dict().items()}
        for name, weight in weights.items():
            if weight.ndim == 2 and len(weight) >= LARGE_TABLE_ROWS:
                weights[name] = weight.half()  # Only to be smaller. Loading makes it float32 again.
        files = {**self._description, WEIGHTS_FILE: save(weights)}
        _, batches = equal_length_batches(self._first_windows(self._sample), CPU_BATCH_TOKENS)
        try:
            files[ONNX_FILE] = to_int8_graph(self.pooled, batches)
        except QuantisationError:
            return files
        config = read_config(files)
        config["precisions"].append("int8")
        return {**files, CONFIG_FILE: json.dumps(config).encode()}


def _shortened(ids: list[int]) -> list[int]:
    """At most TUNING_TOKENS of the ids. The last one, which marks the end, stays."""
    return ids if len(ids) <= TUNING_TOKENS else ids[: TUNING_TOKENS - 1] + ids[-1:]


def _layer_stack(transformer: Any) -> Any:
    """The transformer's list of layers. Its name varies by architecture, so it is found by its length."""
    depth = transformer.config.num_hidden_layers
    for module in transformer.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise InputError("This encoder's layers cannot be tuned one by one. Set encoder.tune_layers=0.")
