import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from gicf_core import neutral
from gicf_core.errors import CollapsedModelError
from gicf_core.head import Head
from gicf_core.metrics import Ranking, cross_validated_classes, measure
from gicf_core.objective import Batch
from gicf_core.selection import check_head, choose_head


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 2), st.integers(1, 3)), min_size=2, max_size=30))
def test_weighted_figures_match_scikit_learn(rows):
    tenths, classes, weights = map(np.array, zip(*rows, strict=True))
    scores, positive = tenths / 10, classes == 2
    assume(0 < positive.sum() < len(rows))
    ranking, weighted = Ranking(scores, positive), {"sample_weight": weights}
    assert ranking.auc(weights) == pytest.approx(reference.roc_auc_score(positive, scores, **weighted))
    balanced = reference.balanced_accuracy_score(positive, scores > 0.5, **weighted)
    assert ranking.balanced_accuracy(weights) == pytest.approx(balanced)
    called = neutral.classify(scores, 0.15)
    f1 = reference.f1_score(classes, called, labels=[0, 1, 2], average="macro", zero_division=0, **weighted)
    assert neutral.macro_f1(classes, called, weights) == pytest.approx(f1)


def test_intervals_and_precision_at_the_papers_coverage():
    scores = np.r_[np.full(400, 0.9), np.full(400, 0.1), np.full(200, 0.51)]
    figures = measure(scores, np.r_[np.full(400, 2), np.full(600, 0)])
    assert figures["precision_at_76"].value == pytest.approx(1)
    accuracy = figures["accuracy"]
    assert (accuracy.low, accuracy.value, accuracy.high) == pytest.approx((0.775, 0.8, 0.825), abs=0.004)


def test_thresholds_are_cross_validated():
    """Thresholds that had seen a review's labels would move with them."""
    rng = np.random.default_rng(0)
    classes, groups = rng.integers(3, size=300), np.arange(300) // 100
    scores = 0.6 + classes / 10 + rng.random(300) / 20
    assert measure(scores, classes, groups)["macro_f1"].value > 0.95
    called = cross_validated_classes(scores, classes, groups)
    for review in range(3):
        own = groups == review
        relabelled = cross_validated_classes(scores, np.where(own, neutral.NEUTRAL, classes), groups)
        assert (relabelled[own] == called[own]).all()
    # Each review has its own scale, so only thresholds fitted on it could be right.
    assert measure(groups / 3 + classes / 10, classes, groups)["macro_f1"].value < 0.3


def test_bands():
    scores = np.linspace(0, 1, 1001)
    assert neutral.band_for_coverage(scores, 0.762) == pytest.approx(0.119, abs=1e-3)
    assert neutral.band_for_labels(scores, neutral.classify(scores, 0.2)) == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize(
    ("theta", "cause"),
    [([0.01, 0, 0], "bunched"), ([1, 0, 3], "nearly every review positive"), ([0, 3, 0], "chance")],
)
def test_a_collapsed_head_is_refused_and_a_sound_one_preferred(theta, cause):
    labels = np.arange(400) % 2
    features = np.column_stack([2 * labels - 1, np.random.default_rng(0).normal(size=400)])
    validation = Batch(features, np.ones(400, int), labels)
    collapsed, sound = (check_head(Head(np.array(each)), validation) for each in (theta, [1, 0, 0]))
    assert choose_head([collapsed, sound]) == 1
    with pytest.raises(CollapsedModelError, match=cause):
        choose_head([collapsed])
