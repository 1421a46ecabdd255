"""Time and memory of reading a large multi-line CSV file, and of rejecting one huge review.

python benchmarks/large_inputs.py [--gigabytes 1]
"""

import argparse
import csv
import json
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from gicf_jobs.sources.reviews import Reviews, read_reviews
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source
from gicf_jobs.spark.session import SparkSettings, start_spark

HUGE_REVIEW_BYTES = 50_000_000


def sample_texts() -> list[str]:
    lines = (resources.files("gicf_jobs") / "sample/reviews.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line)["text"] for line in lines]


def write_large_csv(path: Path, size: float) -> tuple[int, int]:
    """Returns the rows and the bytes of text."""
    texts = sample_texts()
    rows = chars = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review_id", "rating", "date", "text"])
        while rows % 1000 or file.tell() < size:
            paragraphs = [texts[(rows * step) % len(texts)] for step in (1, 7, 11, 13)]
            text = "\n\n".join([*paragraphs, f'Café "no. {rows}", again.'])
            writer.writerow([f"r{rows}", rows % 5 + 1, f"2024-03-{rows % 28 + 1:02}", text])
            rows, chars = rows + 1, chars + len(text.encode())
    return rows, chars


def write_huge_review(path: Path) -> None:
    line = 'It is "fine", I think.\n'
    texts = [line * (HUGE_REVIEW_BYTES // len(line)), *sample_texts()]
    records = [{"review_id": f"r{index}", "text": text} for index, text in enumerate(texts)]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["review_id", "text"], *(record.values() for record in records)])
    else:
        path.write_text(json.dumps(records) if path.suffix == ".json" else "\n".join(map(json.dumps, records)))


@contextmanager
def measured(title: str) -> Iterator[None]:
    """Print the time taken, and the peak resident memory of each kind of process."""
    peaks: Counter[str] = Counter()
    finished = threading.Event()

    def watch() -> None:
        driver = psutil.Process()
        while not finished.wait(0.2):
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.Error):
                    kind = "driver" if process == driver else "JVM" if process.name() == "java" else "worker"
                    peaks[kind] = max(peaks[kind], process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.monotonic()
    yield
    seconds = time.monotonic() - start
    finished.set()
    watcher.join()
    print(f"{title}: {seconds:.1f} s; peak MB:", {kind: peak // 10**6 for kind, peak in peaks.items()})


def read(spark: SparkSession, path: Path) -> Reviews:
    return read_reviews(spark, open_source(str(path), InputSettings()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1.0, help="size of the large file")
    size = parser.parse_args().gigabytes * 1e9
    spark = start_spark(SparkSettings(driver_memory="2g"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        rows, chars = write_large_csv(path, size)
        print(f"{path.stat().st_size / 1e9:.2f} GB, {rows:,} reviews")
        with measured("Check and count"):
            reviews = read(spark, path)
        with measured("Read every review"):
            totals = reviews.frame.selectExpr("count(review_id)", "sum(octet_length(text))").collect()[0]
        assert tuple(totals) == (reviews.rows, reviews.text_chars) == (rows, chars)

        for suffix in ("csv", "jsonl", "json", "parquet"):
            path = Path(folder, f"huge.{suffix}")
            write_huge_review(path)
            with measured(f"Reject a 50 MB review, {suffix}"):
                assert read(spark, path).rejected == {"too_long": 1}


if __name__ == "__main__":
    main()
