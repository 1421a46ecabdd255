"""The two-level CNN of Denil et al.: words to sentences, sentences to a review, then a classifier."""

from itertools import chain, compress

import torch
from torch import Tensor, nn

from gicf_core.encoders import Files
from gicf_core.encoders.torch_cnn import CnnShape, SentenceCnn, convolve_and_pool
from gicf_core.networks.base import Lesson, Network, log_loss
from gicf_core.text.vocabulary import Vocabulary

# These sizes are those of Denil et al.
SENTENCE_SHAPE = CnnShape(word_size=10, maps=6, width=5, keep=4)
REVIEW_MAPS = 15
REVIEW_WIDTH = 5
REVIEW_KEEP = 2

# They do not say how they trained. What these were chosen on is not recorded.
FIRST_WORD_SPREAD = 0.05
DROPOUT = 0.3
SENTENCE_DROPOUT = 0.7
"""Hiding most of a review makes every sentence's vector carry its own opinion."""


class PaperNetwork(Network):
    """Learns to classify whole reviews. Only its lower level, the sentence encoder, is kept."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.sentence = SentenceCnn(vocabulary, SENTENCE_SHAPE)
        nn.init.normal_(self.sentence.words.weight, std=FIRST_WORD_SPREAD)
        self.dropout = nn.Dropout(DROPOUT)
        self.review = nn.Conv1d(SENTENCE_SHAPE.maps * SENTENCE_SHAPE.keep, REVIEW_MAPS, REVIEW_WIDTH)
        self.classifier = nn.Linear(REVIEW_MAPS * REVIEW_KEEP, 1)
        # Maps start in opposite pairs. From a plain random start, all six sometimes learn
        # the same polarity, which costs five points of accuracy.
        with torch.no_grad():
            for weight in (self.sentence.convolution.weight, self.review.weight.transpose(0, 1)):
                first, second = weight.chunk(2)
                second.copy_(-first)

    def forward(self, lesson: Lesson) -> Tensor:
        """The mean log loss of the lesson's reviews."""
        shown = [_drop_sentences(review) if self.training else review for review in lesson.reviews]
        encoded = self.sentence.vocabulary.encode_tokenised(list(chain.from_iterable(shown)))
        ids, sizes = self.sentence.on_device(encoded)
        sentences = self.sentence(self.dropout(self.sentence.words(ids)), sizes)
        counts = torch.tensor([len(review) for review in shown], device=ids.device)
        reviews = convolve_and_pool(self.dropout(sentences), counts, self.review, REVIEW_KEEP).tanh()
        return log_loss(self.classifier(reviews)[:, 0], lesson.labels)

    def export(self) -> Files:
        """The files of the sentence encoder."""
        return self.sentence.export(self.sentence.words.weight)


def _drop_sentences(review: list[str]) -> list[str]:
    """A random part of the review's sentences; all of them if none was drawn."""
    is_kept = torch.rand(len(review)) > SENTENCE_DROPOUT
    return list(compress(review, is_kept.tolist())) or review
