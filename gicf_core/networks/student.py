"""The student: a small CNN, taught by a teacher's sentence scores and by the ratings."""

import numpy as np
import torch
from torch import Tensor, nn

from gicf_core.arrays import Floats
from gicf_core.encoders import Files
from gicf_core.encoders.torch_cnn import CnnShape, SentenceCnn
from gicf_core.networks.base import Lesson, Network, review_loss
from gicf_core.text.vocabulary import Vocabulary

# What these were chosen on is not recorded.
SHAPE = CnnShape(word_size=48, maps=96, width=4, keep=1, mixed_size=16)
BASIS_SIZE = 128
"""How many principal components of the teacher's word vectors are kept."""
WORD_SCORE_SCALE = 3
"""The spread of the teacher's score for a word, beside those components."""
DROPOUT = 0.2
HIDDEN_WORDS = 0.25
"""The share of a rated review's words that become UNKNOWN, or the rare ones would learn its rating by heart."""
OWN_PART_SCALE = 5.0
"""A word's own part gets few updates, so it must learn faster than the shared layers can bear."""
WORDS_PER_STEP = 64
"""How many single words each step also scores, to imitate the teacher on words that the reviews lack."""
WORDS_WEIGHT = 0.2
"""The weight of those words in the loss."""
FIRST_REVIEW_GAIN = 3.0
UNKNOWN_ID = 0


class StudentNetwork(Network):
    """A sentence CNN that learns to imitate a teacher's scores, and to predict each review's rating.

    A word's vector is a projection of the teacher's vector for that word, plus a part of its own.
    The projection is shared, so what is learned from one word carries over to words that the
    reviews rarely or never use. Export adds the two parts into one table.
    """

    basis: Tensor
    word_scores: Tensor

    def __init__(self, vocabulary: Vocabulary, word_vectors: Floats, word_scores: Floats) -> None:
        """`word_vectors` and `word_scores` are the teacher's, for each word of the vocabulary."""
        super().__init__()
        self.sentence = SentenceCnn(vocabulary, SHAPE)
        nn.init.zeros_(self.sentence.words.weight)
        basis = np.column_stack([_principal_components(word_vectors), WORD_SCORE_SCALE * _standard(word_scores)])
        basis[UNKNOWN_ID] = 0  # UNKNOWN is not the word "unknown".
        self.register_buffer("basis", torch.tensor(basis, dtype=torch.float32))
        self.register_buffer("word_scores", torch.tensor(word_scores, dtype=torch.float32))
        self.projection = nn.Linear(basis.shape[1], SHAPE.word_size, bias=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.head = nn.Linear(SHAPE.mixed_size, 1)
        self.review_gain = nn.Parameter(torch.tensor(FIRST_REVIEW_GAIN))

    def forward(self, lesson: Lesson) -> Tensor:
        """The sum of three losses: on the taught sentences, on some single words, and on the rated reviews."""
        rated = lesson.sentences
        taught = lesson.taught_sentences
        ids, sizes = self.sentence.on_device(self.sentence.vocabulary.encode_tokenised(rated + taught))
        is_rated = torch.arange(len(ids), device=ids.device) < sizes[: len(rated)].sum()
        is_hidden = is_rated & (torch.rand(len(ids), device=ids.device) < HIDDEN_WORDS)
        ids = ids.masked_fill(is_hidden, UNKNOWN_ID)
        lone_words = torch.randint(1, len(self.basis), (WORDS_PER_STEP,), device=ids.device)

        logits = self._logits(torch.cat([ids, lone_words]), torch.cat([sizes, torch.ones_like(lone_words)]))
        of_rated, of_taught, of_words = logits.split([len(rated), len(taught), WORDS_PER_STEP])
        # A review is the mean of its sentences' scores, not of their logits. Near 0.5 this equals the logit.
        centred_scores = 4 * (of_rated.sigmoid() - 0.5)
        return (
            _imitation(of_taught, torch.tensor(lesson.taught_scores, device=ids.device))
            + WORDS_WEIGHT * _imitation(of_words, self.word_scores[lone_words])
            + review_loss(self.review_gain * centred_scores, lesson)
        )

    def _logits(self, ids: Tensor, sizes: Tensor) -> Tensor:
        """Each sentence's logit. The vector of each distinct word is made once."""
        distinct, which = ids.unique(return_inverse=True)
        words = self.dropout(self._word_vectors(distinct))
        logits: Tensor = self.head(self.sentence(words.index_select(0, which), sizes))[:, 0].float()
        return logits

    def export(self) -> Files:
        """The files of the sentence encoder."""
        return self.sentence.export(self._word_vectors(torch.arange(len(self.basis))))

    def _word_vectors(self, ids: Tensor) -> Tensor:
        vectors: Tensor = OWN_PART_SCALE * self.sentence.words(ids) + self.projection(self.basis[ids])
        return vectors


def _imitation(logits: Tensor, teacher_scores: Tensor) -> Tensor:
    """The log loss of the student's logits against the teacher's scores."""
    return nn.functional.binary_cross_entropy_with_logits(logits, teacher_scores)


def _standard(values: Floats) -> Floats:
    """Each column with a mean of 0 and a standard deviation of 1."""
    standard: Floats = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)
    return standard


def _principal_components(vectors: Floats) -> Floats:
    """The vectors' first BASIS_SIZE principal components, scaled together to a standard deviation of 1."""
    centred = _standard(vectors)
    _, directions = np.linalg.eigh(centred.T @ centred)  # The weakest comes first.
    components: Floats = centred @ directions[:, ::-1][:, :BASIS_SIZE]
    components /= components.std() + 1e-6
    return components
