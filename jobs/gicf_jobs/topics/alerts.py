"""The alerts: the periods' counts show that a topic rose, and the days' counts say when, and whether it is over."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.rises import date_rise
from gicf_core.topics.statistics import MOST_HISTORY_PERIODS, Alert, find_alerts
from gicf_jobs.topics.counting import ReviewCounts, Subject, in_each_group

PERIODS_LOOKED_BACK = 3
"""A rise may have begun this many periods before the one that raised its alert. A round number; not tuned."""
FEWEST_SILENT_DAYS = 7
"""A group has stopped once it has no reviews for over a period, and over so many days, which allows for weekends."""


@dataclass(frozen=True)
class DatedAlert:
    """One rise of one topic in one group."""

    subject: Subject
    period: str
    """The first period that raised an alert. The next two figures are of that period."""
    complaints: int
    expected: float
    since: date
    until: date | None
    """The rise's last day, or None if it is still going on."""
    rise_complaints: int
    rise_reviews: int
    """How many reviews complained on the days of the rise, and how many there were."""
    usual_share: float


def dated_alerts(mentions: DataFrame, catalogue: Catalogue, counts: ReviewCounts) -> list[DatedAlert]:
    """Return an alert for each rise in the rows that `counts` were made from. Those still going on come first."""
    groups = counts.group_numbers()
    subjects = [Subject("topic", number, group) for number in range(len(catalogue.topics)) for group in groups]
    by_subject: dict[Subject, list[Alert[Subject]]] = defaultdict(list)
    for alert in find_alerts({subject: counts.series(subject) for subject in subjects}):
        by_subject[alert.series].append(alert)
    if not by_subject:
        return []
    days = _count_days(mentions, catalogue, counts, list(by_subject))
    dated = []
    for subject, alerts in by_subject.items():
        dated += date_alerts(alerts, days[subject.group], counts)
    return sorted(dated, key=lambda alert: (alert.until or date.max, _excess(alert)), reverse=True)


def _excess(alert: DatedAlert) -> float:
    """Return how many more reviews complained during the rise than usually do."""
    return alert.rise_complaints - alert.usual_share * alert.rise_reviews


def _count_days(
    mentions: DataFrame, catalogue: Catalogue, counts: ReviewCounts, subjects: list[Subject]
) -> dict[int, list[Row]]:
    """Return, for each of the subjects' groups, a row for each `date` in order.

    It has `reviews`, and under each of the subjects' numbers the reviews that complain of that topic.
    """
    complained = F.expr("collect_set(if(kind = 'complaint', topic, null)) as complained")
    reviews = mentions.where(counts.periods.start().isNotNull()).groupBy("review_id", "group", "date").agg(complained)
    placed = in_each_group(reviews, counts.groups).where(F.col("group").isin({subject.group for subject in subjects}))
    topics = [
        F.count_if(F.array_contains("complained", catalogue.topics[number].key)).alias(str(number))
        for number in {subject.number for subject in subjects}
    ]
    days = defaultdict(list)
    for row in placed.groupBy("group", "date").agg(F.count("*").alias("reviews"), *topics).orderBy("date").collect():
        days[row["group"]].append(row)
    return days


def date_alerts(alerts: list[Alert[Subject]], days: list[Row], counts: ReviewCounts) -> list[DatedAlert]:
    """Date one subject's alerts, which are in order of time. One that falls within an earlier rise is part of it."""
    subject = alerts[0].series
    starts = [date.fromisoformat(start) for start in counts.starts()]
    _, reviews_by_period = counts.series(subject)
    # A rise ends with its group's reviews, as those of a former version do.
    silent_days = (counts.periods.newest - days[-1]["date"]).days
    has_stopped = silent_days > max(counts.periods.usual_days, FEWEST_SILENT_DAYS)
    dated: list[DatedAlert] = []
    for alert in alerts:
        start = starts[alert.period]
        if dated and (dated[-1].until or date.max) >= start:
            continue
        history = [starts[period] for period in np.flatnonzero(reviews_by_period[: alert.period])]
        history = history[-MOST_HISTORY_PERIODS:]
        window = [day for day in days if day["date"] >= history[0]]
        dates = [day["date"] for day in window]
        complaints = np.array([day[str(subject.number)] for day in window])
        reviews = np.array([day["reviews"] for day in window])

        earliest = bisect_left(dates, history[max(1, len(history) - PERIODS_LOOKED_BACK)])
        if dated and dated[-1].until:
            earliest = max(earliest, bisect_right(dates, dated[-1].until))
        alerted = range(bisect_left(dates, start), bisect_right(dates, counts.periods.last_day(start)))
        rise = date_rise(complaints, reviews, alerted, earliest)
        during = slice(rise.first, rise.last + 1)
        dated.append(
            DatedAlert(
                subject=subject,
                period=start.isoformat(),
                complaints=alert.complaints,
                expected=alert.expected,
                since=dates[rise.first],
                until=dates[rise.last] if rise.is_over or has_stopped else None,
                rise_complaints=int(complaints[during].sum()),
                rise_reviews=int(reviews[during].sum()),
                usual_share=float(complaints[: rise.first].sum() / reviews[: rise.first].sum()),
            )
        )
    return dated
