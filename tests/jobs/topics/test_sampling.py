import pytest

from gicf_jobs.topics.sampling import sample_texts


@pytest.mark.parametrize("distinct_texts", [2_000, 30, 5])
def test_knowing_the_number_of_rows_changes_no_sample(spark, distinct_texts):
    rows = spark.range(2_000).selectExpr(f"concat('text ', id % {distinct_texts}) as clause", "string(id) as review_id")
    from_all = sample_texts(rows, "clause", 10, seed=3, row_count=0)
    assert len(from_all) == min(10, distinct_texts)
    assert [*sample_texts(rows, "clause", 10, seed=3, row_count=2_000).items()] == [*from_all.items()]
