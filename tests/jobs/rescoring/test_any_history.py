"""After any edits, erasures, replays and changes of model or columns, the table equals a scoring from scratch.

All of its rows then come from one model, and no file under it or in MLflow holds an erased text.
"""

import os
import random
from datetime import datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from gicf_core.errors import InputError

TEXTS = ["Works well.", "It broke. Avoid it!", "Très bien 👍. Loud, though.<br />I would buy it again. Really."]
versions = st.tuples(st.sampled_from(TEXTS), st.sampled_from([1, 5]), st.sampled_from(["fan", "lamp"]))
# A day gives some reviews a new version or an event. A "damaged" review has two rows that disagree, for that day.
# Then come the model, --keep, a compaction, and a seed for the names, order and types of the columns.
events = st.sampled_from(["delete", "blank", "forget", "readmit", "damaged"])
days = st.tuples(
    st.dictionaries(st.sampled_from("12345"), events | versions, max_size=4),
    st.sampled_from([0, 0, 1]),
    st.sampled_from([True, True, True, False]),
    st.booleans(),
    st.integers(0, 99),
)
GOOD, BAD, LONG = (TEXTS[0], 5, "fan"), (TEXTS[1], 1, "fan"), (TEXTS[2], 5, "fan")
BUSY = [
    ({"1": LONG, "2": BAD, "3": GOOD, "5": GOOD}, 0, True, True, 0),
    ({"1": GOOD, "2": "delete", "3": (TEXTS[0], 5, "lamp"), "4": BAD, "5": "damaged"}, 0, True, False, 1),
    ({"1": "forget", "3": "blank", "5": "forget"}, 0, True, False, 2),
    ({"1": "readmit", "2": BAD, "4": "damaged"}, 1, False, False, 3),
]
NAMES = {"--id-col": ["review_id", "key"], "--text-col": ["text", "opinion"], "--rating-col": ["rating", "stars"]}


def secret(key):
    """A word that only this review has."""
    return f"Zyzzyva{key}"


def tracking_folder():
    """Where the tests' MLflow store and its artifacts lie."""
    return os.path.dirname(os.environ["MLFLOW_TRACKING_URI"].removeprefix("sqlite:///"))


def signed(key, text):
    return text and f"{text} {secret(key)}."


def exported(versions, rng):
    """The (id, version) pairs as some exporter might write them, and each option's column."""
    names = {option: rng.choice(choices) for option, choices in NAMES.items()}
    as_id, as_rating = rng.choice([str, int, float, "{}.0".format]), rng.choice([str, int, float])
    columns = [*names.values(), "product", "id"]
    order = rng.sample(range(len(columns)), len(columns))
    rows = [(as_id(key), signed(key, text), as_rating(stars), product, "9") for key, (text, stars, product) in versions]
    return [{columns[index]: row[index] for index in order} for row in rows], names


def check_history(warehouse, models, history):
    source = {"9": BAD}  # Never deleted, since an empty snapshot is refused.
    table, erased, recipe, recorded = {}, set(), None, {}
    for changes, model, keep, compact, seed in history:

        def having(event, changes=changes):
            return [key for key in changes if changes[key] == event]

        source |= {key: version for key, version in changes.items() if isinstance(version, tuple)}
        source = {key: source[key] for key in source if key not in having("delete") + having("blank")}
        for event, flags in (("forget", []), ("readmit", ["--readmit"])):
            if recorded and having(event):
                warehouse.forget(
                    f"id,{recorded['--id-col']}\n" + "".join(f"9,{key}\n" for key in having(event)), *flags
                )
                erased = erased - set(having(event)) if flags else erased | set(having(event))
        table = {key: table[key] for key in table if key not in erased}

        # The source still has the erased reviews.
        damaged = [key for key in having("damaged") if key in source]
        others = [(key, ("", 1, "fan")) for key in having("blank")] + [(key, ("Other.", 1, "fan")) for key in damaged]
        rows, names = exported([*source.items(), *others], random.Random(seed))
        options = ["--set", "input.rating_scale=1-5", *["--keep", "product"] * keep]
        lenient = [*options, "--set", "rescore.max_deleted_share=1", "--set", "input.max_rejected_share=1"]
        confirmed = [part for option, name in names.items() if recorded.get(option) != name for part in (option, name)]
        if recorded and confirmed:
            with pytest.raises(InputError, match="Confirm its new name"):
                warehouse.rescore(rows, *lenient, model=models[model])
        result = warehouse.rescore(rows, *lenient, *confirmed, model=models[model])
        if erased and having("forget"):  # An earlier day that had them is replayed.
            replayed, _ = exported([(key, LONG) for key in erased], random.Random(seed))
            again = warehouse.rescore(replayed, *lenient, model=models[model], mode="arrivals")
            assert again["rejected"] == {"erased": len(erased)}

        reusable = table if recipe == (model, keep) else {}
        accepted = {key: source[key] for key in source if key not in erased and key not in damaged}
        differing = [key for key in accepted if reusable.get(key, ())[: 2 + keep] != accepted[key][: 2 + keep]]
        assert result["reviews_scored"] == len(differing)
        table = accepted | {key: reusable[key] for key in damaged if key in reusable}
        reviews = [{"review_id": k, "text": signed(k, t), "rating": r, "product": p} for k, (t, r, p) in table.items()]
        warehouse.assert_holds(reviews, models[model])
        assert {row["model_id"] for row in warehouse.rows()} == {result["model_id"]}
        assert [warehouse.files_holding(secret(key)) for key in erased] == [[]] * len(erased)
        logged = [file for file in Path(tracking_folder()).rglob("*") if file.is_file()]
        assert logged and not [file for file in logged if b"Zyzzyva" in file.read_bytes()]
        recipe, recorded = (model, keep), names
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
