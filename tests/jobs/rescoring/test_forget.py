import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_core.errors import InputError
from gicf_jobs.rescoring.applying import rescore
from gicf_jobs.rescoring.ids import IdList
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.stores.store import ConflictError

# First and last in any order, so that column statistics would show it.
SECRET = "Zyzzyva"


def secret(review_id, detail):
    return {"review_id": review_id, "product": "fan", "rating": 1, "text": f"{SECRET} lives at {detail}. Awful."}


def test_no_file_under_the_table_holds_a_forgotten_text(warehouse, reviews, capsys):
    warehouse.rescore([*reviews[:10], secret("edited", "home"), secret("deleted", "work")])
    warehouse.delta().optimize.compact()
    warehouse.delta().create_checkpoint()
    lines = [json.dumps(row) for row in [*reviews[:10], *[secret("edited", "sea")] * 2, secret("broken", "large")]]
    (today := warehouse.folder / "today.jsonl").write_text("\n".join(lines)[:-2])
    warehouse.rescore(today, "--set", "rescore.hold_deletions=false")
    # A run that has scored its reviews, and is then overtaken by another writer.
    tomorrow = [*reviews[:16], secret("edited", "sea"), secret("uncommitted", "school")]
    overtaken = warehouse.request(tomorrow)
    warehouse.delta().alter.set_table_description("Scores")
    with pytest.raises(ConflictError):
        rescore(overtaken, "overtaken")
    places = {path.partition("/")[0].partition("-")[0] for path in warehouse.files_holding(SECRET)}
    assert places == {"part", "_rejected", "_work"}
    in_progress = warehouse.request(tomorrow)

    result = warehouse.forget(["edited", "deleted", "broken", "uncommitted"])

    assert (result["reviews_forgotten"], result["rejected_rows_forgotten"]) == (1, 1)
    assert warehouse.files_holding(SECRET) == []
    warehouse.assert_holds(reviews[:10])
    assert "Copies may remain" in capsys.readouterr().err
    with pytest.raises(ConflictError):
        rescore(in_progress, "in-progress")
    assert warehouse.files_holding(SECRET) == []


def test_the_work_of_a_first_run_that_died_is_erased_too(warehouse, reviews):
    (work := warehouse.table / "_work" / "v-1-0123456789abcdef-run" / "scored").mkdir(parents=True)
    (work / "part-0.parquet").write_bytes(b"PAR1" + SECRET.encode())

    assert warehouse.forget(["a"])["files_deleted"] == 1

    assert warehouse.files_holding(SECRET) == []
    warehouse.rescore(reviews[:3], "--keep", "product", mode="arrivals")
    warehouse.assert_holds(reviews[:3])


def test_a_folder_without_a_table_is_refused(warehouse):
    with pytest.raises(InputError, match="not a finished scores table"):
        warehouse.forget(["a"])


@pytest.mark.parametrize(
    ("name", "content", "id_col", "expected"),
    [
        ("ids.txt", "007\r\n\r\n a,b \r\n", [], {"007", "a,b"}),
        ("ids.txt", '"r1"\n"r2"\n', [], {"r1", "r2"}),
        ("ids.txt", "review_id,reason\nr1,asked\n", [], {"r1"}),
        ("ids.csv", "Review ID\n007\n", [], {"007"}),
        ("ids.csv", "asked,id\nMonday,1\nFriday,2.0\nFriday,2\n", [], {"1", "2"}),
        ("ids.csv", "shop,number\na|b,1\n", ["shop", "number"], {"a\\|b|1"}),
        ("ids.parquet", None, [], {"7", "8"}),
    ],
)
def test_ids_come_as_a_list_or_a_column(spark, tmp_path, name, content, id_col, expected):
    if content:
        (tmp_path / name).write_text(content)
    else:
        pq.write_table(pa.table({"review_id": [7, 8, None]}), tmp_path / name)
    assert IdList.open(str(tmp_path / name), InputSettings(id_col=id_col), {}).read(spark) == expected


def test_no_column_is_guessed_to_be_the_id(tmp_path):
    (tmp_path / "ids.csv").write_text("row,ticket\n1,a\n")
    with pytest.raises(InputError, match="--id-col"):
        IdList.open(str(tmp_path / "ids.csv"), InputSettings(), {})


def test_a_config_that_names_the_reviews_database_does_not_replace_the_list(spark, tmp_path):
    (tmp_path / "ids.txt").write_text("r1\n")
    settings = InputSettings(format="jdbc", options={"url": "jdbc:postgresql://localhost/shop", "dbtable": "reviews"})
    assert IdList.open(str(tmp_path / "ids.txt"), settings, {}).read(spark) == {"r1"}


def test_only_the_column_that_the_table_was_built_on_names_a_review(warehouse):
    warehouse.rescore([{"recommendationid": str(number), "text": f"Game {number}."} for number in range(1, 6)])
    for heading in ("customer_id", "customer_v2"):
        with pytest.raises(InputError, match=f"starts with '{heading}'.*--id-col"):
            warehouse.forget(f"{heading}\n1\n2\n")
    with pytest.raises(InputError, match=r"--id-col.*built on 'recommendationid'"):
        warehouse.forget("id,reason\n1,asked\n")
    with pytest.raises(InputError, match="lost digits"):
        warehouse.forget(["1.23457E+17"])

    request, before = "id,recommendationid\n1,4.0\n", sorted(warehouse.table.rglob("*"))
    assert warehouse.forget(request, "--dry-run")["reviews_forgotten"] == 1
    assert sorted(warehouse.table.rglob("*")) == before
    warehouse.forget(request)
    assert list(warehouse.texts()) == ["1", "2", "3", "5"]


@pytest.mark.parametrize(
    "content", ["id,recommendationid\n1,2\n", "id,order_id\n1,2\n", "review_id,review_uuid\n1,2\n"]
)
def test_without_a_record_no_other_column_may_have_a_claim(spark, tmp_path, content):
    (tmp_path / "ids.csv").write_text(content)
    with pytest.raises(InputError, match="could each be the id"):
        IdList.open(str(tmp_path / "ids.csv"), InputSettings(), {}).read(spark)


def test_a_review_without_an_id_stays_out_of_a_table_of_score(gicf, paper_model, tmp_path):
    def score(texts):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        options = ["--model", paper_model, "--input", tmp_path / "in.jsonl", "--output", tmp_path / "scores"]
        gicf("score", *options, "--overwrite")
        return {row["sentence"]: row["review_id"] for row in pq.read_table(tmp_path / "scores").to_pylist()}

    texts = [f"{SECRET} lives here.", "Works well.", "Too loud."]
    (tmp_path / "ids.txt").write_text(score(texts)[texts[0]])
    gicf("forget", "--ids", tmp_path / "ids.txt", "--output", tmp_path / "scores")
    assert score(texts[::-1]).keys() == set(texts[1:])
