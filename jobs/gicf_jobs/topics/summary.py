"""The tables that answer, `summary/`, `themes/` and `trend/`, the alerts and the changes. Every count is of reviews."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.metrics import Estimate
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.changes import find_changes
from gicf_core.topics.statistics import estimate_share
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.groups import BLANK_GROUP
from gicf_jobs.topics.alerts import DatedAlert
from gicf_jobs.topics.counting import ALL_GROUPS, ReviewCounts, Subject, themes_of
from gicf_jobs.topics.verifying import Verification

TableRow = dict[str, Any]

_COUNTS = ("reviews", "complaints", "requests", "praises")
_ABOUT = dict.fromkeys(("topic", "name", "group"), pa.string())
_FIGURES = {
    **dict.fromkeys((*_COUNTS, "all_reviews"), pa.int64()),
    **dict.fromkeys(("complaint_share", "complaint_share_low", "complaint_share_high"), pa.float64()),
}
_SUMMARY_SCHEMA = pa.schema(
    {
        **_ABOUT,
        **_FIGURES,
        **dict.fromkeys(("star_cost", "star_cost_low", "star_cost_high"), pa.float64()),
        "quotes": pa.list_(pa.string()),
        "theme": pa.string(),
        "description": pa.string(),
        "verified": pa.bool_(),
        **dict.fromkeys(("precision", "recall"), pa.float64()),
    }
)
_TREND_SCHEMA = pa.schema({**_ABOUT, "period": pa.string(), **_FIGURES, "is_over": pa.bool_()})


@dataclass(frozen=True)
class Tables:
    """Turns what Spark counted into the rows that users read."""

    catalogue: Catalogue
    counts: ReviewCounts
    verification: Verification
    rises: list[DatedAlert]

    def summary(self, level: str) -> list[TableRow]:
        """Return a row for each group and each topic, or each theme, with the commonest complaint first."""
        return [self._summary_row(subject) for subject in self._subjects(level)]

    def trend(self) -> list[TableRow]:
        """Return a row for each topic, group and period in which that group has reviews."""
        rows = []
        starts = self.counts.starts()
        for subject in self._subjects("topic"):
            for start in starts:
                all_reviews = self.counts.in_period(subject.whole_group, start)["reviews"]
                if all_reviews:
                    figures = _figures(self.counts.in_period(subject, start), all_reviews)
                    rows.append({**self._about(subject), "period": start, **figures, "is_over": self._is_over(start)})
        return rows

    def alerts(self) -> list[TableRow]:
        """Return a row for each rise in a topic's complaints. Those that are still going on come first."""
        return [
            {
                **self._about(alert.subject),
                "since": alert.since.isoformat(),
                "until": alert.until and alert.until.isoformat(),
                "ongoing": alert.until is None,
                "rise_complaints": alert.rise_complaints,
                "rise_reviews": alert.rise_reviews,
                "usual_share": alert.usual_share,
                "period": alert.period,
                "complaints": alert.complaints,
                "expected": alert.expected,
            }
            for alert in self.rises
        ]

    def changes(self) -> list[TableRow]:
        """Return the topics that are new, rising or falling in the latest whole period, in all the groups together."""
        whole = [start for start in self.counts.starts() if self._is_over(start)]
        subjects = [Subject("topic", number, ALL_GROUPS) for number in range(len(self.catalogue.topics))]
        complaints = {subject: self.counts.series(subject)[0][: len(whole)] for subject in subjects}
        reviews = self.counts.series(subjects[0])[1][: len(whole)]
        return [
            {
                **self._about(change.series),
                "change": change.direction,
                "period": whole[-1],
                "complaints": change.complaints,
                "all_reviews": change.reviews,
                "complaint_share": change.complaints / change.reviews,
                "earlier_share": change.earlier_complaints / change.earlier_reviews,
            }
            for change in find_changes(complaints, reviews)
        ]

    def write(self, folder: Location) -> None:
        """Write `summary/`, `themes/` and `trend/` in that folder."""
        write_parquet(pa.Table.from_pylist(self.summary("topic"), _SUMMARY_SCHEMA), folder / "summary/part-0.parquet")
        write_parquet(pa.Table.from_pylist(self.summary("theme"), _SUMMARY_SCHEMA), folder / "themes/part-0.parquet")
        write_parquet(pa.Table.from_pylist(self.trend(), _TREND_SCHEMA), folder / "trend/part-0.parquet")

    def _subjects(self, level: str) -> list[Subject]:
        """Return each topic, or each theme, in all the groups together and then in each, by falling share."""
        size = len(self.catalogue.topics) if level == "topic" else len(themes_of(self.catalogue.topics))
        shares = [self._summary_row(Subject(level, number, ALL_GROUPS))["complaint_share"] for number in range(size)]
        numbers = sorted(range(size), key=lambda number: -(shares[number] or 0))
        return [Subject(level, number, group) for number in numbers for group in self.counts.group_numbers()]

    def _is_over(self, start: str) -> bool:
        return self.counts.periods.is_over(date.fromisoformat(start))

    def _about(self, subject: Subject) -> TableRow:
        """Return the columns that say what a row is about. A theme's row has no `topic`."""
        group = None if subject.group == ALL_GROUPS else self.counts.groups.names[subject.group] or BLANK_GROUP
        if subject.level == "theme":
            return {"topic": None, "name": themes_of(self.catalogue.topics)[subject.number], "group": group}
        topic = self.catalogue.topics[subject.number]
        return {"topic": topic.key, "name": topic.name, "group": group}

    def _summary_row(self, subject: Subject) -> TableRow:
        """Return a row of `summary/` or `themes/`. Where labels can correct its share, it has the corrected one."""
        counts = self.counts.total(subject)
        all_reviews = self.counts.total(subject.whole_group)["reviews"]
        topics = self._topics_in(subject)
        keys = [topic.key for topic in topics]
        corrected = self.verification.corrected_share(keys, subject.group, counts["raised"], all_reviews)
        is_topic = subject.level == "topic"
        quality = self.verification.quality.get(keys[0]) if is_topic and subject.group == ALL_GROUPS else None
        return {
            **self._about(subject),
            **_figures(counts, all_reviews),
            **(_with_interval("complaint_share", corrected) if corrected else {}),
            **_with_interval("star_cost", self.counts.costs.get(subject)),
            "quotes": self.counts.quotes.get(subject, []),
            "theme": topics[0].theme,
            "description": topics[0].description if is_topic else None,
            "verified": corrected is not None,
            "precision": quality.precision if quality else None,
            "recall": quality.recall if quality else None,
        }

    def _topics_in(self, subject: Subject) -> list[Topic]:
        """Return the subject's one topic, or all the topics of its theme."""
        if subject.level == "topic":
            return [self.catalogue.topics[subject.number]]
        theme = themes_of(self.catalogue.topics)[subject.number]
        return [topic for topic in self.catalogue.topics if topic.theme == theme]


def write_parquet(table: pa.Table, file: Location) -> None:
    """Write a table as one Parquet file, which appears whole or not at all."""
    with file.writing() as stream:
        pq.write_table(table, stream)


def _figures(counts: Counter[str], all_reviews: int) -> TableRow:
    share = estimate_share(counts["complaints"], all_reviews) if all_reviews else None
    own_counts = {name: counts[name] for name in _COUNTS}
    return {**own_counts, "all_reviews": all_reviews, **_with_interval("complaint_share", share)}


def _with_interval(name: str, estimate: Estimate | None) -> TableRow:
    """Return an estimate as the columns NAME, NAME_low and NAME_high, which are null if there is none."""
    if estimate is None:
        return dict.fromkeys((name, f"{name}_low", f"{name}_high"))
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
