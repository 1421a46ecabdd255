"""Which end of a scale is best, judged without Spark. The texts are model-written."""

from collections import Counter

import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.direction import Opinions
from gicf_jobs.sources.detection.findings import Findings
from gicf_jobs.sources.detection.ratings import Rating
from gicf_jobs.sources.detection.tone import tone
from gicf_jobs.sources.settings import Conventions, InputSettings, Request
from gicf_jobs.sources.source import open_source

PRAISE_AND_BLAME = {
    "English": ("The food was delicious.", "The waiter was not friendly."),
    "German": ("Das Essen war lecker.", "Leider war der Kellner unfreundlich."),
    "French": ("Un repas délicieux.", "Je ne recommande pas, très déçu."),
    "Spanish": ("La comida estaba deliciosa.", "Un servicio pésimo."),
    "Russian": ("Отличный ресторан.", "Ужасное обслуживание."),
    "Chinese": ("这家店很好吃", "服务很差，不推荐"),
}
PRAISE, BLAME = PRAISE_AND_BLAME["English"]
THAI = ("อาหารอร่อยมาก", "บริการแย่มาก")


def settled(reviews, remembered=None, **settings):
    """The scale as a setting, and the notes, for reviews that are each a text and a rating."""
    request = Request(InputSettings(**settings), remembered=Conventions(remembered))
    findings = Findings("a.csv", request)
    ratings = Counter(Rating(rating) for _, rating in reviews)
    opinions = Opinions.count((tone(text), rating) for text, rating in reviews)
    scale = findings.rating_scale("mark", ratings, opinions)
    return scale and scale.as_setting, " ".join(findings.notes)


@pytest.mark.parametrize("language", PRAISE_AND_BLAME)
def test_the_text_shows_the_direction(language):
    praise, blame = PRAISE_AND_BLAME[language]
    assert settled([(praise, 5), (blame, 1)] * 10)[0] == "1-5"
    assert settled([(praise, 1), (blame, 5)] * 10)[0] == "5-1"


def test_school_marks_run_from_6_to_1():
    assert settled([(PRAISE, 1), (PRAISE, 2), (BLAME, 4), (BLAME, 5)] * 20 + [(BLAME, 6)])[0] == "6-1"


def test_a_label_of_1_may_mean_a_complaint():
    assert settled([(PRAISE, 0), (BLAME, 1)] * 10)[0] == "1-0"


@pytest.mark.parametrize(
    "reviews",
    [
        [(BLAME, 5), (BLAME, 5), (BLAME, 4)],
        [(PRAISE, 5)] * 500 + [(BLAME, 5)] * 30 + [(PRAISE, 1)] * 3,
        [(BLAME, 1)] * 500 + [(PRAISE, 1)] * 100 + [(PRAISE, 5), (BLAME, 5)] * 5,
    ],
    ids=["tiny", "nearly all positive", "nearly all negative"],
)
def test_an_ordinary_export_is_neither_stopped_nor_turned(reviews):
    assert settled(reviews)[0] == "1-5"


def test_a_language_that_cannot_be_judged_is_read_the_usual_way_and_the_user_is_told():
    scale, notes = settled([(THAI[0], 5), (THAI[1], 1)] * 50)
    assert scale == "1-5" and "5-1 if 1 is best" in notes


def test_praise_at_1_with_no_sight_of_the_other_end_stops():
    with pytest.raises(InputError, match="unclear which end"):
        settled([(PRAISE, 1)] * 40 + [(PRAISE, 2)] * 10)


def test_a_remembered_scale_outweighs_a_small_day_but_not_a_changed_source():
    assert settled([(PRAISE, 1), (BLAME, 3)], remembered="5-1")[0] == "5-1"
    with pytest.raises(InputError, match=r"input\.rating_scale=1-5"):
        settled([(PRAISE, 5), (BLAME, 1)] * 10, remembered="5-1")
    with pytest.raises(InputError, match="outside the scale 1 to 5"):
        settled([(PRAISE, 9), (BLAME, 2)] * 10, remembered="1-5")


def test_a_reversed_column_is_found_under_any_name(save):
    rows = [f"{PRAISE} Table {number}.,1\n{BLAME} Table {number}.,5" for number in range(20)]
    source = open_source(str(save("a.csv", "\n".join(["text,q7", *rows]))), InputSettings())
    assert source.reader.columns.rating == "q7"
