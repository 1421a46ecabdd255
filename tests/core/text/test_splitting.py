import json
import random
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import punkt

from gicf_core.text import splitting
from gicf_core.text.splitting import Splitter

SPLITTER = Splitter()
FORMAT_1 = Splitter(json.loads((Path(__file__).parents[2] / "stored/format1/model/model.json").read_text())["splitter"])
FORMAT_2 = Splitter(json.loads((Path(__file__).parents[2] / "stored/format2/model/model.json").read_text())["splitter"])
clean = SPLITTER.markup.clean
PIECES = ["Good", "it", "Dr.", "J.", "etc.", ".", "!", "?", "...", " ", " ", "\n", "<br />", "<b>", "</b>", "&amp;"]
PIECES += [
    "&nbsp;",
    "\xa0",
    '"',
    ")",
    "。",
    "👎",
    "4.99",
    "<",
    "é",
    "The",
    "[b]",
    "•",
    "no.",
    "2.",
    "not",
    "(Original)",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text()


def sentences(text):
    return [span[2] for span in SPLITTER.split(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Mrs. Okafor served us.", "She was quick."],
        ["Samuel L. Jackson shouts.", "So do I.", "Nobody minds."],
        ["It needs vitamin D.", "Tastes fine."],
        ["Cables, plugs, etc. were missing.", "Bags, boxes, etc.", "The rest came."],
        ["Made in the U.S. by hand.", "Sold in the U.K.", "They ship fast."],
        ["1. Light.", "2. Cheap."],
        ['"Why?" he asked.', "(No idea.)", "Odd!?"],
        ["Well... maybe not...", "It broke . . ."],
        ["Version 2.1 costs $3.50 at Shop.Com now.", "i gave it 5.", "would buy again"],
        ["Use e.g. Velcro.", "See https://x.org/a?B=1.Html for more."],
    ],
)
def test_boundaries(expected):
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It died.Support was rude!AVOID", ["It died.", "Support was rude!", "AVOID"]),
        ("Nice.\xa0Loud.\r\nCheap", ["Nice.", "Loud.", "Cheap"]),
        ('<p class="a">So <b>good</b>.</p><li>R&D &lt;3</li>', ["So good.", "R&D <3"]),
        ("He said &quot;no.&quot; We left.", ['He said "no."', "We left."]),
        ("a <b and c> d <script>x</script>", ["a <b and c> d <script>x</script>"]),
        ("<br><br> !!! ", []),
        (":(", [":("]),
    ],
)
def test_markup_and_glue(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize("name", ["splitting.jsonl", "informal.jsonl", "opinions.jsonl"])
def test_shared_cases(real_inputs, name):
    cases = [
        case for line in (real_inputs / name).read_text().splitlines() if "sentences" in (case := json.loads(line))
    ]
    assert cases
    assert [sentences(case["text"]) for case in cases] == [case["sentences"] for case in cases]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Warm coat 🥰 Ugly buttons 👎👎", ["Warm coat 🥰", "Ugly buttons 👎👎"]),
        ("I ❤ London. 😍", ["I ❤ London. 😍"]),
        ("The lid does not\r\nclose, and the\nhandle burns.", ["The lid does not close, and the handle burns."]),
        ("bright screen\nloud fan", ["bright screen", "loud fan"]),
        (
            "slow lift.rude staff. see hotel.com or setup.exe",
            ["slow lift.", "rude staff.", "see hotel.com or setup.exe"],
        ),
        ("Cons: 1. Heavy 2. Dear. I gave it 2. Sorry", ["Cons: 1. Heavy", "2. Dear.", "I gave it 2.", "Sorry"]),
        ("(Translated by Google) Cold soup\n\n(Original)\nSopa fría", ["Cold soup", "Sopa fría"]),
        ("[h1]Verdict[/h1]Buy it [url=https://x.org]here[/url] [sic]", ["Verdict", "Buy it here [sic]"]),
    ],
)
def test_informal_text(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(
    "expected",
    [
        ["The maint. crew never came.", "Poor."],
        ["Ask the govt. office first."],
        ["It cost Ksh. 900 in all.", "Too dear."],
        ["They quoted 96 hours!! for one reply.", "Absurd."],
        ["The fee – yes, a fee! – was hidden.", "Avoid."],
        # A missing capital is usually a slip, and a number often starts a sentence.
        ["Great app.", "easy to use."],
        ["The app is buggy.", "takes ages to load."],
        ["La comida es buena.", "el servicio es malo."],
        ["The ribs were smoky.", "the rest was dull.", "We left."],
        ["It broke.", "2 weeks later they replied."],
        ["Bad tech.", "1 star."],
        ["- Fast!", "- cheap"],
        ["good cust.", "service was slow."],
    ],
)
def test_a_stop_before_no_capital(expected):
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nice productREAD MORE", ["Nice product"]),
        ("Fits well. Runs small … [Read more]\n", ["Fits well.", "Runs small …"]),
        ("Zu laut.\nMehr anzeigen", ["Zu laut."]),
        ("Read more", []),
        ("It made me read more", ["It made me read more"]),
        ("It crashes when I tap See More", ["It crashes when I tap See More"]),
        ("Kids, read more", ["Kids, read more"]),
        ("I Want To Read More", ["I Want To Read More"]),
        ("YOU SHOULD READ MORE", ["YOU SHOULD READ MORE"]),
        ("Read more reviews first. They spread more", ["Read more reviews first.", "They spread more"]),
    ],
)
def test_a_scrapers_label_is_dropped_and_the_customers_own_words_stay(text, expected):
    assert sentences(text) == expected
    assert SPLITTER.split_all([text] * 2_500).texts.to_pylist() == expected * 2_500


def test_a_model_of_format_2_splits_as_it_did():
    spans = FORMAT_2.split("The cust. service was rude. READ MORE")
    assert [span[2] for span in spans] == ["The cust.", "service was rude.", "READ MORE"]


def test_a_model_of_format_1_splits_as_it_did():
    spans = FORMAT_1.split("I would not\nrecommend it 😍 The [b]zip[/b] broke.sad")
    assert [span[2] for span in spans] == ["I would not", "recommend it 😍 The [b]zip[/b] broke.sad"]


@given(TEXTS)
def test_offsets_give_the_sentence_and_never_overlap(text):
    spans = SPLITTER.split(text)
    assert all(sentence and clean(text[start:end]) == sentence for start, end, sentence in spans)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))


@given(TEXTS)
def test_no_letter_or_digit_is_lost(text):
    assert [*filter(str.isalnum, "".join(sentences(text)))] == [*filter(str.isalnum, clean(text))]


@given(TEXTS)
def test_word_lists_survive_json(text):
    assert Splitter(json.loads(json.dumps(SPLITTER.words))).split(text) == SPLITTER.split(text)


def assert_same_as_one_by_one(reviews):
    for splitter in (SPLITTER, FORMAT_1, FORMAT_2):
        found, expected = splitter.split_all(reviews), [splitter.split(text or "") for text in reviews.to_pylist()]
        spans = iter(zip(found.starts, found.ends, found.texts.to_pylist(), strict=True))
        for review, size, wanted in zip(reviews, found.sizes, expected, strict=True):
            assert [next(spans) for _ in range(size)] == wanted, review


@given(st.lists(TEXTS | st.none(), max_size=4), st.sampled_from([0, 10**9]))
def test_many_reviews_split_as_each_does_alone(reviews, least_scanned):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "MIN_SCANNED_BYTES", least_scanned)
        assert_same_as_one_by_one(pa.array(["Sliced. Away.", *reviews], pa.large_string())[1:])


def test_the_quick_scan_agrees_with_the_rules_on_awkward_text():
    awkward = [*PIECES, *[" ", ". ", ".", "It", "ok"] * 4, *"1'’”(-/,:;_&>…\t\r\u2028\u3000Ia", "12", "Com", "www"]
    awkward += ["<br>", "<br/>", "<br ", "<BR>", "http://", "size", "&#46;", "&quot;", '<a title="So. It">', "x" * 40]
    awkward += ["..", "... ", " .", "Mr. ", "Mr", "Messrs. ", "vs. ", "e.g. ", '"', "). ", "1953)", "2) ", "No. "]
    awkward += ["(T", "(Original)", "cust. ", "Rs. ", " - ", "! ", "for ", "500", " stars", "READ MORE", " Read more"]
    awkward += [" wonderful. ", " time. ", "the ", "because ", "the_", "and "]
    rng = random.Random(0)
    assert_same_as_one_by_one(pa.array(["".join(rng.choices(awkward, k=rng.randrange(12))) for _ in range(40_000)]))


def test_the_quick_scan_makes_room_for_many_short_sentences():
    assert SPLITTER.split_all(["No! " * 9_000]).sizes.tolist() == [9_000]


@pytest.mark.parametrize("site", ["imdb", "amazon", "yelp"])
def test_the_quick_scan_agrees_with_the_rules_on_real_reviews(real_data, site):
    assert_same_as_one_by_one(pq.read_table(real_data / site / "train.parquet")["text"][:3_000].combine_chunks())


def test_a_sentence_is_built_once_however_many_stray_stops_join_it(monkeypatch):
    """Building it again for each stop takes quadratic time."""
    cleaned = []
    monkeypatch.setattr(SPLITTER.markup, "clean", lambda text: cleaned.append(len(text)) or clean(text))
    assert sentences(text := "Well" + " ." * 3_000) == [text]
    assert cleaned == [len(text)]


@pytest.mark.parametrize("before", ["Pens etc.", "Well...", "By J."])
def test_a_doubtful_stop_is_settled_as_punkt_does(before):
    parameters = punkt.PunktParameters()
    parameters.abbrev_types = {"etc"}
    for word in FORMAT_1.words["starters"]:
        parameters.add_ortho_context(word, punkt._ORTHO_BEG_UC | punkt._ORTHO_MID_LC)
    oracle = punkt.PunktSentenceTokenizer(parameters)
    for word in [*FORMAT_1.words["starters"], "smith", "élan", "12", "3rd", "_a", "寿司", "x"]:
        for written in (word, word.title(), word.upper()):
            breaks = oracle.text_contains_sentbreak(f"{before} {written.partition(chr(39))[0]} x")
            assert len(FORMAT_1.split(f"{before} {written} x")) == 1 + breaks, written
