from collections import Counter

import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.direction import Opinions
from gicf_jobs.sources.detection.findings import Findings
from gicf_jobs.sources.detection.ratings import Rating
from gicf_jobs.sources.settings import InputSettings, Request


def test_training_needs_a_settled_scale():
    ratings = {Rating(1): 5, Rating(2): 5}
    with pytest.raises(InputError, match=r"from 1 to 2\. Set input\.rating_scale"):
        Findings("a.csv", Request(InputSettings(), need_rating=True)).rating_scale("stars", ratings, Opinions())
    findings = Findings("a.csv", Request(InputSettings(rating_scale="1-2"), need_rating=True))
    assert str(findings.rating_scale("stars", ratings, Opinions())) == "1 to 2"


@pytest.mark.parametrize("evidence", [{}, {"day-first": 1, "month-first": 1}])
def test_dates_that_read_two_ways_name_the_option(evidence):
    findings = Findings("a.csv", Request(InputSettings()))
    assert findings.date_order("date", Counter({"ambiguous": 3, **evidence})) is None
    assert "input.date_order" in findings.warnings[0]


def test_dates_against_the_given_order_are_unreadable():
    findings = Findings("a.csv", Request(InputSettings(date_order="month-first")))
    assert findings.date_order("date", Counter({"day-first": 2})) == "month-first"
    assert findings.warnings == ["Unreadable dates in 'date', left empty: 2."]


@pytest.mark.parametrize("kinds", [{"ambiguous": 1, "clear": 99}, {"unreadable": 3}])
def test_versions_need_readable_times(kinds):
    with pytest.raises(InputError, match="newest version is unknown"):
        Findings("a.csv", Request(InputSettings())).date_order("changed", Counter(kinds), orders_versions=True)
