"""An adapter: a low-rank change to some of a transformer's matrices, which is small enough to ship."""

from typing import Any

import torch
from safetensors.torch import load


@torch.no_grad()
def apply_adapter(transformer: Any, adapter: bytes) -> None:
    """Add the changes to the transformer's weights, so that they cost nothing when it runs.

    `adapter` is a safetensors file with the two factors `NAME.up` and `NAME.down` for each linear module that changes.
    """
    factors = load(adapter)
    for name in sorted({key.rpartition(".")[0] for key in factors}):
        # In double precision the product of half-precision factors is the same on every CPU.
        change = factors[f"{name}.up"].double() @ factors[f"{name}.down"].double()
        transformer.get_submodule(name).weight += change.float()
