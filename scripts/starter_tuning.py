"""Tuning low-rank changes to a BERT encoder's top layers (Hu et al., LoRA), together with a few linear layers.

The layers below the tuned ones never change, so each sentence goes through them once. The numbers here are usual
values; none was tuned by a search.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gicf_core.encoders.transformer import equal_length_batches

RANK = 16
LEARNING_RATE = 2e-3
WARM_UP_SHARE = 0.06
GROUP_SENTENCES = 16
GROUPS_PER_STEP = 3
"""A group holds sentences of one length, so nothing is padded. A step mixes several lengths."""
ANCHOR_WEIGHT = 0.25
"""How firmly the vectors are held to the untuned ones, from which a user's ratings may need to learn other things."""


@dataclass(frozen=True)
class Untuned:
    """What the untuned encoder gives for some sentences."""

    states: list[Tensor]
    """For each sentence, its tokens' vectors as they enter the first tuned layer."""
    vectors: Tensor


@torch.no_grad()
def read_untuned(transformer, ids: list[list[int]], tuned_layers: int) -> Untuned:
    """Run the sentences through the whole encoder, and keep what tuning needs."""
    order, batches = equal_length_batches(ids, 1024)
    states, vectors = [], []
    for batch in batches:
        layers = transformer(input_ids=torch.from_numpy(batch), output_hidden_states=True).hidden_states
        states += list(layers[-tuned_layers - 1].half())
        vectors.append(layers[-1].mean(dim=1))
    places = np.argsort(order)
    return Untuned([states[place] for place in places], torch.cat(vectors)[places])


class Tuning(nn.Module):
    """An encoder's top layers, each matrix with a low-rank change, under linear layers on the standardised mean."""

    def __init__(self, transformer, tuned_layers: int, untuned: Tensor, outputs: int) -> None:
        super().__init__()
        self.layers = transformer.requires_grad_(False).eval().encoder.layer[-tuned_layers:]
        self.centre = untuned.mean(dim=0)
        self.spread = untuned.std(dim=0)
        self.head = nn.Linear(untuned.shape[1], outputs)
        self.changes: dict[str, nn.Sequential] = {}
        tuned = set(self.layers.modules())
        for name, module in transformer.named_modules():
            if isinstance(module, nn.Linear) and module in tuned:
                self.changes[name] = _attach_change(module)

    def standardised(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) / self.spread

    def encode(self, states: Tensor) -> Tensor:
        """The tuned vectors of sentences of one length."""
        for layer in self.layers:
            states = layer(states)
        return states.mean(dim=1)

    def fit_head(self, vectors: Tensor, targets: Tensor, weights: Tensor) -> None:
        """Fit the linear layers alone. Starting from them, tuning has less reason to distort the vectors."""
        features = self.standardised(vectors)
        optimiser = torch.optim.LBFGS(self.head.parameters(), max_iter=150, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            total = _log_loss(self.head(features), targets, weights) + 0.01 * self.head.weight.square().sum()
            total.backward()
            return total

        optimiser.step(loss)

    def fit(self, untuned: Untuned, targets: Tensor, weights: Tensor, visits: np.ndarray) -> Iterator[float]:
        """Train on each sentence as many times as `visits` says. Yields each step's loss."""
        groups = _shuffled_groups([len(states) for states in untuned.states], visits)
        steps = [groups[first : first + GROUPS_PER_STEP] for first in range(0, len(groups), GROUPS_PER_STEP)]
        changing = [weight for change in self.changes.values() for weight in change.parameters()]
        optimiser = torch.optim.AdamW([{"params": changing}, {"params": self.head.parameters()}], fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser,
            [LEARNING_RATE, LEARNING_RATE / 5],
            total_steps=len(steps),
            pct_start=WARM_UP_SHARE,
            anneal_strategy="linear",
            cycle_momentum=False,
        )
        for step in steps:
            rows = np.concatenate(step)
            by_group = [self.encode(torch.stack([untuned.states[row] for row in group]).float()) for group in step]
            features = self.standardised(torch.cat(by_group))
            drift = (features - self.standardised(untuned.vectors[rows])).square().mean()
            loss = _log_loss(self.head(features), targets[rows], weights[rows]) + ANCHOR_WEIGHT * drift
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(changing, 1.0)
            optimiser.step()
            schedule.step()
            yield loss.item()

    def adapter(self) -> dict[str, Tensor]:
        """The two factors of each matrix's change, as `gicf_core.networks.adapters` reads them."""
        factors = {}
        for name, (down, up) in self.changes.items():
            factors[f"{name}.down"] = down.weight.detach().half()
            factors[f"{name}.up"] = up.weight.detach().half()
        return factors

    def linear_layers(self) -> np.ndarray:
        """A row for each output: its weights for vectors that are not standardised, then its intercept."""
        weights = self.head.weight.detach().double() / self.spread
        intercepts = self.head.bias.detach() - weights @ self.centre.double()
        return torch.column_stack([weights, intercepts]).numpy()


def _attach_change(module: nn.Linear) -> nn.Sequential:
    """Add a trainable low-rank term, which starts at zero, to the module's output."""
    change = nn.Sequential(
        nn.Linear(module.in_features, RANK, bias=False), nn.Linear(RANK, module.out_features, bias=False)
    )
    nn.init.zeros_(change[1].weight)
    module.register_forward_hook(lambda _module, inputs, output: output + change(inputs[0]))
    return change


def _log_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum") / len(logits)


def _shuffled_groups(lengths: list[int], visits: np.ndarray) -> list[np.ndarray]:
    """Groups of rows of one length. A row's visits are spread over the epochs, and a lone visit falls in any."""
    rng = np.random.default_rng(0)
    epochs = visits.max()
    first_epoch = rng.integers(epochs, size=len(visits))
    groups = []
    for epoch in range(epochs):
        is_due = (epoch - first_epoch) % epochs < visits
        of_epoch = []
        for length in np.unique(lengths):
            rows = rng.permutation(np.flatnonzero(is_due & (np.array(lengths) == length)))
            if len(rows):
                of_epoch += np.array_split(rows, max(1, round(len(rows) / GROUP_SENTENCES)))
        groups += [of_epoch[index] for index in rng.permutation(len(of_epoch))]
    return groups
