"""Several text columns, from `score` and `rescore`. The reviews here are model-written."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from gicf_core.errors import InputError

REVIEWS = {
    "review_id": ["a", "b", "c"],
    "liked": ["A soft bed 🛏. Kind staff", None, "Nothing."],
    "disliked": ["the lift was broken, but the stairs are fine", "Nothing at all!", "A cold room."],
}
BOTH = ["--text-col", "liked", "--text-col", "disliked"]


@pytest.fixture
def source(tmp_path):
    pq.write_table(pa.table(REVIEWS), tmp_path / "reviews.parquet")
    return tmp_path / "reviews.parquet"


@pytest.mark.parametrize("unit", ["sentence", "clause"])
def test_rows_name_their_field_and_count_within_it(gicf, paper_model, source, tmp_path, unit):
    gicf("score", "--model", paper_model, "--input", source, "--output", tmp_path / "out", "--unit", unit, *BOTH)
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert len(rows) == {"sentence": 6, "clause": 7}[unit]
    for row in rows:
        cell = REVIEWS[row["field"]][REVIEWS["review_id"].index(row["review_id"])]
        assert cell[row["start_offset"] : row["end_offset"]] == row[unit]
    nothing = {row["field"]: row["score"] for row in rows if row[unit].startswith("Nothing")}
    assert nothing["disliked"] == 0.5 != nothing["liked"]


def test_a_kept_table_remembers_its_text_columns(gicf, paper_model, source, tmp_path):
    night = ["rescore", "--model", paper_model, "--input", source, "--output", tmp_path / "table"]
    gicf(*night, *BOTH, "--mode", "snapshot")
    gicf(*night, "--mode", "arrivals")
    with pytest.raises(InputError, match="another number of text columns"):
        gicf(*night, "--mode", "arrivals", "--text-col", "liked")
    fields = DeltaTable(tmp_path / "table").to_pyarrow_table()["field"].to_pylist()
    assert sorted(fields) == ["disliked"] * 3 + ["liked"] * 3
