"""The peers of the speed benchmark, from raw Parquet to scored Parquet in Spark.

python benchmarks/peers.py vader|distilbert|distilbert-int8 INPUT OUTPUT [INT8_MODEL]
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
Score = Callable[[list[str]], Any]


def vader() -> Score:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyser = SentimentIntensityAnalyzer()
    return lambda texts: np.array([(analyser.polarity_scores(text)["compound"] + 1) / 2 for text in texts])


def distilbert() -> Score:
    from transformers import pipeline

    classify = pipeline("text-classification", DISTILBERT)

    def score(texts: list[str]) -> Any:
        order = np.argsort([len(text) for text in texts])
        answers = classify([texts[index] for index in order], batch_size=16, truncation=True)
        scores = [each["score"] if each["label"] == "POSITIVE" else 1 - each["score"] for each in answers]
        return np.array(scores)[np.argsort(order)]

    return score


def export_int8(folder: Path, sample: list[str]) -> None:
    """DistilBERT through gicf's own export, with its classifier beside it."""
    from transformers import AutoModelForSequenceClassification

    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork
    from gicf_jobs.base.storage import Location

    Location.parse(folder).write_files(
        TransformerNetwork(*load_pretrained(DISTILBERT, None, "cls", ""), 0, sample).export()
    )
    weights = AutoModelForSequenceClassification.from_pretrained(DISTILBERT).state_dict()
    np.savez(folder / "head.npz", **{name: value.numpy() for name, value in weights.items() if "classifier" in name})


def distilbert_int8(folder: str) -> Score:
    from gicf_core.encoders import Runtime, load_encoder
    from gicf_jobs.base.storage import Location

    encoder = load_encoder(Location.parse(folder).read_files(), Runtime("int8", threads=1))
    head = dict(np.load(f"{folder}/head.npz"))

    def score(texts: list[str]) -> Any:
        hidden = np.maximum(encoder.encode(texts) @ head["pre_classifier.weight"].T + head["pre_classifier.bias"], 0)
        logits = hidden @ head["classifier.weight"].T + head["classifier.bias"]
        return 1 / (1 + np.exp(logits[:, 0] - logits[:, 1], dtype=np.float64))

    return score


def main(name: str, source: str, target: str, *arguments: str) -> None:
    from gicf_core.text.word_lists import read_words
    from gicf_jobs.spark.session import SparkSettings, start_spark

    build: Any = {"vader": vader, "distilbert": distilbert, "distilbert-int8": distilbert_int8}[name]
    abbreviations = {*read_words("titles"), *read_words("abbreviations")}

    def score_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

        parameters = PunktParameters()
        parameters.abbrev_types = abbreviations
        punkt, score = PunktSentenceTokenizer(parameters), build(*arguments)
        for batch in batches:
            reviews = [punkt.tokenize(re.sub(r"<br\s*/?>", " ", text)) for text in batch["text"].to_pylist()]
            sentences = [sentence for review in reviews for sentence in review]
            owners = np.repeat(np.arange(len(reviews)), [len(review) for review in reviews])
            yield pa.record_batch(
                {"review_id": batch["review_id"].take(owners), "sentence": sentences, "score": score(sentences)}
            )

    spark = start_spark(SparkSettings())  # The same session settings as gicf's.
    reviews = spark.read.parquet(source).select("review_id", "text").repartition(spark.sparkContext.defaultParallelism)
    reviews.mapInArrow(score_batches, "review_id string, sentence string, score double").write.parquet(
        target, "overwrite"
    )
    import pyarrow.dataset

    print(json.dumps({"sentences": pyarrow.dataset.dataset(target).count_rows()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
