"""Encoders turn sentences into vectors. Each is stored as a few named files.

To add a kind: write an `Encoder` in this package, and return it from `load_encoder` for the `kind` in its
encoder.json. Those files come from a `Network.export` in `gicf_core.networks`, which
a step of `gicf_jobs.pipeline.presets` chooses. Another Hugging Face model needs only `encoder.name`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from gicf_core.errors import InputError

if TYPE_CHECKING:
    from gicf_core.arrays import Floats
    from gicf_core.text.columns import Texts

Files = Mapping[str, bytes]
"""The content of each file, by name."""
Precision = Literal["float32", "int8", "float16", "bfloat16"]

CONFIG_FILE = "encoder.json"
WEIGHTS_FILE = "encoder.safetensors"
CASCADE_FILE = "cascade.safetensors"
TOPICS_PART = "topics"
QUICK_PART = "quick"
"""Further encoders that a model may carry: one for its topics, and a cascade's CNN."""


class Encoder(Protocol):
    """Anything that turns sentences into vectors."""

    def encode(self, sentences: Texts) -> Floats:
        """One float32 row for each sentence, whatever else is in the batch."""
        ...


@dataclass(frozen=True)
class Runtime:
    """How and where an encoder is to run."""

    precision: Precision = "float32"
    device: str = "cpu"
    threads: int | None = None
    """None leaves the choice to the libraries."""


def read_config(files: Files) -> dict[str, Any]:
    """An encoder's description: its `kind`, the `precisions` that it runs in, and what that kind needs."""
    return dict(json.loads(files[CONFIG_FILE]))


def as_part(files: Files, part: str) -> Files:
    """A further encoder's files, renamed to lie beside a model's own: encoder.json becomes PART.encoder.json."""
    return {f"{part}.{name}": content for name, content in files.items()}


def part_of(files: Files, part: str) -> Files:
    """The files that `as_part` put among a model's, under their own names again. Empty if there are none."""
    return {name.removeprefix(f"{part}."): content for name, content in files.items() if name.startswith(f"{part}.")}


def check_precision(files: Files, precision: Precision) -> None:
    """Raise InputError unless the encoder runs in this precision."""
    offered = read_config(files)["precisions"]
    if precision not in offered:
        raise InputError(f"This encoder does not run in {precision}. Set precision to {' or '.join(offered)}.")


def required_packages(files: Files, precision: Precision) -> list[str]:
    """What this encoder needs installed to run on a CPU, beyond what every model needs."""
    if read_config(files)["kind"] != "transformer":
        return []
    return ["onnxruntime", "tokenizers"] if precision == "int8" else ["tokenizers", "torch", "transformers"]


def load_encoder(files: Files, runtime: Runtime) -> Encoder:
    """Build the encoder that these files hold. Only the libraries that its kind needs are imported."""
    check_precision(files, runtime.precision)
    kind = read_config(files)["kind"]
    if kind == "word_bag":
        from gicf_core.encoders.word_bag import WordBagEncoder

        return WordBagEncoder(files)
    if kind == "transformer":
        from gicf_core.encoders.transformer import TransformerEncoder

        if CASCADE_FILE not in files:
            return TransformerEncoder(files, runtime)
        from gicf_core.encoders.cascade import CascadeEncoder

        return CascadeEncoder(files, TransformerEncoder(files, runtime))
    if runtime.device == "cpu":
        from gicf_core.encoders.cnn import CnnEncoder

        return CnnEncoder(files)
    from gicf_core.encoders.torch_cnn import TorchCnnEncoder

    return TorchCnnEncoder(files, runtime.device)
