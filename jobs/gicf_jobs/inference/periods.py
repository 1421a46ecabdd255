"""The periods in which the topics and the report count a trend."""

from dataclasses import dataclass
from typing import Self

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


@dataclass(frozen=True)
class Periods:
    """A way to cut time into days, weeks, months, quarters or years. A table without dates has no `unit`."""

    unit: str | None = None
    first_day: int = 0
    last_day: int = 0
    """Both are counted from 1970. A date outside them is in no period."""

    @classmethod
    def choose(cls, reviews: DataFrame) -> Self:
        """Return the shortest periods that are few enough for these reviews, each of which is a row with a `date`."""
        usual_ends = F.percentile_approx(F.unix_date("date"), [STRAY_SHARE, 1 - STRAY_SHARE])
        dates = reviews.agg(F.count("date").alias("dated"), usual_ends.alias("usual_ends")).collect()[0]
        if not dates["dated"]:
            return cls()
        first, last = dates["usual_ends"]
        span = min(last - first, MOST_PERIODS * 365)
        allowed = min(MOST_PERIODS, max(PERIODS_ALWAYS_ALLOWED, dates["dated"] // REVIEWS_PER_PERIOD))
        unit = next((unit for unit, days in _UNIT_DAYS.items() if span / days <= allowed), "year")
        margin = span // 10 + round(_UNIT_DAYS[unit])  # Takes back in the true ends, which the percentiles cut off.
        return cls(unit, last - span - margin, last + margin)

    def start(self) -> Column:
        """Return, as text, the first day of the period that holds the column `date`."""
        if self.unit is None:
            return F.lit(None).cast("string")
        start = F.col("date") if self.unit == "day" else F.trunc("date", self.unit)
        return F.when(F.unix_date("date").between(self.first_day, self.last_day), start.cast("string"))
