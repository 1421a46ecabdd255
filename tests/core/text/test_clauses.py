from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core.text import clause_rules as rules
from gicf_core.text.clauses import split_clauses
from gicf_core.text.openings import find_openings
from gicf_core.text.splitting import Splitter

SPLITTER = Splitter()
PIECES = [
    "the food was good",
    "it is",
    " but ",
    ", but ",
    "Although ",
    ", ",
    "; ",
    " and ",
    " - ",
    " ",
    ". ",
    "\n",
    "é",
]
PIECES += [
    "<b>",
    "</b>",
    "<br>",
    "&amp;",
    "&nbsp;",
    "\xa0",
    "👎",
    " pero ",
    "(",
    ")",
    "not only ",
    "[b]",
    '<a title="x but y">',
]


def clauses_of(*reviews):
    return split_clauses(SPLITTER.split_all(reviews), SPLITTER.markup)


@pytest.mark.parametrize(
    "written",
    [
        "Great screen | but the battery is useless",
        "Although the room was small, | we slept well.",
        "The food was great | and the service was awful.",
        "Lovely view; | the beds are like rocks.",
        "It works well, | however it is loud.",
        "Not bad at all | but too dear.",
        "La comida es buena | pero el servicio es lento.",
        "Le son est bon | mais la batterie est nulle.",
        "Das Zimmer war schön, | aber sehr laut.",
        "Il cibo è buono | ma il servizio è lento.",
        "A comida é boa | mas o serviço é lento.",
        "Het eten was goed | maar de bediening traag.",
        "Экран хороший, | но батарея слабая.",
        "Not only cheap but sturdy",
        "It gave me nothing but trouble",
        "We had fish and chips",
        "Last but not least, it is light.",
        "The battery, however, is poor.",
        "Two men drank ale with ma and pa.",
        "Je suis venu avec ma femme.",
        "很好吃但是太慢了",
    ],
)
def test_cuts(written):
    assert clauses_of(written.replace(" | ", " ")).texts.to_pylist() == written.split(" | ")


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join) | st.text(), max_size=3))
def test_clauses_never_overlap_lose_no_word_and_match_their_offsets(reviews):
    clauses, clean = clauses_of(*reviews), SPLITTER.markup.clean
    spans = iter(zip(clauses.starts, clauses.ends, clauses.texts.to_pylist(), strict=True))
    for review, size in zip(reviews, clauses.sizes, strict=True):
        own = [next(spans) for _ in range(size)]
        assert all(text and clean(review[start:end]) == text for start, end, text in own)
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(own))
        assert [*filter(str.isalnum, "".join(span[2] for span in own))] == [*filter(str.isalnum, clean(review))]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*PIECES, "—", "-", ",", "…", "but", " Но ", " però ", "However it ", "İ"])).map("".join)
)
def test_the_compiled_scan_misses_no_boundary(sentence):
    sentence = " ".join(sentence.replace("İ", "i").lower().split())
    found = {place for place in range(1, len(sentence)) if rules.BOUNDARY.match(sentence, place)}
    assert found <= set(find_openings([sentence])[0].tolist())


@pytest.mark.parametrize("joint", [", ", " and ", ", and ", " ("])
@pytest.mark.parametrize(
    "statement",
    ["it’s", "they're", "it isn't", "we didnt", "my old bed seemed", "the new front door keeps", "it feels"],
)
def test_the_compiled_scan_finds_each_form_of_a_statement(joint, statement):
    sentence = f"the room was good{joint}{statement} so"
    found = {place for place in range(len(sentence)) if rules.BOUNDARY.match(sentence, place)}
    assert found
    assert found <= set(find_openings([sentence])[0].tolist())
