"""The periods that a trend is counted in."""

from dataclasses import dataclass
from typing import Self

from pyspark.sql import Column
from pyspark.sql import functions as F

FEWEST_PERIODS = 12
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}


@dataclass(frozen=True)
class Periods:
    unit: str | None = None
    days: tuple[int, int] = (0, 0)
    """The first and the last, counted from 1970."""

    USUAL_DAYS = "percentile_approx(unix_date(date), array(0.005, 0.995))"
    """SQL for a range that leaves out stray dates, such as 1970 for "unknown"."""

    @classmethod
    def choose(cls, dated: int, usual_days: list[int], most: int, reviews_each: int) -> Self:
        """The shortest that are few enough. One with fewer than `reviews_each` makes a trend of noise."""
        if not dated:
            return cls()
        first, last = usual_days
        span, allowed = min(last - first, most * 365), min(most, max(FEWEST_PERIODS, dated // reviews_each))
        unit = next((unit for unit, days in _UNIT_DAYS.items() if span / days <= allowed), "year")
        margin = span // 10 + round(_UNIT_DAYS[unit])  # Takes the true ends back in.
        return cls(unit, (last - span - margin, last + margin))

    def start(self) -> Column:
        """Of the period of the column `date`, as text."""
        if self.unit is None:
            return F.lit(None).cast("string")
        start = F.col("date") if self.unit == "day" else F.trunc("date", self.unit)
        return F.when(F.unix_date("date").between(*self.days), start.cast("string"))
