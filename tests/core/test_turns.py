import re
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gicf_core.text.clauses import cut_apart
from gicf_core.text.splitting import Splitter
from gicf_core.turns import MAY_TURN, MOST_PARTS, find_turns
from gicf_core.units import KINDS

WORDS_OF_KINDS = {"request": "add", "complaint": "bad", "praise": "good"}


def kinds_by_words(parts):
    """A reader as plain as can be, so that these tests are of the cutting alone."""
    kinds = [next((kind for kind, word in WORDS_OF_KINDS.items() if word in part), "other") for part in parts]
    return np.array([KINDS.index(kind) for kind in kinds], dtype=int)


@pytest.mark.parametrize(
    "written",
    [
        "good room, |bad bed",
        "good room,|bad bed",
        "the room is good |while the bed is bad",
        "good hotel |apart from the bad breakfast",
        "good room, on the top floor, |bad bed |and good staff",
        "good app, |add a widget",
        "good room and good bed",
        "a big, good room with a view",
        "good, bad again",
        "the staff is good and bad",
        "it cost 1,500 good pounds",
    ],
)
def test_a_cut_stays_only_between_parts_of_different_kinds(written):
    text = written.replace("|", "")
    (cuts,) = find_turns([text], MAY_TURN, kinds_by_words)
    assert [text[start:end] for start, end in pairwise([0, *cuts, len(text)])] == written.split("|")


@pytest.mark.parametrize("gap", [" ", "\n", "\xa0", "&nbsp;", "\t"])
@pytest.mark.parametrize("ending", ["bad bed", "bad <b>bed</b>"])
def test_any_white_space_offers_the_same_cut(gap, ending):
    splitter = Splitter()
    sentences = splitter.split_all([f"good room,{gap}{ending}"])
    find = partial(find_turns, pattern=MAY_TURN, clear_kinds=kinds_by_words)
    assert cut_apart(sentences, splitter.markup, np.arange(1), find).texts.to_pylist() == ["good room,", "bad bed"]


def test_the_longest_part_is_read_only_if_it_could_make_a_turn():
    read = []

    def recording(parts):
        read.extend(parts)
        return kinds_by_words(parts)

    find_turns(["we came late, the bed was really bad", "good room, the sofa was really bad"], MAY_TURN, recording)
    assert read == ["we came late, ", "good room, ", "the sofa was really bad"]


PIECES = st.sampled_from(["good", "bad", "add", "it", " ", ", ", " and ", "…", " - ", "é"])


@given(st.lists(st.lists(PIECES, max_size=60).map("".join), max_size=4))
def test_each_clause_is_cut_alone_into_a_few_parts_that_all_have_words(clauses):
    together = find_turns(clauses, MAY_TURN, kinds_by_words)
    assert together == [find_turns([clause], MAY_TURN, kinds_by_words)[0] for clause in clauses]
    for clause, cuts in zip(clauses, together, strict=True):
        assert len(cuts) < MOST_PARTS
        assert not cuts or all(re.search(r"\w", clause[start:end]) for start, end in pairwise([0, *cuts, len(clause)]))
