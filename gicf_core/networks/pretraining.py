"""The pretraining loop: the same code for one process or many, on CPUs or GPUs."""

import hashlib
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import distributed, nn

from gicf_core.networks.base import Lesson, Network

WARM_UP_SHARE = 0.05
"""The share of the steps over which the learning rate rises. A usual value."""
MAX_GRADIENT_NORM = 1.0
"""The usual value."""


@dataclass(frozen=True)
class Plan:
    """How long and how fast to pretrain."""

    steps: int
    """Every worker takes exactly this many, so uneven shares cannot leave one waiting."""
    learning_rate: float
    seed: int


class Pretrainer:
    """Trains `network` in place, in step with the other workers if a process group is open."""

    def __init__(self, network: Network, plan: Plan, device: str = "cpu") -> None:
        self.network = network.to(device)
        self.plan = plan
        self.device = torch.device(device)
        self.losses: list[float] = []
        self._optimiser = torch.optim.Adam(network.parameter_groups(), lr=plan.learning_rate, fused=True)
        self._peak_rates = [group["lr"] for group in self._optimiser.param_groups]
        self._on_gpu = self.device.type == "cuda"
        # Older GPUs lack bfloat16, and in float16 the loss must be scaled up or small gradients vanish.
        needs_scaling = self._on_gpu and not torch.cuda.is_bf16_supported(including_emulation=False)
        self._half = torch.float16 if needs_scaling else torch.bfloat16
        self._scaler = torch.GradScaler(self.device.type, enabled=needs_scaling)

    @property
    def step(self) -> int:
        """How many steps have been taken."""
        return len(self.losses)

    def run(self, lessons: Iterator[Lesson], after_step: Callable[[], None] = lambda: None) -> None:
        """Take the plan's remaining steps. `lessons` starts from step 0; those of steps already taken are skipped."""
        together = distributed.is_initialized()
        rank = distributed.get_rank() if together else 0
        model: nn.Module = self.network.train()
        if together:
            # Buffers are constants here, so there is no need to send them at every step.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Renamed in torch 2.13.
                model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
        for lesson in islice(lessons, self.step, self.plan.steps):
            # Seeded by the step, so that a resumed run draws the same dropout.
            torch.manual_seed(hash((self.plan.seed, rank, self.step)))
            self._take_step(model, lesson)
            after_step()

    def _take_step(self, model: nn.Module, lesson: Lesson) -> None:
        """Update the weights once, and record the loss. `model` is the network, or its distributed wrapper."""
        self._set_learning_rate()
        with torch.autocast(self.device.type, dtype=self._half, enabled=self._on_gpu):
            loss = model(lesson)
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self.losses.append(loss.item())

    def _set_learning_rate(self) -> None:
        """The rate rises in a straight line during the warm-up, and then falls in one to zero."""
        done = self.step / self.plan.steps
        share = min((done + 1 / self.plan.steps) / WARM_UP_SHARE, 1 - done)
        for group, peak in zip(self._optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * share

    def checkpoint(self) -> bytes:
        """All that `restore` needs to go on from this step."""
        state = {
            "weights": {name: weight.detach() for name, weight in self.network.trainable().items()},
            "optimiser": self._optimiser.state_dict(),
            "scaler": self._scaler.state_dict(),
            "losses": self.losses,
        }
        content = io.BytesIO()
        torch.save(state, content)
        return content.getvalue()

    def restore(self, checkpoint: bytes) -> None:
        """Go back to the weights, the optimiser's state and the step of a checkpoint."""
        state: dict[str, Any] = torch.load(io.BytesIO(checkpoint), map_location="cpu", weights_only=True)
        self.network.load_state_dict(state["weights"], strict=False)
        self._optimiser.load_state_dict(state["optimiser"])
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])
        self.losses = state["losses"]

    def weights_digest(self) -> str:
        """A hash of the trained weights, by which workers check that they ended with the same ones."""
        digest = hashlib.sha256()
        for weight in self.network.trainable().values():
            digest.update(weight.detach().cpu().numpy().tobytes())
        return digest.hexdigest()
