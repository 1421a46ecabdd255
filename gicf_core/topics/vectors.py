"""Clauses as unit vectors, in the space of an encoder made for similarity."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from gicf_core.arrays import Floats, unit
from gicf_core.encoders import Encoder
from gicf_core.text.columns import Texts, as_column

READ_CHARS = 300
"""A clause is cut here. A round number that bounds the encoder's time."""
VERDICTS = (
    ("Terrible.", "Absolutely awful!", "This is ridiculous.", "What a joke.", "Unacceptable.", "So frustrating."),
    ("Avoid it.", "Stay away!", "I do not recommend it.", "Never again.", "Do not use this company."),
    ("Very disappointed.", "The worst experience ever.", "A waste of time.", "One star."),
    ("Great!", "I love it.", "Highly recommended.", "The best ever.", "Thank you!"),
    ("Please fix this.", "Please help.", "Sort it out.", "It is a problem."),
)
"""Groups of clauses that have no subject. Model-written."""


def embed(encoder: Encoder, texts: Texts) -> Floats:
    """Return a unit vector for each text."""
    return unit(encoder.encode(pc.utf8_slice_codeunits(as_column(texts), 0, READ_CHARS)))


def embed_groups(encoder: Encoder, groups: Sequence[Sequence[str]]) -> list[Floats]:
    """Return each group's unit vectors. They are encoded together, which gives a transformer full batches."""
    vectors = embed(encoder, [text for texts in groups for text in texts])
    return np.split(vectors, np.cumsum([len(texts) for texts in groups])[:-1])


def means(encoder: Encoder, groups: Sequence[Sequence[str]]) -> Floats:
    """Return the direction of each group's mean vector."""
    return unit(np.stack([vectors.mean(axis=0) for vectors in embed_groups(encoder, groups)]))
