"""After any additions, edits, deletions and changes of model, the table equals a scoring from scratch."""

import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

TEXTS = ["Works well.", "It broke. Avoid it!", "Très bien 👍. Loud, though.<br />I would buy it again. Really."]
versions = st.tuples(st.sampled_from(TEXTS), st.sampled_from([1, 5]), st.sampled_from(["fan", "lamp"]))
# A day gives new versions of some reviews, None for a deletion; then which model, --keep, and a compaction.
days = st.tuples(
    st.dictionaries(st.sampled_from("abcde"), st.none() | versions, max_size=4),
    st.sampled_from([0, 0, 1]),
    st.sampled_from([True, True, True, False]),
    st.booleans(),
)
BUSY = [
    ({"a": (TEXTS[2], 5, "fan"), "b": (TEXTS[1], 1, "fan"), "c": (TEXTS[0], 5, "fan")}, 0, True, True),
    ({"a": (TEXTS[0], 5, "fan"), "b": None, "c": (TEXTS[0], 5, "lamp"), "d": (TEXTS[1], 1, "fan")}, 0, True, False),
    ({"b": (TEXTS[1], 1, "fan"), "d": None}, 1, False, False),
]


def check_history(warehouse, models, history):
    state = {"z": (TEXTS[1], 1, "fan")}  # Never deleted, since an empty snapshot is refused.
    stored, recipe = {}, None
    for changes, model, keep, compact in history:
        state = {key: version for key, version in (state | changes).items() if version}
        reviews = [{"review_id": key, "text": t, "rating": r, "product": p} for key, (t, r, p) in state.items()]
        options = ["--set", "input.rating_scale=1-5", *["--keep", "product"] * keep]

        result = warehouse.rescore(reviews, *options, "--set", "rescore.max_deleted_share=1", model=models[model])

        warehouse.assert_holds(reviews, models[model])
        shown = {key: version[: 2 + keep] for key, version in state.items()}
        reusable = stored.items() if recipe == (model, keep) else set()
        assert result["reviews_scored"] == len(shown.items() - reusable)
        stored, recipe = shown, (model, keep)
        if compact:
            warehouse.delta().optimize.compact()

    scratch = warehouse.folder / "scratch"
    warehouse.gicf(
        "score", "--model", models[model], "--input", warehouse.source(reviews), "--output", scratch, *options
    )
    expected = pq.read_table(scratch).sort_by([("review_id", "ascending"), ("sentence_index", "ascending")]).to_pylist()
    assert warehouse.rows() == [
        row | {name: pytest.approx(row[name]) for name in ("score", "review_score")} for row in expected
    ]


@pytest.mark.slow
@settings(max_examples=4, phases=[Phase.explicit, Phase.generate])  # Shrinking would take hours.
@example(history=BUSY)
@given(history=st.lists(days, min_size=3, max_size=5))
def test_any_history(new_warehouse, paper_model, other_model, history):
    check_history(new_warehouse(), [paper_model, other_model], history)
