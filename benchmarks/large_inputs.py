"""Time and memory of rejecting one huge review: python benchmarks/large_inputs.py"""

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
    spark = start_spark(SparkSettings(driver_memory="2g"))
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("csv", "jsonl", "json", "parquet"):
            path = Path(folder, f"huge.{suffix}")
            write_huge_review(path)
            with measured(f"Reject a 50 MB review, {suffix}"):
                assert read(spark, path).rejected == {"too_long": 1}


if __name__ == "__main__":
    main()
