"""What the pretraining loop needs from a network."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from gicf_core.encoders import Files


@dataclass(frozen=True)
class Lesson:
    """The examples that one worker trains on in one step."""

    reviews: list[list[str]]
    """Each is a list of sentences."""
    labels: list[float]
    taught_sentences: list[str] = field(default_factory=list)
    taught_scores: list[float] = field(default_factory=list)
    """A teacher's score for each of `taught_sentences`."""

    @property
    def sentences(self) -> list[str]:
        """The sentences of all the reviews, end to end."""
        return list(chain.from_iterable(self.reviews))


class Network(nn.Module):
    """A sentence encoder together with the layers and the loss that train it."""

    text_column = "tokens"
    """The column of the prepared reviews that lessons are made from."""

    def forward(self, lesson: Lesson) -> Tensor:
        """The lesson's mean loss."""
        raise NotImplementedError

    def export(self) -> Files:
        """The sentence encoder, as `load_encoder` reads it."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimiser's groups of weights. A group may set its own learning rate."""
        return [{"params": list(self.trainable().values())}]

    def trainable(self) -> dict[str, nn.Parameter]:
        """The weights that training changes, by name."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


def review_loss(sentence_logits: Tensor, lesson: Lesson) -> Tensor:
    """Log loss of each review's mean sentence logit against its label."""
    parts = sentence_logits.float().split([len(review) for review in lesson.reviews])
    return log_loss(torch.stack([part.mean() for part in parts]), lesson.labels)


def log_loss(logits: Tensor, targets: list[float]) -> Tensor:
    """The mean binary cross-entropy of logits against targets from 0 to 1."""
    wanted = torch.tensor(targets, device=logits.device)
    return nn.functional.binary_cross_entropy_with_logits(logits.float(), wanted)
