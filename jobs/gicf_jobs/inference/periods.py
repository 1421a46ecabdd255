"""The periods in which the topics and the report count a trend."""

from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, date, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

# Round numbers; not tuned.
MOST_PERIODS = 36
REVIEWS_PER_PERIOD = 50
"""With fewer in each, a trend is mostly noise, so a small table gets longer periods."""
PERIODS_ALWAYS_ALLOWED = 12
STRAY_SHARE = 0.005
"""This share of the dates at each end does not decide the span. They may be strays, such as 1970 for "unknown"."""

_UNIT_DAYS = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}
_UNIT_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Periods:
    """A way to cut time into days, weeks, months, quarters or years. A table without dates has no `unit`."""

    unit: str | None = None
    oldest: date = date.min
    newest: date = date.min
    """The days of the first and the last review, strays aside. A date outside them is in no period."""

    @classmethod
    def choose(cls, reviews: DataFrame) -> Self:
        """Return the shortest periods that are few enough for these reviews, each of which is a row with a `date`."""
        # The first and the last year that can be written stand for "unknown", and no period fits beside them.
        day = F.when(F.year("date").between(MINYEAR + 1, MAXYEAR - 1), F.unix_date("date"))
        usual_ends = F.percentile_approx(day, [STRAY_SHARE, 1 - STRAY_SHARE])
        dates = reviews.agg(F.count(day).alias("dated"), usual_ends.alias("usual_ends")).collect()[0]
        if not dates["dated"]:
            return cls()
        first, last = dates["usual_ends"]
        span = min(last - first, MOST_PERIODS * 365)
        allowed = min(MOST_PERIODS, max(PERIODS_ALWAYS_ALLOWED, dates["dated"] // REVIEWS_PER_PERIOD))
        unit = next((unit for unit, days in _UNIT_DAYS.items() if span / days <= allowed), "year")
        margin = span // 10 + round(_UNIT_DAYS[unit])  # Takes back in the true ends, which the percentiles cut off.
        usual = reviews.where(day.between(last - span - margin, last + margin))
        oldest, newest = usual.agg(F.min("date"), F.max("date")).collect()[0]
        return cls(unit, oldest, newest)

    @property
    def usual_days(self) -> float:
        """How long a period is on average."""
        assert self.unit
        return _UNIT_DAYS[self.unit]

    def start(self) -> Column:
        """Return, as text, the first day of the period that holds the column `date`."""
        if self.unit is None:
            return F.lit(None).cast("string")
        start = F.col("date") if self.unit == "day" else F.trunc("date", self.unit)
        return F.when(F.col("date").between(self.oldest, self.newest), start.cast("string"))

    def starts(self) -> list[date]:
        """Return the first day of every period from the oldest review's to the newest's, even if it has none."""
        if self.unit is None:
            return []
        start = self.oldest
        if self.unit == "week":
            start -= timedelta(days=start.weekday())
        elif self.unit in _UNIT_MONTHS:
            start = start.replace(month=start.month - (start.month - 1) % _UNIT_MONTHS[self.unit], day=1)
        starts = [start]
        while self.last_day(starts[-1]) < self.newest:
            starts.append(self.last_day(starts[-1]) + timedelta(days=1))
        return starts

    def last_day(self, start: date) -> date:
        """Return the last day of the period that begins on that day."""
        assert self.unit
        if self.unit in _UNIT_MONTHS:
            last: date = start + relativedelta(months=_UNIT_MONTHS[self.unit] - 1, day=31)
            return last
        return start + timedelta(days=_UNIT_DAYS[self.unit] - 1)

    def is_over(self, start: date) -> bool:
        """Say whether the reviews reach this period's last day. The newest day alone may have had more to come."""
        if self.unit == "day":
            return start < self.newest
        return self.last_day(start) <= self.newest
