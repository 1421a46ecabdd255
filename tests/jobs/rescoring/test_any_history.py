"""After any additions, edits, erasures and changes of model or columns, the table equals a scoring from scratch."""

import random
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from gicf_core.errors import InputError

TEXTS = ["Works well.", "It broke. Avoid it!", "Très bien 👍. Loud, though.<br />I would buy it again. Really."]
versions = st.tuples(st.sampled_from(TEXTS), st.sampled_from([1, 5]), st.sampled_from(["fan", "lamp"]))
# A day gives new versions of some reviews: None is a deletion, and "blank" and "forget" are what they say.
# Then come the model, --keep, a compaction, and a seed for the names, order and types of the columns.
days = st.tuples(
    st.dictionaries(st.sampled_from("12345"), st.sampled_from([None, "blank", "forget"]) | versions, max_size=4),
    st.sampled_from([0, 0, 1]),
    st.sampled_from([True, True, True, False]),
    st.booleans(),
    st.integers(0, 99),
)
BUSY = [
    ({"1": (TEXTS[2], 5, "fan"), "2": (TEXTS[1], 1, "fan"), "3": (TEXTS[0], 5, "fan")}, 0, True, True, 0),
    ({"1": (TEXTS[0], 5, "fan"), "2": None, "3": (TEXTS[0], 5, "lamp"), "4": (TEXTS[1], 1, "fan")}, 0, True, False, 1),
    ({"1": "forget", "3": "blank"}, 0, True, False, 2),
    ({"2": (TEXTS[1], 1, "fan"), "4": None}, 1, False, False, 3),
]
NAMES = {"--id-col": ["review_id", "key"], "--text-col": ["text", "opinion"], "--rating-col": ["rating", "stars"]}


def exported(state, blanked, rng):
    """The rows as some exporter might write them, and each option's column."""
    names = {option: rng.choice(choices) for option, choices in NAMES.items()}
    as_id, as_rating = rng.choice([str, int, float, "{}.0".format]), rng.choice([str, int, float])
    columns = [*names.values(), "product", "id"]
    order = rng.sample(range(len(columns)), len(columns))
    versions = state | dict.fromkeys(blanked, ("", 1, "fan"))
    rows = [(as_id(key), text, as_rating(rating), product, "9") for key, (text, rating, product) in versions.items()]
    return [{columns[index]: row[index] for index in order} for row in rows], names


def check_history(warehouse, models, history):
    state = {"9": (TEXTS[1], 1, "fan")}  # Never deleted, since an empty snapshot is refused.
    stored, recipe, recorded = {}, None, {}
    for changes, model, keep, compact, seed in history:
        state = {key: version for key, version in (state | changes).items() if isinstance(version, tuple)}
        if recorded and (erased := [key for key in changes if changes[key] == "forget"]):
            warehouse.forget(f"id,{recorded['--id-col']}\n" + "".join(f"9,{key}\n" for key in erased))
            assert warehouse.texts().keys() == stored.keys() - set(erased)
        rows, names = exported(state, [key for key in changes if changes[key] == "blank"], random.Random(seed))
        options = ["--set", "input.rating_scale=1-5", *["--keep", "product"] * keep]
        night = [*options, "--set", "rescore.max_deleted_share=1"]
        confirmed = [part for option, name in names.items() if recorded.get(option) != name for part in (option, name)]
        if recorded and confirmed:
            with pytest.raises(InputError, match="Confirm its new name"):
                warehouse.rescore(rows, *night, model=models[model])
        result = warehouse.rescore(rows, *night, *confirmed, model=models[model])

        reviews = [{"review_id": key, "text": t, "rating": r, "product": p} for key, (t, r, p) in state.items()]
        warehouse.assert_holds(reviews, models[model])
        shown = {key: version[: 2 + keep] for key, version in state.items()}
        reusable = stored.items() if recipe == (model, keep) else set()
        assert result["reviews_scored"] == len(shown.items() - reusable)
        stored, recipe, recorded = shown, (model, keep), names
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
@settings(max_examples=3, phases=[Phase.explicit, Phase.generate])  # Shrinking would take hours.
@example(history=BUSY)
@given(history=st.lists(days, min_size=3, max_size=5))
def test_any_history(new_warehouse, paper_model, other_model, history):
    check_history(new_warehouse(), [paper_model, other_model], history)


DAYS = {
    1: {"edited": "First.", "blanked": "Private.", "dots": "Private.", "back": "First.", "erased": "Secret."},
    2: {"edited": "Second.", "blanked": "", "back": " ", "erased": "Secret too."},
    3: {"edited": "First.", "dots": "...", "back": "Back again."},
}


@pytest.mark.slow
@pytest.mark.parametrize("order", ["1 2 3 forget", "3 forget 2 1", "2 1 forget 3 1 2"])
def test_days_and_erasures_in_any_order_give_one_table(warehouse, order, capsys):
    def arrive(day, texts):
        rows = [{"review_id": key, "text": text, "changed": datetime(2025, 1, day)} for key, text in texts.items()]
        return warehouse.rescore(rows, "--updated-col", "changed", mode="arrivals")

    for step in order.split():
        warehouse.forget(["erased"]) if step == "forget" else arrive(int(step), DAYS[int(step)])
    assert warehouse.texts() == {"edited": "First.", "back": "Back again."}
    assert warehouse.files_holding("Secret") == []

    assert "did not:" not in capsys.readouterr().err
    arrive(3, {"edited": "A tie."})
    assert warehouse.texts()["edited"] == "A tie."
    assert "changed while their --updated-col did not: 1" in capsys.readouterr().err
