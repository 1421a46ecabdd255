import numpy as np
import pytest

from gicf_core import SentimentModel
from gicf_core.encoders import read_config
from gicf_core.encoders.cascade import QuickEncoder, Router
from gicf_core.head import Head
from gicf_core.networks.routing import fit_doubts, fit_guesses
from gicf_core.neutral import classify


def linear_router(mixing, head):
    guess = np.vstack([mixing, np.zeros(mixing.shape[1])])
    return Router(np.zeros(0), guess, np.r_[mixing @ head.theta[:-1], head.theta[-1]], np.zeros(0))


def test_the_guess_reads_from_words_what_the_cnn_cannot_tell(paper_model):
    rng, student = np.random.default_rng(0), SentimentModel.load(paper_model).files
    words = [word for word in read_config(student)["words"] if word.isalpha() and word.islower()][:100]
    picks = rng.integers(len(words), size=(3_000, 6))
    sentences = [" ".join(words[index] for index in row) for row in picks]
    vectors, head = rng.normal(size=(len(words), 12))[picks].mean(axis=1), Head(*rng.normal(size=(4, 13)))

    router = fit_guesses(student, sentences[:2_000], vectors[:2_000], head)

    guesses = router.guesses(QuickEncoder(student, router.words).encode(sentences[2_000:]))
    for guessed, exact in zip(head.read(guesses)[:4], head.read(vectors[2_000:]), strict=False):
        assert np.mean((guessed - exact) ** 2) < 0.1 * exact.var()


@pytest.mark.parametrize("share", [0.2, 0.4, 0.7])
def test_the_share_is_met_on_new_sentences_and_spent_where_labels_change(share):
    rng, band = np.random.default_rng(0), 0.15
    quick, costs, mixing = rng.normal(size=(6_000, 4)), rng.uniform(30, 300, 6_000), rng.normal(size=(4, 8))
    vectors, head = quick @ mixing + 0.4 * rng.normal(size=(6_000, 8)), Head(np.r_[np.ones(8) / 2, 0.3])
    held, new = np.split(np.arange(6_000), 2)

    router = fit_doubts(linear_router(mixing, head), quick[held], costs[held], vectors[held], head, band, share)

    doubtful = router.doubts(quick[new], costs[new]) > 0
    wrong = classify(head.scores(router.guesses(quick[new])), band) != classify(head.scores(vectors[new]), band)
    assert costs[new][doubtful].sum() / costs[new].sum() == pytest.approx(share, abs=0.03)
    assert doubtful[wrong].mean() > share + 0.15


def test_a_cnn_that_is_never_wrong_still_gets_a_router():
    quick, head = np.random.default_rng(0).normal(size=(40, 4)), Head(np.ones(5))
    router = linear_router(np.eye(4), head)
    router = fit_doubts(router, quick, np.full(40, 50.0), router.guesses(quick), head, 0.1, 0.5)
    assert np.isfinite(router.doubt).all()
