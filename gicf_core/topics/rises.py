"""Dating a rise in complaints: the day on which it began, and whether it is over."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from gicf_core.arrays import Floats, Ints

# Round numbers. The simulations in the tests check the dates and the endings that they give.
EVIDENCE_OF_END = 4.0
"""A rise is over once the days since its end are e to this power times likelier under the usual share than under one
halfway up the rise."""
DAYS_LOOKED_AHEAD = 7
"""So many days after the alert's period help to date a rise that began late in it."""


class Rise(NamedTuple):
    """The days of a rise, as places in a series of days."""

    first: int
    last: int
    """Its last day, or the newest day if it is still going on."""
    is_over: bool


def date_rise(complaints: Ints, reviews: Ints, alerted: range, earliest: int) -> Rise:
    """Return the rise that an alert saw on the `alerted` days. It began no sooner than the day `earliest`.

    The arrays count, for each day that has reviews, those that complain and all of them. They begin with the alert's
    history, of which at least one day lies before `earliest`.
    """
    starts = np.arange(earliest, alerted.stop)
    rise = _rise_seen_until(alerted[-1], complaints, reviews, starts, alerted.start)
    # Days after a short rise blur its start, and days of a long one sharpen it. So it is dated again from its own days.
    until = min(rise.last, alerted[-1] + DAYS_LOOKED_AHEAD)
    return _rise_seen_until(until, complaints, reviews, starts[starts <= until], alerted.start)


def _rise_seen_until(until: int, complaints: Ints, reviews: Ints, starts: Ints, first_alerted: int) -> Rise:
    """Take the likeliest of the `starts` for one step up in the days up to `until`, and follow that rise to its end."""
    complaints_before = np.cumsum(complaints)[starts - 1]
    reviews_before = np.cumsum(reviews)[starts - 1]
    complaints_since = complaints[: until + 1].sum() - complaints_before
    reviews_since = reviews[: until + 1].sum() - reviews_before
    fit = _log_likelihood(complaints_before, reviews_before) + _log_likelihood(complaints_since, reviews_since)
    is_upward = complaints_since / reviews_since > complaints_before / reviews_before
    best = int(np.argmax(np.where(is_upward, fit, -np.inf)))

    usual_share = (complaints_before[best] + 0.5) / (reviews_before[best] + 1)  # Never quite 0.
    halfway_share = (usual_share + complaints_since[best] / reviews_since[best]) / 2
    evidence_by_day = xlogy(complaints, halfway_share / usual_share)
    evidence_by_day += xlogy(reviews - complaints, (1 - halfway_share) / (1 - usual_share))

    first = int(starts[best])
    followed_from = max(first, first_alerted)
    evidence = np.cumsum(evidence_by_day[followed_from:])
    days_surely_over = np.flatnonzero(np.maximum.accumulate(evidence) - evidence > EVIDENCE_OF_END)
    if not len(days_surely_over):
        return Rise(first, len(reviews) - 1, is_over=False)
    return Rise(first, followed_from + int(np.argmax(evidence[: days_surely_over[0]])), is_over=True)


def _log_likelihood(complaints: Ints, reviews: Ints) -> Floats:
    """Return the binomial log-likelihood of counts under their own share."""
    share = complaints / reviews
    likelihood: Floats = xlogy(complaints, share) + xlogy(reviews - complaints, 1 - share)
    return likelihood
