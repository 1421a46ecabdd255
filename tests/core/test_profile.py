import numpy as np
import pytest

from gicf_core import profile


def test_another_subject_is_unfamiliar_and_moved_scores_drift():
    seen = profile.describe(["The film was a dull film."] * 100, np.array([0.05, 0.95]), np.array([1.0, 3.0]))
    same, other = (
        profile.count_familiar(seen, [text] * 50) for text in ("A dull film, the film was.", "The soup was a")
    )
    assert (profile.familiarity(seen, *same), profile.familiarity(seen, *other)) == (1, 0)
    assert profile.score_drift(seen, [10, *[0] * 8, 30]) == pytest.approx(0)
    assert profile.score_drift(seen, [30, *[0] * 8, 10]) == pytest.approx(np.log(3), abs=0.01)
