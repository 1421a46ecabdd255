"""The `fast` preset's CNN, taught by a teacher's sentence scores and by the ratings."""

import numpy as np
import torch
from torch import Tensor, nn

from gicf_core.arrays import Floats
from gicf_core.encoders import Files
from gicf_core.encoders.torch_cnn import SentenceCnn, Shape
from gicf_core.networks.base import Lesson, Network, review_loss
from gicf_core.text.vocabulary import Vocabulary

SHAPE = Shape(word_size=48, maps=96, width=4, keep=1, mixed_size=16)
BASIS_SIZE = 128
DROPOUT = 0.2
HIDDEN_WORDS = 0.25
"""The share of a rated review's words that become UNKNOWN, or the rare ones would learn its rating by heart."""
OWN_PART_SCALE = 5.0
"""A word's own part gets few updates, so it must learn faster than the shared layers can bear."""
WORDS_PER_STEP = 64
WORDS_WEIGHT = 0.2


class StudentNetwork(Network):
    """A word's vector is a projection of the teacher's vector for that word, plus a part of its own.

    The projection is shared, so what is learned from one word carries over to words that the
    reviews rarely or never use. Export adds the two parts into one table.
    """

    basis: Tensor
    word_scores: Tensor

    def __init__(self, vocabulary: Vocabulary, word_vectors: Floats, word_scores: Floats) -> None:
        super().__init__()
        self.sentence = SentenceCnn(vocabulary, SHAPE)
        nn.init.zeros_(self.sentence.words.weight)
        basis = np.column_stack([_principal_components(word_vectors), 3 * _standard(word_scores)])
        basis[0] = 0  # UNKNOWN is not the word "unknown".
        self.register_buffer("basis", torch.tensor(basis, dtype=torch.float32))
        self.register_buffer("word_scores", torch.tensor(word_scores, dtype=torch.float32))
        self.projection = nn.Linear(basis.shape[1], SHAPE.word_size, bias=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.head = nn.Linear(SHAPE.mixed_size, 1)
        self.review_gain = nn.Parameter(torch.tensor(3.0))

    def forward(self, lesson: Lesson) -> Tensor:
        rated, taught = lesson.sentences, lesson.taught_sentences
        ids, sizes = self.sentence.on_device(self.sentence.vocabulary.encode_tokenised(rated + taught))
        is_rated = torch.arange(len(ids), device=ids.device) < sizes[: len(rated)].sum()
        ids = ids.masked_fill(is_rated & (torch.rand(len(ids), device=ids.device) < HIDDEN_WORDS), 0)
        lone_words = torch.randint(1, len(self.basis), (WORDS_PER_STEP,), device=ids.device)
        distinct, which = torch.cat([ids, lone_words]).unique(return_inverse=True)
        words = self.dropout(self._word_vectors(distinct))
        vectors = self.sentence(words.index_select(0, which), torch.cat([sizes, torch.ones_like(lone_words)]))
        of_rated, of_taught, of_words = (
            self.head(vectors)[:, 0].float().split([len(rated), len(taught), WORDS_PER_STEP])
        )
        return (
            _imitation(of_taught, torch.tensor(lesson.taught_scores, device=ids.device))
            + WORDS_WEIGHT * _imitation(of_words, self.word_scores[lone_words])
            + review_loss(self.review_gain * 4 * (of_rated.sigmoid() - 0.5), lesson)  # A review is its scores' mean.
        )

    def export(self) -> Files:
        return self.sentence.export(self._word_vectors(torch.arange(len(self.basis))))

    def _word_vectors(self, ids: Tensor) -> Tensor:
        vectors: Tensor = OWN_PART_SCALE * self.sentence.words(ids) + self.projection(self.basis[ids])
        return vectors


def _imitation(logits: Tensor, teacher_scores: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(logits, teacher_scores)


def _standard(values: Floats) -> Floats:
    standard: Floats = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)
    return standard


def _principal_components(vectors: Floats) -> Floats:
    centred = _standard(vectors)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :BASIS_SIZE]
    components: Floats = centred @ directions
    components /= components.std() + 1e-6
    return components
