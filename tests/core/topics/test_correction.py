import numpy as np
import pytest
from scipy.stats import binomtest

from gicf_core.topics.correction import corrected_share

REVIEWS, LABELLED = 5_000, 200


def repeated(share, recall, false_alarms):
    """The true share of a population, and the corrected shares of 400 samples from it."""
    rng = np.random.default_rng(0)
    truth = rng.random(REVIEWS) < share
    predicted = rng.random(REVIEWS) < np.where(truth, recall, false_alarms)
    samples = [rng.choice(REVIEWS, LABELLED, replace=False) for _ in range(400)]
    found = [corrected_share(predicted.sum(), REVIEWS, truth[each], predicted[each]) for each in samples]
    return truth.mean(), np.array(found)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.4])
@pytest.mark.parametrize(("recall", "false_alarms"), [(0.95, 0.002), (0.5, 0.05), (0.3, 0.3), (0, 0)])
def test_intervals_cover_the_truth_however_wrong_the_predictions(share, recall, false_alarms):
    truth, found = repeated(share, recall, false_alarms)
    assert found[:, 0].mean() == pytest.approx(truth, abs=0.006)
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) >= 0.9


def test_good_predictions_beat_the_labels_alone():
    good, none = repeated(0.2, 0.95, 0.01)[1], repeated(0.2, 0, 0)[1]
    assert good[:, 0].std() < 0.5 * none[:, 0].std()
    assert np.mean(good[:, 2] - good[:, 1]) < 0.6 * np.mean(none[:, 2] - none[:, 1])


def test_when_every_review_is_labelled_the_labels_are_the_answer():
    truth = np.arange(50) < 10
    interval = binomtest(10, 50).proportion_ci(method="wilson")
    assert corrected_share(33, 50, truth, ~truth) == pytest.approx((0.2, interval.low, interval.high))


def test_a_few_labels_correct_nothing():
    assert corrected_share(10, 100, [True] * 19, [True] * 19) is None
