from gicf_jobs.sources.rows.hex_digits import lower_hex


def test_hashes_and_binary_ids_are_spelled_in_lower_case(spark):
    values = ("X'0123456789ABCDEF'", "-2L", "171L", "cast(null as binary)")
    row = spark.range(1).selectExpr(*map(lower_hex, values)).first()
    assert tuple(row) == ("0123456789abcdef", "fffffffffffffffe", "ab", None)
