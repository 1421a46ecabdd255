import hashlib
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.dates import parse_date
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS
from gicf_jobs.sources.detection.ratings import parse_rating
from gicf_jobs.sources.reviews import read_reviews
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source

COLUMNS = "review_id review_hash text rating review_date updated_at source reject_reason".split()  # noqa: SIM905


def values(reviews, *expressions):
    return sorted(map(tuple, reviews.frame.selectExpr(*expressions).collect()), key=str)


@pytest.fixture
def parquet(tmp_path):
    def write(name="a.parquet", **columns):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return write


def test_each_row_is_accepted_or_has_a_reason(save, reviews_of):
    lines = [
        "review_id,stars,date,text",
        "a,5,01/02/2024,Good",
        "a,5,01/02/2024,Good",
        "b,0,31/01/2024,Fine",
        "c,what,soon,Poor",
        "d,1,,One story",
        "d,1,,Another story",
        "e,1,,\u00a0\u200b",
        f"f,1,,{'x' * 3000}",
        "g,1",
        ",2,,No id",
    ]
    reviews = reviews_of(save("a.csv", "\n".join(lines)), max_review_chars=2000)
    assert reviews.frame.columns == COLUMNS
    assert values(reviews, "review_id", "reject_reason", "rating", "string(date(review_date))", "length(text)") == [
        ("a", "duplicate", 5, "2024-02-01", 4),
        ("a", None, 5, "2024-02-01", 4),
        ("b", None, None, "2024-01-31", 4),
        ("c", None, None, None, 4),
        ("d", "conflicting_id", 1, None, 13),
        ("d", "conflicting_id", 1, None, 9),
        ("e", "blank_text", 1, None, 2),
        ("f", "too_long", 1, None, 1000),
        ("r" + hashlib.sha256(b"row\x1fNo id\x1f2.0").hexdigest()[:16], None, 2, None, 5),
        (None, "malformed", None, None, 3),
    ]
    assert reviews.rejected == {
        "blank_text": 1,
        "conflicting_id": 2,
        "duplicate": 1,
        "malformed": 1,
        "too_long": 1,
    }
    assert (reviews.rows, reviews.text_chars, str(reviews.scale)) == (10, 17, "1 to 5")
    assert [warning.split()[:2] for warning in reviews.warnings] == [
        ["Unreadable", "dates"],
        ["Unreadable", "ratings"],
        ["Ratings", "outside"],
        ["Reviews", "with"],
    ]


def test_the_newest_version_wins_unless_it_is_in_doubt(parquet, reviews_of):
    rows = [
        ("a", 1, "old"),
        ("a", 2, "new"),
        ("b", 1, "old"),
        ("b", 2, " "),
        ("c", 1, "one"),
        ("c", 1, "other"),
    ]
    rows += [("d", 1, "dated"), ("d", None, "undated"), (None, 1, "no id"), ("e|", 1, "alone")]
    ids, days, texts = zip(*rows, strict=True)
    path = parquet(shop=["s"] * 10, key=ids, text=texts, changed=[day and date(2024, 1, day) for day in days])
    reviews = reviews_of(path, need_id=True, id_col=["shop", "key"], updated_col="changed")
    assert values(reviews, "review_id", "text", "reject_reason") == [
        ("s|a", "new", None),
        ("s|a", "old", "superseded"),
        ("s|b", " ", "blank_text"),
        ("s|b", "old", "superseded"),
        ("s|c", "one", "conflicting_id"),
        ("s|c", "other", "conflicting_id"),
        ("s|d", "dated", "conflicting_id"),
        ("s|d", "undated", "conflicting_id"),
        ("s|e\\|", "alone", None),
        (None, "no id", "missing_id"),
    ]


def test_the_hash_is_of_the_content_whatever_the_format(save, parquet, reviews_of):
    lines = "text,stars,date,a,b\nGood,5,2024-01-02,7,\nGood,5,2024-01-02,,7\nGood,0,,7,\nGood,0,,7,\n"
    as_csv = reviews_of(save("a.csv", lines), keep=["a", "b"], rating_scale="0-10")
    days = pa.array([None, None, datetime(2024, 1, 2), datetime(2024, 1, 2)], pa.timestamp("ns"))
    path = parquet(text=["Good"] * 4, stars=[0, 0, 5, 5], date=days, a=[7, 7, None, 7], b=[None, None, 7, None])
    as_parquet = reviews_of(path, keep=["b", "a"], rating_scale="0-10")

    hashes, ids = zip(*values(as_csv, "review_hash", "review_id"), strict=True)
    other_hashes, other_ids = zip(*values(as_parquet, "review_hash", "review_id"), strict=True)
    assert hashes == other_hashes
    assert sorted(ids) == sorted(other_ids) and len(set(ids)) == 4
    assert as_csv.digest == as_parquet.digest == reviews_of(path).digest
    assert len(set(hashes)) == 3
    # A change here would make every table that `rescore` keeps look edited.
    assert hashes[0] == "17db424822a9e926"
    assert not as_csv.columns.ids
    assert len(set(ids)) == len(set(other_ids)) == 4


def test_a_file_refused_on_an_executor_is_an_input_error(save, reviews_of):
    path = save("a.csv", "rating,text\n" + "5,Good\n" * SAMPLED_ROWS + '1,"Broke\n4,Good\n')
    with pytest.raises(InputError, match=rf"^\S+a\.csv, line {SAMPLED_ROWS + 2}: an unclosed quote"):
        reviews_of(path)


def test_too_many_bad_rows_fail_with_an_example(parquet, reviews_of):
    with pytest.raises(InputError, match=r"1 of 2 rows are bad.*too_long \(as at \S+a\.parquet:2\)"):
        reviews_of(parquet(text=["éé", "Good"]), max_review_chars=2, max_rejected_share=0)


def test_partitioned_parquet_stays_in_the_jvm(parquet, reviews_of, tmp_path):
    seen = pa.array([datetime(2024, 1, 2)], pa.timestamp("ns"))
    for shop, rating in [("007", 1.0), ("a%20b", float("nan"))]:
        parquet(
            f"x [1]/shop={shop}/p.parquet",
            review=[{"text": "Good"}],
            score=[rating],
            time=[1704153600],
            seen=seen,
        )
    reviews = reviews_of(tmp_path / "x [1]", keep=["shop", "seen", "score"])
    assert reviews.kept == ["shop", "seen", "source_score"]
    assert values(reviews, "shop", "rating", "review_date = seen") == [("007", 1, True), ("a b", None, True)]
    assert (reviews.scale, reviews.warnings) == (None, [])
    assert "input.rating_scale" in reviews.notes[-1]
    plan = reviews.frame._jdf.queryExecution().executedPlan().toString()
    assert not [step for step in ("Python", "Arrow", "Exchange") if step in plan]


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_typed_values_are_read_like_written_ones(spark, ansi):
    from gicf_jobs.sources.rows.typed_values import as_id, as_rating, as_readings, fields_of

    numbers = [
        "4.5",
        "-1",
        "45356.5",
        "20240305",
        "20241399",
        "1709596800",
        "1709596800123",
        "1e30",
        "NaN",
        "inf",
    ]
    rows = ", ".join(f"('{number}')" for number in numbers)
    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    try:
        frame = spark.sql(f"select written, double(written) as number from values {rows} as t(written)")
        fields = fields_of(frame.schema).values()
        parsed = [read(field) for read in (as_rating, as_readings) for field in fields]
        found = frame.coalesce(1).select(*parsed, as_id(list(fields)[1])).collect()
    finally:
        spark.conf.set("spark.sql.ansi.enabled", before)
    for number, row in zip(numbers, found, strict=True):
        assert row[0] == row[1] == parse_rating(number), number
        assert row[2] == row[3] == parse_date(number), number
    assert [row[4] for row in found[:2]] == ["4.5", "-1"]


def test_delta_gives_its_current_rows(tmp_path, reviews_of):
    rows = {"text": ["Kept", "Deleted", "Also kept"], "shop": ["007", "007", "a b:c%"]}
    write_deltalake(tmp_path, pa.table(rows), partition_by="shop")
    DeltaTable(tmp_path).delete("text = 'Deleted'")
    later = pa.table({"text": ["Later"], "shop": pa.array([None], pa.string()), "stars": [5]})
    write_deltalake(tmp_path, later, mode="append", schema_mode="merge")
    assert values(reviews_of(tmp_path, keep="shop"), "text", "shop", "rating") == [
        ("Also kept", "a b:c%", None),
        ("Kept", "007", None),
        ("Later", None, 5),
    ]


def test_generated_ids_survive_a_new_export_and_other_kept_columns(save, reviews_of):
    lines = ["Good,5,Leeds", "Good,5,York", "Good,4,York", "Bad,1,Leeds"]
    first = reviews_of(save("may.csv", "\n".join(["text,rating,shop", *lines])))
    longer = ["text,rating,shop", "New,2,Hull", *lines, "Good,5,Hull"]
    second = reviews_of(save("june.csv", "\n".join(longer)), keep=["shop"])

    before = values(first, "review_id", "text", "rating")
    assert len(set(before)) == 4 and set(before) < set(values(second, "review_id", "text", "rating"))
    leeds, york, hull = (
        shop for _, shop in sorted(second.frame.where("rating = 5").select("review_id", "shop").collect())
    )
    assert (leeds, york, hull) == ("Leeds", "York", "Hull")


def test_identical_reviews_with_blank_ids_are_numbered(save, reviews_of):
    reviews = reviews_of(save("a.csv", "review_id,text,rating\na,Good,5\n,Good,5\n,Good,5/5\nb,Bad,1"))
    own, other, first, second = sorted(review_id for (review_id,) in values(reviews, "review_id"))
    assert (own, other, second) == ("a", "b", f"{first}-2")


def test_neutral_is_the_middle_of_a_worded_scale(save, reviews_of):
    reviews = reviews_of(save("a.csv", "text,rating\nBad,Dissatisfied\nSo so,Neutral\nFair,OK\nGood,Very satisfied"))
    assert values(reviews, "rating") == [(2,), (3,), (3,), (5,)]
    assert (sorted(reviews.ratings), reviews.warnings) == ([(2, 1), (3, 2), (5, 1)], [])


def test_an_earlier_releases_erasure_holds_though_it_could_not_read_the_date_or_rating(spark, save):
    def key(*parts):
        return hashlib.sha256("\x1f".join(["row", *parts]).encode()).hexdigest()

    lines = ["Mine,4,2024年3月5日", "Also mine,4 - Satisfied,2024年3月5日", "Mine,5,2024年3月5日", "Good,5,", "Good,,"]
    source = open_source(str(save("a.csv", "\n".join(["text,rating,date", *lines]))), InputSettings())
    logged_today = key("Good")[:16]
    reviews = read_reviews(
        spark, source.without_erased(frozenset({key("Mine", "4.0"), key("Also mine"), logged_today}))
    )
    assert reviews.rejected == {"erased": 3}
    assert sorted(map(tuple, reviews.accepted.select("text", "rating").collect())) == [("Good", 5), ("Mine", 5)]


def test_a_catalog_table_without_ids(spark, reviews_of):
    rows = "(1, 'Good'), (2, 'Good'), (3, 'Bad')"
    spark.sql(f"create or replace temp view shop_reviews as select * from values {rows} as t(id, body)")
    reviews = reviews_of("table:shop_reviews")
    assert "'id' looks like a row number" in reviews.notes[1]
    assert len(set(values(reviews, "review_id"))) == 3
    with pytest.raises(InputError, match=r"table:nowhere: cannot be read.*nowhere"):
        reviews_of("table:nowhere")


def test_any_spark_data_source(spark, tmp_path, reviews_of):
    spark.sql("select 'Good' as text").write.orc(str(tmp_path / "orc"))
    assert reviews_of(tmp_path / "orc", format="orc").text_chars == 4


def test_a_missing_driver_is_explained_without_the_password(reviews_of):
    with pytest.raises(InputError, match=r"spark\.jars") as raised:
        reviews_of("jdbc:nothing:shop?password=hunter2", options={"dbtable": "reviews"})
    assert "hunter2" not in str(raised.value)


def test_the_hash_changes_when_another_scale_restores_a_rating(parquet, reviews_of):
    path = parquet(text=["Awful", "Great"], rating=[0, 10])
    before, after = (values(reviews_of(path, rating_scale=scale), "text", "review_hash") for scale in ("1-10", "0-10"))
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True]


def test_files_may_differ_in_their_timestamps(parquet, reviews_of):
    kinds = [pa.timestamp("ns"), pa.timestamp("us"), pa.timestamp("ms", "UTC"), pa.date32(), pa.string()]
    for day, kind in enumerate(kinds, 1):
        date = pa.array([datetime(2024, 3, day)]).cast(kind)
        path = parquet(f"days/{day}.parquet", text=[f"Day {day}"], date=date, rating=[day])
    rows = reviews_of(path.parent).frame.selectExpr("rating", "string(date(review_date))").collect()
    assert sorted(map(tuple, rows)) == [(day, f"2024-03-0{day}") for day in range(1, 6)]


def test_a_large_text_file_is_parsed_once(reviews_of, tmp_path, monkeypatch):
    monkeypatch.setattr("gicf_jobs.sources.loading.HELD_FROM_BYTES", 0)
    (path := tmp_path / "reviews.csv").write_text("text\nGood value.\n")
    reviews = reviews_of(path)
    path.unlink()
    assert [row.text for row in reviews.accepted.collect()] == ["Good value."]
