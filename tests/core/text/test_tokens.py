import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gicf_core.text.tokens import chunk_tokens, tokeniser
from gicf_core.text.vocabulary import Vocabulary


def test_paper_tokens():
    assert tokeniser("paper")("It didn’t cost $4.99, so-so mp3!") == "it did n't cost SYMBOL NUMBER SYMBOL so-so mp3 !"


def test_literal_tokens_keep_what_carries_opinion():
    assert tokeniser("literal")("Sooooo bad👎 1/10 :( 太慢") == "soo bad 👎 1/10 :( 太 慢"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("terible", ["terrible"]),
        ("terrilbe", ["terrible"]),
        ("greatphone", ["great", "phone"]),
        ("disappointingly", ["disappointed"]),
        ("qwzx", ["UNKNOWN"]),
    ],
)
def test_unknown_words_borrow_from_known_ones(written, read):
    vocabulary = Vocabulary(["great", "phone", "terrible", "disappointed"], "literal")
    assert [vocabulary.words[index] for index in vocabulary.encode([written])[0]] == read


def test_the_paper_guesses_nothing():
    assert Vocabulary(["terrible"], "paper").encode(["terible terrible"])[0].tolist() == [0, 1]


@given(st.lists(st.text("abn't 1.é!👎\xa0-"), max_size=5), st.sampled_from(["paper", "literal"]))
def test_training_and_scoring_see_the_same_ids(sentences, style):
    tokenised = list(map(tokeniser(style), sentences))
    vocabulary = Vocabulary(sorted(set(" ".join(tokenised[:2]).split())), style)
    for scoring, training in zip(vocabulary.encode(sentences), vocabulary.encode_tokenised(tokenised), strict=True):
        assert scoring.tolist() == training.tolist()


def test_combining_marks_are_normalised_in_short_stretches(monkeypatch):
    """Normalising takes quadratic time in the length of a run of marks."""
    lengths, normalise = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalise(form, text))
    assert chunk_tokens("e" + "\u0301\u0323" * 5_000, "literal")
    assert max(lengths) < 400
