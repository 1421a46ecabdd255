"""Columns are chosen by what they hold. The reviews here are model-written."""

import random

import pytest

from gicf_core.errors import InputError, NoRatingsError
from gicf_jobs.sources.detection.columns import choose_columns
from gicf_jobs.sources.settings import InputSettings, Request

THINGS = ["kettle", "lamp", "strap", "charger", "lid", "screen", "cable", "handle"]
VERDICTS = {
    1: ["is terrible and broke within days", "was a waste of money"],
    2: ["is slow and rather poor", "arrived late and is not good"],
    3: ["does what it says", "is nice but slow"],
    4: ["is good for the price", "does its job"],
    5: ["is excellent and I love it", "has been perfect so far"],
}
NAMES = {
    "text": ["text", "Review", "caption", "customer words", "Opinion_EN"],
    "rating": ["rating", "Stars", "score_overall", "grade", "Bewertung"],
    "votes": ["Score", "helpful", "useful_votes"],
    "price": ["price", "amount"],
    "author": ["author", "user name"],
    "product": ["product", "item"],
    "link": ["url", "source"],
    "day": ["date", "when"],
    "verified": ["verified", "flag"],
    "empty": ["body", "overall", "notes"],
    "reply": ["owner_reply", "developerResponse"],
}


def table(chance, rows=120):
    stars = [chance.randint(1, 5) for _ in range(rows)]
    makers = {
        "text": lambda star: f"The {chance.choice(THINGS)} {chance.choice(VERDICTS[star])}.",
        "rating": str,
        "votes": lambda _: str(chance.choice([0, 0, 1, 1, 2, 3, 5])),
        "price": lambda _: f"{chance.uniform(2, 90):.2f}",
        "author": lambda _: f"{chance.choice(THINGS).title()} Van {chance.choice(THINGS).title()}",
        "product": lambda _: f"Steel {chance.choice(THINGS).title()} With Black {chance.choice(THINGS).title()}",
        "link": lambda _: f"https://shop.example/a-good-{chance.choice(THINGS)}-for-you/{chance.random()}",
        "day": lambda _: f"2024-03-{chance.randint(10, 28)}",
        "verified": lambda _: chance.choice(["true", "false"]),
        "empty": lambda _: "",
        "reply": lambda _: f"Thank you for writing about the {chance.choice(THINGS)} and the {chance.choice(THINGS)}.",
    }
    return {role: [make(star) for star in stars] for role, make in makers.items()}


def choose(sample, need_rating=False):
    return choose_columns("a.csv", list(sample), Request(InputSettings(), need_rating), sample)


@pytest.mark.parametrize("seed", range(150))
def test_renamed_reordered_and_added_columns_change_nothing_or_the_doubt_is_named(seed):
    chance = random.Random(seed)
    values, others = table(chance), list(NAMES)[2:]
    roles = ["text", "rating", *chance.sample(others, chance.randint(0, len(others)))]
    chance.shuffle(roles)
    meaningless = chance.choice([0, 0.5, 1])
    names = {
        role: f"c{n}" if chance.random() < meaningless else chance.choice(NAMES[role]) for n, role in enumerate(roles)
    }
    sample = {names[role]: values[role] for role in roles}
    try:
        columns = choose(sample, need_rating=True)
    except InputError as doubt:
        assert names.get("reply", "").startswith("c"), doubt  # Only an unnamed reply is like a review.
        assert "could each be the text" in str(doubt) and repr(names["text"]) in str(doubt)
    else:
        assert (columns.texts, columns.rating) == ((names["text"],), names["rating"])


def test_votes_named_score_are_no_rating():
    values = table(random.Random(0), rows=400)
    sample = {"text": values["text"], "Score": values["votes"]}
    assert choose(sample).rating is None
    with pytest.raises(InputError, match=r"Not clearly a rating of the text: 'Score'.*--rating-col") as refusal:
        choose(sample, need_rating=True)
    assert not isinstance(refusal.value, NoRatingsError)


def test_a_customers_id_is_not_the_reviews():
    texts = ["The lid is loose.", "A bright little lamp."]
    assert choose({"user_id": ["71", "72"], "text": texts}).ids == ()
    assert choose({"Response ID": ["R_1", "R_2"], "text": texts}).ids == ("Response ID",)


def test_a_date_is_preferred_to_a_relative_one():
    sample = {"text": ["Fine."], "date": ["3 weeks ago"]}
    assert choose(sample).date is None
    assert "Relative dates" in choose(sample).notes[1]
    assert choose({**sample, "iso": ["2024-03-05"]}).date == "iso"


def test_a_row_of_totals_does_not_hide_an_unnamed_rating():
    stars = [1, 5, 2, 4, 5, 1] * 5
    texts = [f"The {THINGS[row % 8]} {VERDICTS[star][row // 6 % 2]}." for row, star in enumerate(stars)]
    sample = {"q1": [*map(str, stars), str(sum(stars))], "q2": [*texts, ""]}
    assert choose_columns("here", ["q1", "q2"], Request(InputSettings()), sample).rating == "q1"


PROS = ["The lid closes well.", "A bright little lamp.", "The strap is soft."]
CONS = ["The cable is too short.", "It hums all night.", "The handle gets hot."]


@pytest.mark.parametrize(
    ("sample", "texts"),
    [
        ({"Comments": ["", "Would buy it again.", ""], "Pros": PROS, "Cons": CONS}, "Comments Pros Cons"),
        ({"Pros": ["Price", "Colour", "Size"], "Cons": CONS}, "Pros Cons"),
        ({"Vorteile": PROS, "Nachteile": CONS}, "Vorteile Nachteile"),
        ({"comment": [f"{a} {b}" for a, b in zip(PROS, CONS, strict=True)], "pros": PROS, "cons": CONS}, "comment"),
        ({"review_text": ["Fine on the whole."] * 3, "pros": PROS, "cons": CONS}, "review_text"),
    ],
)
def test_pros_and_cons_are_scored_unless_one_column_is_the_whole_text(sample, texts):
    assert choose(sample).texts == tuple(texts.split())


@pytest.mark.parametrize("copies", [2, 3, 7])
@pytest.mark.parametrize("name", ["id", "Comment ID"])
def test_a_page_saved_several_times_keeps_its_text_and_ids(name, copies):
    columns = choose({name: ["1", "2", "3"] * copies, "said": PROS * copies})
    assert (columns.texts, columns.ids) == (("said",), (name,))


def test_an_id_that_repeats_with_other_texts_is_a_products():
    assert choose({"id": ["p1", "p2", "p3"] * 2, "text": PROS + CONS}).ids == ()


def test_nested_fields_are_judged_by_their_own_names():
    times = ["2024-03-05", "2024-03-06", "2024-03-07"]
    sample = {"_score": ["1"] * 3, "hit.text": PROS, "hit.stars": ["4", "5", "3"]}
    columns = choose({**sample, "hit.updateTime": times, "hit.createTime": times})
    assert (columns.rating, columns.date) == ("hit.stars", "hit.createTime")


def test_numbers_that_come_again_with_their_texts_are_ids():
    assert choose({"id": ["1", "2", "3"] * 2, "text": PROS * 2}).ids == ("id",)
