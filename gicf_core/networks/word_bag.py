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

SIZE = 128
COMMON_SHARE = 0.01
"""A word that is this share of all words starts at half weight (Arora et al., 2017)."""
MAP_PENALTY, WORD_PENALTY = 0.3, 3.0
ROUNDS, STEPS = 2, 12


def distil(teacher: Encoder, name: str, vocabulary: Vocabulary, sentences: Sequence[str]) -> Files:
    """A word starts from the teacher's vector for it, so one that the sentences lack still means something."""
    counts = word_counts(vocabulary, sentences)
    alone, wanted = unit(teacher.encode(vocabulary.words)), unit(teacher.encode(sentences))
    both = np.vstack([wanted, alone * (0.1 * len(wanted) / len(alone)) ** 0.5])  # A few sentences span too little.
    axes = np.linalg.eigh(both.T @ both)[1][:, -SIZE:]

    weights = COMMON_SHARE / (COMMON_SHARE + np.bincount(counts.indices, minlength=len(vocabulary)) / counts.nnz)
    start = (weights[:, None] * (alone - alone.mean(axis=0))).astype(np.float32)
    start[0] = 0  # UNKNOWN is not the word "unknown".
    # A sentence's vector is not the sum of its words' own, so first one map for all the words.
    sums, pull = unit(counts @ start), MAP_PENALTY * np.eye(start.shape[1], dtype=np.float32)
    table = start = start @ np.linalg.solve(sums.T @ sums + pull, (sums.T @ wanted + pull) @ axes)
    for _ in range(ROUNDS):  # Only a sum's direction counts, so each is scaled by its length so far.
        lengths = np.linalg.norm(sums := counts @ table, axis=1) + 0.05
        rows = sparse.diags(np.mean(np.sum(sums * (wanted @ axes), axis=1) / lengths) / lengths) @ counts
        table = start + sparse_ridge(rows, wanted @ axes - rows @ start)
    config = {"kind": "word_bag", "precisions": ["float32"], "name": name, "words": vocabulary.words}
    return {CONFIG_FILE: json.dumps(config).encode(), WEIGHTS_FILE: save({"words": table.astype(np.float16)})}


def word_counts(vocabulary: Vocabulary, sentences: Sequence[str]) -> sparse.csr_matrix:
    """A row for each sentence, with an entry for each of its tokens."""
    ids, sizes = vocabulary.encode(sentences)
    shape = (len(sentences), len(vocabulary))
    return sparse.csr_matrix((np.ones(len(ids), np.float32), ids, np.r_[0, sizes.cumsum()]), shape)


def sparse_ridge(rows: sparse.csr_matrix, targets: Floats) -> Floats:
    """By conjugate gradients, for all the columns at once."""
    columns, scales = rows.T.tocsr(), 1 / np.sqrt(np.asarray(rows.power(2).sum(axis=0)).T + WORD_PENALTY)

    def product(flat: Floats) -> Floats:
        table = scales * flat.reshape(len(scales), -1)
        return np.ravel(scales * (columns @ (rows @ table) + WORD_PENALTY * table))

    wanted = np.ravel(scales * (columns @ targets))
    found, _ = cg(LinearOperator((len(wanted), len(wanted)), product, dtype=wanted.dtype), wanted, maxiter=STEPS)
    table: Floats = scales * found.reshape(len(scales), -1)
    return table
