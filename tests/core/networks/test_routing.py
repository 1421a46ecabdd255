import numpy as np
import pytest

from gicf_core.head import Head
from gicf_core.networks.routing import fit_doubts, fit_guesses
from gicf_core.neutral import classify


@pytest.mark.parametrize("share", [0.2, 0.4, 0.7])
def test_the_share_is_met_on_new_sentences_and_spent_where_labels_change(share):
    rng, band = np.random.default_rng(0), 0.15
    quick, costs = rng.normal(size=(9_000, 4)), rng.uniform(30, 300, 9_000)
    vectors, head = (
        quick @ rng.normal(size=(4, 8)) + 0.4 * rng.normal(size=(9_000, 8)),
        Head(np.r_[np.ones(8) / 2, 0.3]),
    )
    taught, held, new = np.split(np.arange(9_000), 3)

    router = fit_guesses(quick[taught], vectors[taught], head)
    router = fit_doubts(router, quick[held], costs[held], vectors[held], head, band, share)

    doubtful = router.doubts(quick[new], costs[new]) > 0
    wrong = classify(head.scores(router.guesses(quick[new])), band) != classify(head.scores(vectors[new]), band)
    assert costs[new][doubtful].sum() / costs[new].sum() == pytest.approx(share, abs=0.03)
    assert doubtful[wrong].mean() > share + 0.15


def test_a_cnn_that_is_never_wrong_still_gets_a_router():
    quick, head = np.random.default_rng(0).normal(size=(40, 4)), Head(np.ones(5))
    router = fit_guesses(quick, quick, head)
    router = fit_doubts(router, quick, np.full(40, 50.0), router.guesses(quick), head, 0.1, 0.5)
    assert np.isfinite(router.doubt).all()
