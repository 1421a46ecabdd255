import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gicf_core.encoders import CONFIG_FILE, read_config
from gicf_core.encoders.hashtags import split_hashtag
from gicf_core.encoders.wordpieces import Wordpieces


@pytest.fixture(scope="module")
def files(opinion_model):
    return {file.name: file.read_bytes() for file in opinion_model.iterdir()}


@pytest.fixture(scope="module")
def pieces(files):
    return Wordpieces(files | {CONFIG_FILE: json.dumps(read_config(files) | {"splits_hashtags": True}).encode()})


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("It came #neveragain", "It came #never again"),
        ("#GreatSound #BATTERYDIED", "#Great Sound #BATTERY DIED"),
        ("#battery", "#battery"),
    ],
)
def test_a_hashtag_is_read_as_its_words(pieces, files, written, read):
    assert pieces.windows([written]) == Wordpieces(files).windows([read])


def test_an_address_and_a_stored_encoder_are_left_alone(pieces, files):
    stored = Wordpieces(files)
    assert pieces.windows(["a.com/#neveragain"]) == stored.windows(["a.com/#neveragain"])
    assert stored.windows(["#neveragain"]) != stored.windows(["#never again"])


@given(st.text("abEF", min_size=1, max_size=40))
def test_no_letter_is_lost(letters):
    assert split_hashtag(letters, lambda word: list(word.encode())).replace(" ", "") == letters
