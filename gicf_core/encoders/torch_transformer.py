"""A transformer's forward pass in torch, which scoring in floats and tuning share."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor, nn

from gicf_core.arrays import Floats, Ints
from gicf_core.encoders import WEIGHTS_FILE, Files, Runtime, read_config


def transformers_quietly() -> Any:
    """Import and return the transformers package, with its warnings and progress bars turned off."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


class Pooled(nn.Module):
    """A transformer with its pooling: the mean or maximum of its tokens' vectors, or the first or last of them."""

    def __init__(self, transformer: Any, pooling: str) -> None:
        super().__init__()
        self.transformer = transformer
        self.pooling = pooling

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """One vector for each row of token ids. `mask` is 0 on padding; without it, the rows hold none."""
        states: Tensor = self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        if self.pooling == "cls":
            return states[:, 0]
        if self.pooling == "max":
            if mask is not None:
                states = states.masked_fill(mask[:, :, None] == 0, -torch.inf)
            return states.amax(dim=1)
        if self.pooling == "last":
            return states[:, -1] if mask is None else states[torch.arange(len(ids)), mask.sum(dim=1) - 1]
        if mask is None:
            return states.mean(dim=1)
        return (states * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def torch_backend(files: Files, runtime: Runtime) -> Callable[[list[Ints]], Floats]:
    """Load a stored transformer onto its device. Returns a function from batches of ids to all their vectors."""
    transformers = transformers_quietly()
    config = read_config(files)
    transformer = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config["architecture"]))
    transformer.load_state_dict(load(files[WEIGHTS_FILE]))
    # A CPU emulates half precision, many times slower than it runs float32.
    precision = "float32" if runtime.device == "cpu" else runtime.precision
    pooled = Pooled(transformer, config["pooling"]).to(runtime.device).eval()
    half = torch.autocast("cuda", getattr(torch, precision)) if precision != "float32" else nullcontext()
    if runtime.threads:
        torch.set_num_threads(runtime.threads)

    def forward(batch: Ints) -> Tensor:
        ids = torch.from_numpy(batch).to(runtime.device, non_blocking=True)
        is_padded = batch.min() < 0  # Padding has a negative id.
        vectors: Tensor = pooled(ids.clamp(min=0), (ids >= 0).long()) if is_padded else pooled(ids)
        return vectors

    @torch.inference_mode()
    def run(batches: list[Ints]) -> Floats:
        # Nothing is read back until the end, so a GPU computes while the next batch is being sent.
        with half:  # Only the products are rounded: sums, norms and the vectors stay in float32.
            vectors = [forward(ids) for ids in batches]
        result: Floats = torch.cat(vectors).cpu().numpy()
        return result

    return run
