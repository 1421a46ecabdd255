"""What the pretraining loop needs from a network."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from gicf_core.encoders import Files


@dataclass(frozen=True)
class Lesson:
    """One worker's part of a step."""

    reviews: list[list[str]]
    labels: list[float]
    taught_sentences: list[str] = field(default_factory=list)
    taught_scores: list[float] = field(default_factory=list)

    @property
    def sentences(self) -> list[str]:
        return [sentence for review in self.reviews for sentence in review]


class Network(nn.Module):
    text_column = "tokens"
    """The column of the prepared reviews that lessons are made from."""

    def forward(self, lesson: Lesson) -> Tensor:
        """The lesson's mean loss."""
        raise NotImplementedError

    def export(self) -> Files:
        """The sentence encoder, as `load_encoder` reads it."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.trainable().values())}]

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


def review_loss(sentence_logits: Tensor, lesson: Lesson) -> Tensor:
    """Log loss of each review's mean sentence logit against its label."""
    parts = sentence_logits.float().split([len(review) for review in lesson.reviews])
    return log_loss(torch.stack([part.mean() for part in parts]), lesson.labels)


def log_loss(logits: Tensor, targets: list[float]) -> Tensor:
    wanted = torch.tensor(targets, device=logits.device)
    return nn.functional.binary_cross_entropy_with_logits(logits.float(), wanted)
