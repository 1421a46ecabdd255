"""The store that `gicf score` writes to a folder: plain Parquet files, which are replaced all at once."""

import re
from dataclasses import replace

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import REJECTED_FILE, Output
from gicf_jobs.base.storage import Location
from gicf_jobs.stores.erasing import erase_from_files, scrub_rejected
from gicf_jobs.stores.frames import rows_of_reviews
from gicf_jobs.stores.parquet_files import read_files, whole_files

JOB = "score"


def erase_from_scores_folder(spark: SparkSession, folder: Location, ids: frozenset[str], dry: bool) -> dict[str, int]:
    """Erase the reviews from a folder of scores, from its rejected rows and from the drafts of runs that died.

    Returns the counts of what was erased. A `dry` call only counts.
    """
    if dry:
        return _erase_from_output(spark, Output.read(folder), ids, dry=True)
    with drafting(folder, JOB, {}):  # Opening a draft locks other runs out, and deletes their drafts.
        return _erase_from_output(spark, Output.read(folder), ids, dry=False)


def _erase_from_output(spark: SparkSession, output: Output | None, ids: frozenset[str], dry: bool) -> dict[str, int]:
    """Erase the reviews from the files that `output` lists, and bring the counts in its record up to date."""
    if output is None:
        return {"reviews_forgotten": 0, "sentences_forgotten": 0, "rejected_rows_forgotten": 0}
    parts = whole_files(output.files_in())
    stored = rows_of_reviews(read_files(spark, parts, "review_id string, sentence_index int"), ids)
    totals = stored.agg(
        F.countDistinct("review_id").alias("reviews"),
        F.countDistinct("review_id", "sentence_index").alias("sentences"),
    ).collect()[0]

    rows = erase_from_files(spark, [part.location for part in parts], ids, dry)
    rejected_files = [output.location / path for path in output.files if re.fullmatch(REJECTED_FILE, path)]
    rejected_rows = sum(scrub_rejected(file, ids, dry) for file in rejected_files if file.exists())
    if rows and not dry:
        _count_as_erased(output, totals["reviews"], totals["sentences"], rows)
    return {
        "reviews_forgotten": totals["reviews"],
        "sentences_forgotten": rows,
        "rejected_rows_forgotten": rejected_rows,
    }


def _count_as_erased(output: Output, reviews: int, sentences: int, rows: int) -> None:
    """In the folder's record, move these reviews from the scored to the rejected, as scoring again would."""
    if output.summary is None:
        return
    gone = {"reviews_scored": reviews, "sentences": sentences, "clauses": rows}
    counts = {name: count - gone.get(name, 0) for name, count in output["counts"].items()}
    rejected = output["rejected"] | {"erased": output["rejected"].get("erased", 0) + reviews}
    replace(output, summary=output.summary | {"counts": counts, "rejected": rejected}).write()
