# ruff: noqa: E501
import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.columns import choose_columns
from gicf_jobs.sources.settings import InputSettings, Request


def choose(names, ids=("a", "b"), need_rating=False, need_id=False, **settings):
    request = Request(InputSettings(**settings), need_rating, need_id)
    return choose_columns("reviews.csv", names.split(","), request, {"Id": ids})


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("reviewerID,asin,reviewText,overall,summary,unixReviewTime,reviewTime", "reviewText,overall,unixReviewTime,"),
        ("review_id,star_rating,review_headline,review_body,review_date", "review_body,star_rating,review_date,review_id"),
        ("review_id,user_id,business_id,stars,useful,text,date", "text,stars,date,review_id"),
        ("reviewId,userName,content,score,at,replyContent", "content,score,at,reviewId"),
        ("Review Submit Date and Time,Star Rating,Review Title,Review Text", "Review Text,Star Rating,Review Submit Date and Time,"),
        ("id,title,text,rating,publishedDate,travelDate", "text,rating,publishedDate,id"),
        ("Review Id,Review Created (UTC),Review Title,Review Content,Review Stars", "Review Content,Review Stars,Review Created (UTC),Review Id"),
    ],
    ids=["amazon crawl", "amazon", "yelp", "play scraper", "play console", "tripadvisor", "trustpilot"],
)  # fmt: skip
def test_usual_exports(names, expected):
    columns = choose(names)
    assert ",".join([*columns.texts, columns.rating, columns.date, "".join(columns.ids)]) == expected


def test_unused_text_is_pointed_out():
    assert choose("Title,Body").notes[1].startswith("Text that is not scored: 'Title'.")


def test_ambiguity_names_the_option():
    with pytest.raises(InputError, match=r"'text', 'review' could each be the text.*--text-col"):
        choose("text,review")
    with pytest.raises(InputError, match="--rating-col"):
        choose("text,rating,stars", need_rating=True)


def test_an_ambiguous_rating_does_not_block_scoring():
    columns = choose("text,rating,stars")
    assert columns.rating is None
    assert "--rating-col" in columns.notes[1]


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'product'"):
        choose("text,product", keep=["prodcut"])


@pytest.mark.parametrize("values", [["0", "1", "2"], ["2", "3", "1"], ["B01", "B01", "B01", "B02"]])
def test_row_numbers_and_product_ids_are_not_guessed_to_be_the_id(values):
    assert choose("Id,text", ids=values).ids == ()
    assert choose("Id,text", ids=values, id_col="id").ids == ("Id",)
    with pytest.raises(InputError, match="--id-col"):
        choose("Id,text", ids=values, need_id=True)


def test_detection_can_be_switched_off():
    columns = choose("review_id,text,score,date", id_col="none", rating_col="none", date_col="none")
    assert columns.used == ["text"]


def test_kept_columns_avoid_the_output_names():
    columns = choose("text,Score,shop.name,Product Name", keep=["Score", "shop.name", "product_name", "Score"])
    assert columns.kept == {"source_Score": "Score", "shop_name": "shop.name", "product_name": "Product Name"}
