from collections import Counter
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline.pools import Share, balanced_quotas, pool_files, thin


@pytest.fixture
def folder(tmp_path):
    for pool, parts in {"negative": [[0]], "positive": [range(1, 40), range(40, 43), range(43, 60)]}.items():
        (own := tmp_path / "reviews" / f"pool={pool}").mkdir(parents=True)
        for index, values in enumerate(parts):
            pq.write_table(pa.table({"n": list(values)}), own / f"{index}.parquet")
    files = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.parquet"))
    return Output(Location.parse(tmp_path), "prepare", {}, {}, files)


@pytest.mark.parametrize("workers", [1, 2, 3, 5])
def test_shares_cover_every_row_once_and_never_run_dry(folder, workers):
    files = pool_files(folder, "positive")
    shares = [{row["n"] for row in islice(Share(rank, workers).rows(files, ["n"]), 200)} for rank in range(workers)]
    assert sorted(value for share in shares for value in share) == list(range(1, 60))


def test_batches_are_balanced_even_with_fewer_rows_than_workers(folder):
    for rank in range(4):
        batch = next(Share(rank, 4).balanced(folder, ["negative", "positive"], ["n"], 10))
        assert Counter(row["n"] == 0 for row in batch) == {True: 5, False: 5}


def test_a_rare_class_is_taken_whole():
    assert balanced_quotas({"negative": 100, "positive": 9000, "middle": 3}, 1000) == {"negative": 100, "positive": 900}


@given(st.integers(1, 300), st.integers(2, 20))
def test_thinning_keeps_order_and_both_ends(count, most):
    kept = thin(range(count), most)
    assert kept == sorted(set(kept))
    assert (len(kept), kept[0], kept[-1]) == (min(count, most), 0, count - 1)
