from collections import Counter

import pytest

from gicf_jobs.sources.detection.ratings import Rating, RatingScale, detect_scale, parse_rating


@pytest.mark.parametrize(
    "written",
    ["4", " 4.0 ", "4,0", "4e0", "４", "4 out of 5 stars", "4.0 of 5 bubbles", "4/5", "4,0 von 5 Sternen",
     "Rated 4 out of 5", "4 Stars", "4-star", "Four stars", "FOUR", "★★★★☆", "⭐️⭐️⭐️⭐️", "****", "Very good",
     "4.0 out of 5 stars\nSolid, 2 years on", "4 - Satisfied", "4 (Quite likely)", "Scored 4.0", "Somewhat satisfied"],
)  # fmt: skip
def test_ways_to_write_four(written):
    assert parse_rating(written).value == 4


@pytest.mark.parametrize("written", [None, "", " ", "N/A", "NaN", "null"])
def test_placeholders_are_no_rating(written):
    assert parse_rating(written) is None


@pytest.mark.parametrize("written", ["inf", "1e999", "#DIV/0!", "about 4", "4-5", "2024-05-04", "4 5", "4-year"])
def test_anything_else_is_unreadable(written):
    assert parse_rating(written) == Rating(None)


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ("1 2 3 4 5", "1-5"),
        ("4 5 5", "1-5"),
        ("1 2 4", "1-5"),
        ("0 1 3 5", "1-5"),
        ("1 4 5 99", "1-5"),
        ("1 4 5 yes", "1-5"),
        ("1 2 4 5 9=Refused", "1-5"),
        ("satisfied neutral neutral", "1-5"),
        ("neutral", "0-1"),
        ("5 " * 200 + "1 7", "1-5"),
        ("0.5 3 5", "0.5-5"),
        ("0 1 2 3 4", "0-4"),
        ("1 2 3 4 7 8 9 10", "1-10"),
        ("7 8 9 10", "1-10"),
        ("1/10 2/10", "1-10"),
        ("0 1", "0-1"),
        ("-1 0 1", "-1-1"),
        ("positive", "0-1"),
        ("Positive neutral NEG", "0-1"),
        ("excellent poor", "1-5"),
        ("10 40 50", "10-50"),
        ("15 60 92", "0-100"),
        ("20% 40%", "0-100"),
    ],
)
def test_scale_is_detected(ratings, scale):
    assert detect_scale(Counter(map(parse_rating, ratings.split()))) == RatingScale.parse(scale)


@pytest.mark.parametrize("ratings", ["1 1", "1 2", "0 1 2", "1 2 3", "1 4 7 " * 20, "120 950", "what"])
def test_an_unclear_scale_is_not_guessed(ratings):
    assert detect_scale(Counter(map(parse_rating, ratings.split()))) is None


def test_a_scale_holds_only_its_own_ratings():
    scale = RatingScale.parse("1 to 5")
    assert str(scale) == "1 to 5"
    held = [written for written in ["0", "1", "4/5", "4/10", "6"] if scale.holds(parse_rating(written))]
    assert held == ["1", "4/5"]


@pytest.mark.parametrize(
    "written",
    ["9 - Refused", "6 - Not applicable", "8 (Dont know)", "8 - Don't know", "0 = Not rated", "7 - Prefer not to say"],
)
def test_a_code_for_no_answer_is_no_rating(written):
    assert parse_rating(written) == Rating(None)


@pytest.mark.parametrize("written", ["1 - Not at all likely", "1 - Not satisfied", "1 (No)", "1 - Did not like it"])
def test_a_negative_answer_is_a_rating(written):
    assert parse_rating(written) == Rating(1)
