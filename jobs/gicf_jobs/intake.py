"""Reading a source for a job, and telling the user what was found."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gicf_jobs import console
from gicf_jobs.session import spark_progress

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gicf_jobs.sources.reviews import Reviews
    from gicf_jobs.sources.source import Source


def take_in(spark: SparkSession, source: Source, quiet: bool = False) -> Reviews:
    from gicf_jobs.sources.reviews import read_reviews

    for note in [] if quiet else source.notes:
        console.say(note)
    with spark_progress(spark, "Reading"):
        reviews = read_reviews(spark, source)
    for note in [] if quiet else reviews.notes:
        console.say(note)
    for warning in [] if quiet else reviews.warnings:
        console.warn(warning)
    return reviews


def accepted(reviews: Reviews) -> DataFrame:
    return reviews.frame.where("reject_reason is null")


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
