import json
import random

import pytest

from gicf_core.errors import InputError

RECORDS = [{"stars": 5, "text": "Good"}, {"text": "Bad", "replies": [{"text": "Sorry"}]}]
FIRST, SECOND = map(json.dumps, RECORDS)


@pytest.mark.parametrize(
    "content",
    [
        f"{FIRST}\n{SECOND}\n",
        f"\ufeff{FIRST}\r\n\r\n{SECOND}",
        f"{FIRST}{SECOND}\n",
        f"{FIRST},\n{SECOND},\n",
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"count": 2, "data": {"reviews": RECORDS}}),
        json.dumps({"reviews": RECORDS}, indent=1),
        "\n".join(json.dumps({"page": 1, "reviews": [record]}) for record in RECORDS),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        '{"review": {"text": "Good"}}\n{"review": {"text": "Bad"}}',
        '{"feed": {"entry": [{"content": {"label": "Good"}}, {"content": {"label": "Bad"}}]}}',
        '{"text": "Good", "stars": NaN}\n{"Text": "Bad"}',
    ],
)
@pytest.mark.parametrize("name", ["a.json", "export"])
def test_layouts(save, texts_of, name, content):
    assert texts_of(save(name, content)) == ["Good", "Bad"]


def test_a_bad_line_costs_only_itself(save, rows_of):
    rows = rows_of(save("a.jsonl", f'{{"text": "cu\n{FIRST}{SECOND}\n[1]\n{{"text": "\\ud83d"}}\n{{"text": ["a"]}}'))
    assert [row.damage for row in rows] == ["malformed", None, None, "malformed", "bad_encoding", "malformed"]
    assert [row.source.rpartition("/")[2] for row in rows[:3]] == ["a.jsonl:1", "a.jsonl:2", "a.jsonl:2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(RECORDS)[:-5], "broken"),
        ('[{"text": "Good", "stars": NaN}]', "null for NaN"),
        ('{"message": "ok", "data": [{"stars": NaN, "text": "Good"}]}', "null for NaN"),
        ('{"text": {"0": "Good", "1": "Bad"}}', "orient='records'"),
    ],
)
def test_documents_that_are_refused(save, texts_of, content, message):
    with pytest.raises(InputError, match=f"a.json: .*{message}"):
        texts_of(save("a.json", content))


def test_unknown_field_names_are_listed(save, texts_of):
    path = save("a.json", json.dumps({"reviews": [{"words": "Good"}]}))
    with pytest.raises(InputError, match="no text column among 'words'"):
        texts_of(path)
    assert texts_of(path, text_col="words") == ["Good"]


@pytest.mark.parametrize("wrap", ["{}", "[{}]"])
def test_values_become_text_as_in_csv(save, rows_of, wrap):
    record = '{"review_id": 12345678901234567890, "text": 10, "a": 4.0, "b": true, "c": {"$oid": "ff"}}'
    [row] = rows_of(save("a.json", wrap.format(record)), keep=["a", "b", "c"])
    assert (row.ids, row.text, row.kept) == (["12345678901234567890"], "10", ["4", "true", "ff"])


@pytest.mark.parametrize("key", ["data", "reviews"])
@pytest.mark.parametrize("records", [RECORDS, [{"text": "Good"}, {"text": "Bad"}]])
def test_an_apis_own_message_is_no_review(save, texts_of, key, records):
    assert texts_of(save("a.json", json.dumps({"message": "Success", key: records}))) == ["Good", "Bad"]


def test_a_lone_review_is_not_mistaken_for_its_replies(save, texts_of):
    assert texts_of(save("a.json", json.dumps({**RECORDS[1], "stars": 1}))) == ["Bad"]


@pytest.mark.parametrize("copies", [1, 5_000])
def test_lists_with_the_same_fields_are_one_table(save, texts_of, copies):
    document = {"ios": RECORDS * copies, "links": [{"url": "next"}], "android": {"2025-04-01": RECORDS}}
    assert texts_of(save("a.json", json.dumps(document))) == ["Good", "Bad"] * (copies + 1)


def test_a_list_like_the_reviews_may_come_before_them(save, texts_of):
    assert texts_of(save("a.json", json.dumps({"android": RECORDS[:1], "ios": RECORDS}))) == ["Good", "Good", "Bad"]


@pytest.mark.parametrize("other", [[{"text": "Thanks", "agent": "Ann"}], [{"app": "Maps", "reviews": RECORDS}]])
def test_an_unlike_list_with_texts_is_not_dropped(save, texts_of, other):
    with pytest.raises(InputError, match=r"both 'ios' and 'other.*' hold reviews"):
        texts_of(save("a.json", json.dumps({"ios": RECORDS, "other": other})))


def nest(chance, reviews, layers):
    """Share the reviews out at random among layers of keys and lists, and hold the innermost by list or by id."""
    if len(layers) == 1:
        return reviews if layers == ["list"] else {f"r{review['n']}": review for review in reviews}
    cut = chance.randint(2, len(reviews) - 2) if len(reviews) > 3 else len(reviews)
    parts = [nest(chance, part, layers[1:]) for part in (reviews[:cut], reviews[cut:]) if part]
    if layers[0] == "list":
        return [{"app": "Maps", "reviews": part} for part in parts]
    keys = chance.choice([["item", "com.acme.maps"], ["2025-04-01", "2025-04-02"], ["north", "south"]])
    return dict(zip(keys, parts, strict=False))


@pytest.mark.parametrize("seed", range(60))
def test_reviews_with_optional_fields_are_all_found_however_they_are_grouped(save, rows_of, seed):
    chance = random.Random(seed)
    optional = [{}, {"title": "Hm"}, {"photos": [{"url": "a.png"}]}, {"replies": [{"text": "We are sorry."}]}]
    reviews = [{"n": n, "stars": n % 5 + 1, "text": f"Review {n}", **chance.choice(optional)} for n in range(12)]
    layers = [*chance.sample(["keys", "keys", "list"], chance.randint(0, 3)), chance.choice(["list", "ids"])]
    rows = rows_of(save("a.json", json.dumps(nest(chance, reviews, layers))))
    assert [(row.text, row.rating.value) for row in rows] == [(each["text"], each["stars"]) for each in reviews]


@pytest.mark.parametrize("other", [[{"score": 1, "content": "Bad"}], {"r1": RECORDS[0]}])
def test_reviews_that_are_named_or_held_otherwise_are_not_dropped(save, texts_of, other):
    with pytest.raises(InputError, match=r"both 'ios' and 'other.*' hold reviews"):
        texts_of(save("a.json", json.dumps({"ios": RECORDS, "other": other})))


def test_the_captions_of_a_reviews_photos_are_no_reviews(save, texts_of):
    records = [{"stars": 1, "said": "The lid never closes.", "photos": [{"text": "The lid from above"}]}]
    assert texts_of(save("a.json", json.dumps(records))) == ["The lid never closes."]


def test_the_status_of_each_page_is_no_review(save, texts_of):
    pages = [{"message": "Success", "data": [{"text": text}]} for text in ("Good", "Bad")]
    assert texts_of(save("a.json", json.dumps(pages))) == ["Good", "Bad"]


def test_an_answer_for_a_day_without_reviews_has_none(save, texts_of):
    with pytest.raises(InputError, match="no reviews"):
        texts_of(save("a.json", json.dumps({"status": "Nothing was found today", "reviews": []})))
