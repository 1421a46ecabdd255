"""The page's topics: what `gicf topics` made of the table."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import pyarrow.parquet as pq

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.periods import Periods
from gicf_jobs.report.correcting import EditableTopics
from gicf_jobs.spark.session import SparkSettings
from gicf_jobs.stores.reading import ScoresTable, open_scores

DECIMALS = 6


def open_topics(location: Location) -> Output:
    """Return the finished output of `gicf topics` in that folder."""
    output = Output.read(location)
    if not (output and output.job == "topics" and output.summary):
        raise InputError(f"{location} holds no finished output of `gicf topics`.")
    return output


def table_of_topics(topics: Output, named: ScoresTable, settings: SparkSettings) -> ScoresTable:
    """Return the table that the topics were made from, which must be the named one as it is now.

    A work folder's topics rest on its `clauses`, and its `scores` may be named in their place.
    """
    if topics.inputs["scores"] == named.fingerprint:
        return named
    workdir = topics.location.parent
    is_work_folders_own = any((workdir / "scores").contains(folder) for folder in named.folders)
    if is_work_folders_own and Output.read(workdir / "clauses"):
        clauses = open_scores(workdir / "clauses", settings)
        if topics.inputs["scores"] == clauses.fingerprint:
            console.say(f"These topics rest on {clauses.name}, so the report does too.")
            return clauses
    raise InputError(
        f"{topics.location} was made from another table, or from {named.name} as it once was. Run `gicf topics` "
        f"again, with --topics {topics.location / 'topics.yaml'} to keep the topics."
    )


@dataclass(frozen=True)
class PageTopics:
    """A finished topics folder, as the page needs it."""

    output: Output
    catalogue: Catalogue
    """The topics as they were counted, the commonest first. The file may have changed since."""
    editable: EditableTopics | None

    @classmethod
    def read(cls, output: Output) -> Self:
        """Read the folder. If its topics.yaml or its labels cannot be read, the page cannot correct them."""
        editable = EditableTopics.read(output.location)
        in_file = editable.file.catalogue if editable else None
        examples = {topic.key: topic.examples for topic in in_file.topics} if in_file else {}
        topics = [
            Topic(
                id=row["topic"],
                name=row["name"],
                description=row.get("description"),
                theme=row.get("theme"),
                examples=examples.get(row["topic"], []),
            )
            for row in output["topics"]
        ]
        return cls(output, Catalogue(topics=topics, ignore=in_file.ignore if in_file else []), editable)

    @property
    def sampled_ids(self) -> list[str]:
        """The reviews that people are asked to label."""
        return self.editable.sampled_ids if self.editable else []

    def describe(self) -> dict[str, Any]:
        """Return the topics, and the figures of theirs that the page cannot work out from its own reviews."""
        rows = [row for name in ("summary", "themes") for row in _read_table(self.output, name)]
        return {
            "list": [
                {"key": topic.key, "name": topic.name, "description": topic.description, "theme": topic.theme}
                for topic in self.catalogue.topics
            ],
            "stored": [_stored_figures(row) for row in rows if row.get("verified") or row["star_cost"] is not None],
            "assigned_share": self.output["assigned_share"],
            "quality": {row["topic"]: [row.get("precision"), row.get("recall")] for row in self.output["topics"]},
        }

    def alerts(self, periods: Periods) -> list[dict[str, Any]]:
        """Return the alerts. Those of an earlier release were not dated, so each stands for its whole period."""
        alerts = []
        for alert in self.output["alerts"]:
            if "since" not in alert:
                last_day = periods.last_day(date.fromisoformat(alert["period"]))
                alert = alert | {"since": alert["period"], "until": str(last_day), "ongoing": None}
            alerts.append(alert)
        return alerts


def _read_table(topics: Output, name: str) -> list[dict[str, Any]]:
    """Return the rows of one of the topics' small tables, or none if the folder lacks it."""
    rows = []
    for file in topics.files_in(name):
        with file.open() as content:
            rows += pq.read_table(content).to_pylist()
    return rows


def _stored_figures(row: dict[str, Any]) -> dict[str, Any]:
    """Return a row's star cost and its verified share, each as [value, low, high] or null."""

    def estimate(name: str) -> list[float]:
        return [round(row[name + end], DECIMALS) for end in ("", "_low", "_high")]

    return {
        "topic": row["topic"],
        "theme": row["name"] if row["topic"] is None else None,
        "group": row["group"],
        "cost": None if row["star_cost"] is None else estimate("star_cost"),
        "verified_share": estimate("complaint_share") if row.get("verified") else None,
    }
