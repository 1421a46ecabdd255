"""Corpora of any size for the speed benchmarks."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

SWAPPED_SHARE = 0.1
ROW_GROUP_REVIEWS = 12_500
SCHEMA = pa.schema({"review_id": pa.string(), "text": pa.string(), "rating": pa.int32()})


def grown_corpus(data: Path, reviews: int, folder: Path) -> Path:
    """The copies as one Parquet file, made once and kept in `folder`."""
    if not (path := folder / f"reviews-{reviews}.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with pq.ParquetWriter(partial := path.with_suffix(".partial"), SCHEMA) as writer:
            for copy in grown_copies(data, reviews):
                writer.write_table(copy, ROW_GROUP_REVIEWS)
        partial.rename(path)
    return path


def grown_copies(data: Path, reviews: int) -> Iterator[pa.Table]:
    """Copies of IMDb's training reviews.

    Each copy has a tenth of its words swapped for others from the corpus, so that a cache of
    repeated sentences gains little. Only words without punctuation move, which keeps the sentences.
    """
    rng = np.random.default_rng(0)
    source = pq.read_table(data / "imdb" / "train.parquet", columns=["text", "rating"])
    source = source.take(rng.permutation(len(source))).combine_chunks()
    pieces = pc.split_pattern(source["text"].chunk(0).cast(pa.string()), " ")
    plain = np.flatnonzero(pc.utf8_is_alpha(pieces.values).to_numpy(zero_copy_only=False))
    for first in range(0, reviews, len(source)):
        picks = np.arange(len(pieces.values))
        swapped = rng.choice(plain, int(SWAPPED_SHARE * len(picks)), replace=False)
        picks[swapped] = rng.choice(plain, len(swapped))
        texts = pc.binary_join(pa.ListArray.from_arrays(pieces.offsets, pieces.values.take(picks)), " ")
        ids = pa.array([f"r{first + index}" for index in range(len(source))])
        yield pa.table([ids, texts, source["rating"].cast(pa.int32())], schema=SCHEMA).slice(0, reviews - first)
