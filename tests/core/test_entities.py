import numpy as np
import pytest

from gicf_core.entities import Entity, hide_stops_in_names, mention_interval, parse_entities, refit_head
from gicf_core.errors import InputError
from gicf_core.head import Head
from gicf_core.objective import Batch
from gicf_core.text.splitting import Splitter


@pytest.mark.parametrize(
    ("name", "sentence", "found"),
    [
        ("De Niro", "DE  NIRO's best.", True),
        ("art", "A smart start.", False),
        ("C++", "Written in c++.", True),
        ("a.c", "abc", False),
        ("a|b", "a", False),
        ("(", "Sad :(", True),
        ("O'Hara", "O’Hara shines.", True),
        ("café", "Two cafés.", False),
        ("电池", "这个电池很好", True),
        ("USB", "这个USB很好", True),
    ],
)
def test_a_name_matches_literally_as_whole_words(name, sentence, found):
    assert bool(Entity(name).pattern().search(sentence)) is found


def test_aliases_belong_to_their_entity():
    entities = parse_entities(["De Niro", "E=mc2", "De Niro"], ["De Niro=DeNiro", "E=mc2=relativity"])
    assert entities == [Entity("De Niro", ("DeNiro",)), Entity("E=mc2", ("relativity",))]
    assert entities[0].pattern().search("deniro acts")


@pytest.mark.parametrize(("names", "aliases"), [([" "], []), (["a"], ["b=c"]), (["a"], ["a="]), (["a"], ["a"])])
def test_blank_names_and_stray_aliases_are_refused(names, aliases):
    with pytest.raises(InputError):
        parse_entities(names, aliases)


@pytest.mark.parametrize("features", [24, 384])
def test_a_refit_tells_a_praised_name_from_a_panned_one_among_mixed_reviews(features):
    rng = np.random.default_rng(0)
    head, name = Head(np.r_[rng.normal(size=features) / features**0.5, 0]), rng.normal(size=(1, features))
    labels = np.arange(120) % 2.0

    def score_where_named_in(label):
        sentences = rng.normal(size=(120, 3, features))
        sentences[labels == label, 0] = name + sentences[labels == label, 0] / 2
        reviews = Batch(sentences.reshape(-1, features), np.full(120, 3), labels)
        return refit_head(head, reviews).scores(name)[0]

    assert score_where_named_in(0) + 0.1 < head.scores(name)[0] < score_where_named_in(1) - 0.1


@pytest.mark.parametrize(("reviews", "widest"), [(3, 0.9), (10, 0.55), (100, 0.16)])
def test_the_interval_covers_the_truth_and_little_more_when_a_reviews_mentions_agree(reviews, widest):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 6, (2_000, reviews))
    totals = sizes * rng.beta(0.6, 0.3, sizes.shape)
    mean = totals.sum(axis=1) / sizes.sum(axis=1)
    residuals = ((totals - mean[:, None] * sizes) ** 2).sum(axis=1)
    low, high = mention_interval(mean, sizes.sum(axis=1), np.full(len(mean), reviews), residuals)
    assert np.mean((low < 2 / 3) & (high > 2 / 3)) > 0.93
    assert np.mean(high - low) < widest


def test_the_interval_of_a_worked_example():
    """Four reviews, eight mentions: the variance is 0.36 / 64 + 0.25 / 16, and t is 2.776."""
    low, high = mention_interval(*(np.array([each]) for each in (0.5, 8, 4, 0.36)))
    assert (low[0], high[0]) == pytest.approx((0.0953, 0.9047), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "sentences"),
    [
        ("Yahoo! Mail", ["Yahoo! Mail is awful.", "Avoid it!"]),
        ("Mamma Mia!", ["Mamma Mia! is wonderful."]),
        ("Mamma Mia!", ["I loved Mamma Mia!", "The rest was dull."]),
    ],
)
def test_a_name_does_not_cut_its_sentence(name, sentences):
    text = " ".join(sentences)
    spans = Splitter().split(hide_stops_in_names(text, [Entity(name).pattern()]))
    assert [text[start:end] for start, end, _ in spans] == sentences
