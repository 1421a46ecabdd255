import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from gicf_core import GICF


@pytest.fixture(scope="module")
def voters():
    """The paper's example: only each neighbourhood's share of yes votes is known."""
    rng = np.random.default_rng(0)
    homes = rng.integers(40, size=1200)
    traits = rng.normal(size=(40, 3))[homes] + rng.normal(size=(1200, 3))
    votes = traits @ [2.0, -1.0, 0.0] > 0.5
    shares = (np.bincount(homes, votes) / np.bincount(homes))[homes]
    return traits * [1, 1000, 0.01] + 50, shares, homes, votes


def test_learns_votes_from_proportions(voters):
    features, shares, homes, votes = voters
    model = GICF(batch_size=10).fit(features, shares, groups=homes)
    chances = model.predict_proba(features)
    assert chances.shape == (1200, 2)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert model.score(features, votes) > 0.95


def test_is_seeded_and_takes_sparse_features_and_named_groups(voters):
    features, shares, homes, _ = voters
    model = GICF(batch_size=5)
    dense = model.fit(features, shares, groups=homes).coef_
    named = clone(model).fit(sparse.csr_matrix(features), shares, groups=[f"ward {home:02}" for home in homes]).coef_
    np.testing.assert_allclose(named, dense)


def test_balances_classes_only_when_asked():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(300) >= 30, 2)
    features, groups = (labels + rng.normal(size=600))[:, None], np.arange(600) // 2
    plain, balanced = (GICF(class_weight=way).fit(features, labels, groups=groups) for way in (None, "balanced"))
    assert plain.predict(features[~labels]).mean() > 0.6
    assert balanced.predict(features[~labels]).mean() < 0.45


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        ([0, 1, 1, 1], [0, 0, 1, 1], "group 0 varies"),
        ([1, 1, 5, 5], [0, 0, 1, 1], "from 0 to 1"),
        ([1, 1, 1, 1], [0, 0, 1, 1], "same label"),
        ([0, 0, 1, 1], [0, 1], "each of the 4 rows"),
        ([0, 0, 1, 1], None, "needs groups"),
    ],
)
def test_refuses_with_the_cause(labels, groups, message):
    with pytest.raises(ValueError, match=message):
        GICF().fit(np.eye(4), labels, groups=groups)
