"""DistilBERT and then BERTopic with its defaults, on the sentences of a scores table.

python benchmarks/peer_topics.py SCORES
"""

import json
import sys

import pyarrow.parquet as pq
from peers import distilbert

from gicf_core.topics.choosing import TOPIC_ENCODER


def main(scores_folder: str) -> None:
    """Score every sentence, find topics among them all, and print the counts."""
    from bertopic import BERTopic

    sentences = pq.read_table(scores_folder, columns=["sentence"])["sentence"].to_pylist()
    scores = distilbert()(sentences)
    topics, _ = BERTopic(embedding_model=TOPIC_ENCODER).fit_transform(sentences)
    print(json.dumps({"negative": int((scores < 0.5).sum()), "topics": len(set(topics) - {-1})}))


if __name__ == "__main__":
    main(sys.argv[1])
