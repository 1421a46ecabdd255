import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pydantic import ValidationError

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.batches import BatchReader
from gicf_jobs.sources.rows.rejections import check_rejected
from gicf_jobs.sources.settings import InputSettings, Request
from gicf_jobs.sources.source import open_source

TABLE = pa.table({"text": ["Good", "Bad"], "shop": ["007", "a b"]})


def source_of(path, **settings):
    return open_source(str(path), InputSettings(**settings))


def test_a_folder_is_read_without_its_bystanders(save, texts_of, tmp_path):
    save("_export.csv", "text,rating\nOne,5\n")
    save("empty.csv", "")
    save("may [2]/b.jsonl", '{"Text": "Two"}')
    for name in ["_SUCCESS", ".a.csv.crc", "~$a.xlsx", "_rejected/x.csv", "README.txt"]:
        save(name, "text\nNot a review\n")
    assert texts_of(tmp_path) == ["One", "Two"]
    assert "README.txt" in source_of(tmp_path).notes[-1]
    assert texts_of(tmp_path / "may [2]") == texts_of(tmp_path / "**/*.jsonl") == ["Two"]
    assert texts_of(tmp_path / "*/b.json?") == ["Two"]


def test_files_must_agree_on_their_columns(save, texts_of, tmp_path):
    save("a.csv", "text,rating\nOne,5\n")
    save("b.csv", "text,price\nTwo,5\n")
    with pytest.raises(InputError, match=r"b\.csv: no column named 'rating'"):
        texts_of(tmp_path)


def test_json_files_may_omit_a_key_but_not_rename_it(save, texts_of, tmp_path):
    save("a.jsonl", '{"text": "One", "rating": 5}')
    save("b.jsonl", '{"text": "Two"}')
    assert texts_of(tmp_path) == ["One", "Two"]
    save("c.jsonl", '{"text": "Three", "stars": 5}')
    with pytest.raises(InputError, match=r"c\.jsonl: no column named 'rating'"):
        texts_of(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no reviews"),
        ("a.csv", "text,rating\n,\n", "no reviews"),
        ("a.json", "[]", "no reviews"),
        ("a.jsonl", "text,rating\nGood,5\n", "not a JSON object"),
        ("a.parquet", "PAR1 cut short", "not a complete Parquet file"),
        ("a.xls", "<html><table>", "HTML"),
        ("a.png", bytes(range(256)) * 9, "not a kind of file"),
    ],
)
def test_refusals_name_the_file(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        source_of(save(name, content))


def test_missing_inputs(tmp_path):
    for name, message in [("shop.reviews", "table:shop.reviews"), (tmp_path / "*.csv", "no file matches")]:
        with pytest.raises(InputError, match=message):
            source_of(name)


def test_parquet_that_spark_would_skip_or_read_as_blank_is_refused(tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    pq.write_table(TABLE.drop_columns("text"), tmp_path / "b.parquet")
    with pytest.raises(InputError, match=r"b\.parquet: no column named 'text'"):
        source_of(tmp_path)
    with pytest.raises(InputError, match="Rename it"):
        source_of((tmp_path / "a.parquet").rename(tmp_path / "_a.parquet"))


def test_imdb_folders(save, rows_of, tmp_path):
    for name in ["train/pos/0_9", "train/neg/0_1", "train/unsup/0_0", "train/urls_pos", "test/pos/0_7"]:
        save(f"{name}.txt", "A film.<br />")
    rows = rows_of(tmp_path / "train")
    assert [(*row.ids, *row.rating) for row in rows] == [("train/neg/0_1", 1, 10), ("train/pos/0_9", 9, 10)]
    assert len(rows_of(tmp_path)) == 3
    with pytest.raises(InputError, match="both train/ and test/"):
        open_source(str(tmp_path), InputSettings(), need_rating=True)


def test_every_file_belongs_to_one_task(save, tmp_path):
    for index in range(20):
        save(f"{index}.csv", "text\n" + "Good\n" * (1 + index**2))
    shares = BatchReader.plan(source_of(tmp_path).reader, cores=4).shares
    assert len(shares) >= 4
    assert [index for share, _ in shares for index in share] == list(range(20))


def test_the_fingerprint_follows_the_data_and_the_reading(save):
    path = save("a.csv", "text,body2\nGood,Bad\n")
    first = source_of(path).fingerprint
    assert source_of(path, max_rejected_share=0.5).fingerprint == first
    assert source_of(path, text_col="body2").fingerprint != first
    assert source_of(save("a.csv", "text,body2\nGood,Worse\n")).fingerprint != first


def test_a_delta_fingerprint_follows_the_version(tmp_path):
    write_deltalake(tmp_path, TABLE)
    first = source_of(tmp_path).fingerprint
    DeltaTable(tmp_path).delete("text = 'Bad'")
    assert source_of(tmp_path).fingerprint != first


def test_a_delta_table_whose_files_may_hide_rows_is_scanned(tmp_path):
    dated = TABLE.append_column("date", pa.array([0, 1], pa.timestamp("us", "UTC")))
    write_deltalake(tmp_path, dated, configuration={"delta.enableDeletionVectors": "true"})
    assert pa.Table.from_batches(source_of(tmp_path).reader.batches()).to_pylist() == dated.to_pylist()


def test_a_delta_table_is_not_read_as_plain_parquet(tmp_path):
    write_deltalake(tmp_path / "t", TABLE, partition_by="shop")
    for name in ["", "t/shop=007", "t/*/*.parquet"]:
        with pytest.raises(InputError, match="Name that table alone"):
            source_of(tmp_path / name)


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://localhost/shop?user=ann&password=a;hunter2&ssl=true",
        "jdbc:mysql://ann:hunter2@localhost/shop",
        "jdbc:sqlserver://localhost;PWD={a;hunter2};user=ann",
        "jdbc:oracle:thin:ann/hunter2@localhost:1521/shop",
    ],
)
def test_passwords_are_masked(url):
    settings = InputSettings(options={"dbtable": "reviews", "url": url, "sfPassword": "hunter2"})
    source = open_source(url, settings)
    assert "localhost" in source.name
    assert "hunter2" not in f"{source!r} {settings.public()}"


@pytest.mark.parametrize("setting", [{"rating_scale": "5-5"}, {"encoding": "klingon"}, {"separator": "ab"}])
def test_bad_settings(setting):
    with pytest.raises(ValidationError):
        InputSettings(**setting)


@pytest.mark.parametrize(
    ("counts", "rows", "settings", "message"),
    [
        ({"malformed": 1}, 7, {}, None),
        ({"malformed": 10}, 1000, {}, None),
        ({"blank_text": 400, "no_sentences": 100, "superseded": 400}, 1000, {"max_rejected_share": 0}, None),
        ({"malformed": 1}, 7, {"max_rejected_share": 0.01}, "1 of 7 rows are bad"),
        ({"malformed": 3}, 4, {}, "3 of 4"),
        ({"malformed": 5, "too_long": 6}, 1000, {}, "max_rejected_share.*max_review_chars"),
        ({"blank_text": 6, "no_sentences": 1}, 7, {}, "No row has a review"),
    ],
)
def test_the_limit_on_bad_rows(counts, rows, settings, message):
    if message is None:
        check_rejected(counts, rows, Request(InputSettings(**settings)))
    else:
        with pytest.raises(InputError, match=message):
            check_rejected(counts, rows, Request(InputSettings(**settings)))


@pytest.mark.parametrize("chosen", [{"dbtable": "reviews"}, {"query": "select 1"}])
def test_the_inputs_name_is_never_ignored_for_a_configured_table(chosen):
    settings = InputSettings(format="jdbc", options={"url": "jdbc:postgresql://localhost/shop", **chosen})
    assert open_source("jdbc", settings).reader.options.items() >= chosen.items()
    with pytest.raises(InputError, match="would be ignored"):
        open_source("test.parquet", settings)
