"""The spans of time that the page offers as filters, and for which it counts every review."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from gicf_jobs.inference.periods import Periods

RECENT_DAYS = (30, 90, 365)
"""The page offers the last so many days."""
MOST_ALERT_SPANS = 10
"""Each alert's days cut the counts finer, and so make the page larger. A round number; not tuned."""
_EPOCH = date(1970, 1, 1)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Calendar:
    """The periods, the last few days and the alerts' days."""

    periods: Periods
    alerts: list[dict[str, Any]]

    def describe(self) -> dict[str, Any]:
        """Return what the page needs of this. Days are written as in 2025-04-19."""
        if self.periods.unit is None:
            return {"unit": None, "periods": [], "recent": [], "edges": [], "alerts": []}
        periods = [
            {"from": str(start), "to": str(self.periods.last_day(start)), "is_over": self.periods.is_over(start)}
            for start in self.periods.starts()
        ]
        return {
            "unit": self.periods.unit,
            "oldest": str(self.periods.oldest),
            "newest": str(self.periods.newest),
            "periods": periods,
            "recent": [{"days": days, "from": str(start)} for days, start in self._recent().items()],
            "edges": [str(edge) for edge in self._edges()],
            "alerts": self.alerts,
        }

    def span_start(self) -> Column:
        """Return, counted from 1970, the last edge on or before the row's `date`, or the day before the first edge."""
        edges = [(edge - _EPOCH).days for edge in self._edges()]
        if not edges:
            return F.lit(None).cast("int")
        cases = " ".join(f"when unix_date(date) >= {edge} then {edge}" for edge in reversed(edges))
        return F.expr(f"case {cases} when date is not null then {edges[0] - 1} end")

    def _recent(self) -> dict[int, date]:
        """Return the first of the last so many days, for each number of days that leaves some reviews out."""
        all_days = (self.periods.newest - self.periods.oldest).days + 1
        return {days: self.periods.newest - (days - 1) * _DAY for days in RECENT_DAYS if days < all_days}

    def _edges(self) -> list[date]:
        """Return each day on which one of the spans begins, or which follows the end of one."""
        starts = self.periods.starts()
        if not starts:
            return []
        edges = {*starts, *self._recent().values()}
        edges |= {self.periods.last_day(starts[-1]) + _DAY, self.periods.newest + _DAY}
        for alert in self.alerts[:MOST_ALERT_SPANS]:
            edges.add(date.fromisoformat(alert["since"]))
            if alert["until"]:
                edges.add(date.fromisoformat(alert["until"]) + _DAY)
        return sorted(edges)
