from hypothesis import given
from hypothesis import strategies as st

from gicf_core.text.columns import as_column
from gicf_core.topics.wording import find_ignored, has_subject, have_subjects, mask_all, masker

PIECES = ["app", "App's", "c++", "a.b", "axb", "(x", "Żabka", "żABKA", "bad", "battery", "7", "é", " ", "\t", "-", "\\"]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join)), st.lists(st.sampled_from(PIECES), max_size=3))
def test_many_texts_are_masked_and_judged_as_each_would_be(texts, ignored):
    assert mask_all(as_column(texts), ignored).to_pylist() == [*map(masker(ignored), texts)]
    assert have_subjects(as_column(texts)).tolist() == [*map(has_subject, texts)]


def test_brands_and_bare_verdicts_are_no_subject():
    brands = find_ignored({f"I tried Zorbank and the login failed {n} times.": str(n) for n in range(20)})
    assert brands == ["zorbank"]
    texts = map(masker(brands), ["Avoid Zorbank!", "Zorbank's login is awful."])
    assert [*map(has_subject, texts)] == [False, True]
