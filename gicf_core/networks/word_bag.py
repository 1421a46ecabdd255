"""Word vectors whose sum points where a similarity encoder puts the sentence."""

import json
from collections.abc import Sequence

import numpy as np
from safetensors.numpy import save
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from gicf_core.arrays import Floats, unit
from gicf_core.encoders import CONFIG_FILE, WEIGHTS_FILE, Encoder, Files
from gicf_core.text.vocabulary import Vocabulary

# What these were chosen on is not recorded.
SIZE = 128
COMMON_SHARE = 0.01
"""A word that is this share of all words starts at half weight (Arora et al., 2017)."""
LONE_WORDS_WEIGHT = 0.1
"""How much the words' own vectors count against the sentences' when the axes are chosen."""
MAP_PENALTY = 0.3
"""How strongly the map that all words share is pulled towards no change."""
WORD_PENALTY = 3.0
"""How strongly each word's own correction is pulled towards zero."""
LENGTH_FLOOR = 0.05
"""Added to the length of a sentence's sum, so that a sum near zero does not dominate."""
ROUNDS = 2
GRADIENT_STEPS = 12


def distil(teacher: Encoder, name: str, vocabulary: Vocabulary, sentences: Sequence[str]) -> Files:
    """The files of a word-bag encoder that imitates `teacher`, whose name is `name`, on these sentences.

    A word starts from the teacher's vector for it, so one that the sentences lack still means something.
    """
    counts = word_counts(vocabulary, sentences)
    of_words = unit(teacher.encode(vocabulary.words))
    of_sentences = unit(teacher.encode(sentences))
    axes = _main_axes(of_sentences, of_words)
    start = _mapped(_weighted_words(of_words, counts), counts, of_sentences, axes)
    table = _corrected(start, counts, of_sentences @ axes)
    config = {"kind": "word_bag", "precisions": ["float32"], "name": name, "words": vocabulary.words}
    return {CONFIG_FILE: json.dumps(config).encode(), WEIGHTS_FILE: save({"words": table.astype(np.float16)})}


def _main_axes(of_sentences: Floats, of_words: Floats) -> Floats:
    """The SIZE directions that hold most of the teacher's vectors. Words count too: a few sentences span too little."""
    word_scale = (LONE_WORDS_WEIGHT * len(of_sentences) / len(of_words)) ** 0.5
    both = np.vstack([of_sentences, of_words * word_scale])
    _, directions = np.linalg.eigh(both.T @ both)  # The strongest comes last.
    return directions[:, -SIZE:]


def _weighted_words(of_words: Floats, counts: sparse.csr_matrix) -> Floats:
    """The teacher's word vectors, centred, and shortened for common words."""
    shares = np.bincount(counts.indices, minlength=len(of_words)) / counts.nnz
    weights = COMMON_SHARE / (COMMON_SHARE + shares)
    words: Floats = (weights[:, None] * (of_words - of_words.mean(axis=0))).astype(np.float32)
    words[0] = 0  # UNKNOWN is not the word "unknown".
    return words


def _mapped(words: Floats, counts: sparse.csr_matrix, of_sentences: Floats, axes: Floats) -> Floats:
    """The words on `axes`, after the one linear map that brings their sums nearest to the sentences' vectors."""
    sums = unit(counts @ words)
    pull = MAP_PENALTY * np.eye(words.shape[1], dtype=np.float32)
    mapped: Floats = words @ np.linalg.solve(sums.T @ sums + pull, (sums.T @ of_sentences + pull) @ axes)
    return mapped


def _corrected(start: Floats, counts: sparse.csr_matrix, targets: Floats) -> Floats:
    """The words, each with a correction of its own that turns the sentences' sums towards `targets`."""
    table = start
    for _ in range(ROUNDS):  # Only a sum's direction counts, so each is scaled by its length so far.
        sums = counts @ table
        lengths = np.linalg.norm(sums, axis=1) + LENGTH_FLOOR
        mean_cosine = np.mean(np.sum(sums * targets, axis=1) / lengths)
        rows = sparse.diags(mean_cosine / lengths) @ counts
        table = start + sparse_ridge(rows, targets - rows @ start)
    return table


def word_counts(vocabulary: Vocabulary, sentences: Sequence[str]) -> sparse.csr_matrix:
    """A matrix of sentences by words, with an entry of 1 for each of a sentence's tokens."""
    ids, sizes = vocabulary.encode(sentences)
    shape = (len(sentences), len(vocabulary))
    return sparse.csr_matrix((np.ones(len(ids), np.float32), ids, np.append(0, sizes.cumsum())), shape)


def sparse_ridge(rows: sparse.csr_matrix, targets: Floats) -> Floats:
    """The table for which `rows @ table` is near `targets`: a ridge regression with WORD_PENALTY.

    It takes a few steps of conjugate gradients, on all the targets' columns at once.
    """
    transposed = rows.T.tocsr()
    # Scaling by the diagonal lets rare and common words converge together.
    scales = 1 / np.sqrt(np.asarray(rows.power(2).sum(axis=0)).T + WORD_PENALTY)

    def normal_equations(flat: Floats) -> Floats:
        table = scales * flat.reshape(len(scales), -1)
        return np.ravel(scales * (transposed @ (rows @ table) + WORD_PENALTY * table))

    wanted = np.ravel(scales * (transposed @ targets))
    operator = LinearOperator((len(wanted), len(wanted)), normal_equations, dtype=wanted.dtype)
    found, _ = cg(operator, wanted, maxiter=GRADIENT_STEPS)
    table: Floats = scales * found.reshape(len(scales), -1)
    return table
