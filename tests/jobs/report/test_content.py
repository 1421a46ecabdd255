import random
import string
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from gicf_core.errors import InputError
from gicf_jobs.inference.groups import MOST_GROUPS
from gicf_jobs.tracking.runs import connect


def test_the_page_holds_every_review_whole(shop_report, read_page):
    page = read_page(shop_report)
    rows = pq.read_table(shop_report.parent / "scores").to_pandas()
    assert page["held"]["texts"].to_dict() == rows.groupby("review_id")["sentence"].agg("\n".join).to_dict()
    assert page["groups"] == ["kettle", "lamp", "(blank)", "<b>odd</b>"]
    assert page["held"]["groups"].value_counts().to_dict() == {0: 30, 1: 20, 2: 1, 3: 1}
    assert (page["scale"], page["unit"], page["source"]) == ([1, 5], "month", "scores")
    assert [band["rating"] for band in page["bands"]] == [1, 4, 5]
    assert [period["is_over"] for period in page["periods"]] == [True] * 11 + [False]
    assert shop_report.read_text().count("</script>") == 5


def test_phrases_mark_clauses_and_leave_out_boilerplate(shop_report, read_page):
    page = read_page(shop_report)
    marked = zip(page["phrases"], page["columns"]["clauses_by_phrase"], strict=True)
    uses = {(phrase["kind"], phrase["text"]): len(clauses) for phrase, clauses in marked}
    assert (uses["complaint", "stopped working"], uses["praise", "lovely shade"]) == (20, 20)
    assert [count for (_, text), count in uses.items() if "lid hinge" in text] == [10]
    assert not [text for _, text in uses if "voucher" in text or "resell" in text]


def test_an_unchanged_report_is_not_made_again(gicf, shop_report):
    summary = gicf("report", "--scores", shop_report.parent / "scores", "--output", shop_report, "--by", "Product")
    assert "seconds.report" not in connect().get_run(summary["run_id"]).data.metrics


def test_run_writes_the_report_with_the_models_quality(paper_run, read_page):
    workdir, summary = paper_run
    page = read_page(workdir / "report.html")
    assert (page["by"], page["source"], len(page["held"])) == ("product", "reviews.jsonl", 320)
    measured = connect().get_run(summary["run_id"]).data.metrics["validation.balanced_accuracy"]
    assert page["quality"]["sets"][0]["figures"]["balanced_accuracy"][0] == measured
    assert "report.html" not in [file.path for file in connect().list_artifacts(summary["run_id"])]


def test_a_delta_table_without_ratings_or_dates_is_read_as_it_stands(gicf, write_scores, read_page, tmp_path):
    scores = write_scores([(None, None, None, [(text, 0.1)]) for text in ("This one stays.", "This one is erased.")])
    write_deltalake(tmp_path / "delta", pq.read_table(scores))
    DeltaTable(tmp_path / "delta").delete("review_id = 'r1'")
    gicf("report", "--scores", tmp_path / "delta", "--output", tmp_path / "report.html")
    page = read_page(tmp_path / "report.html")
    assert (page["scale"], page["unit"], list(page["held"]["texts"])) == (None, None, ["This one stays."])


def test_above_the_limit_the_page_holds_a_sample_and_counts_the_rest(gicf, write_scores, read_page, tmp_path):
    rng, first = random.Random(0), datetime(2020, 1, 1, tzinfo=UTC)

    def sentences(count, chars):
        return [("".join(rng.choices(string.ascii_lowercase + " ", k=chars)), rng.random()) for _ in range(count)]

    reviews = [(f"p{n % 900}", n % 7 - 3, first + timedelta(hours=5 * n), sentences(2, 60)) for n in range(6_000)]
    reviews.append(("p0", 3, datetime(1970, 1, 1, tzinfo=UTC), sentences(2, 60)))
    limit = ["--set", "report.max_reviews=500"]
    gicf("report", "--scores", write_scores(reviews), "--output", tmp_path / "report.html", "--by", "product", *limit)
    page = read_page(tmp_path / "report.html")
    assert (len(page["groups"]), page["all_groups"], page["reviews"]) == (MOST_GROUPS, 900, 6_001)
    assert (page["scale"], page["unit"], page["oldest"], len(page["periods"])) == ([-3, 3], "quarter", "2020-01-01", 14)
    held = page["held"]
    others = pd.DataFrame(page["columns"]["others"]).query("subject == 0")
    assert 400 < len(held) < 600 and len(held) + others["reviews"].sum() == 6_001
    assert (held["bands"] == 3).sum() + others.query("band == 3")["reviews"].sum() == 857
    assert (held["groups"] == 0).sum() + others.query("group == 0")["reviews"].sum() == 8
    assert (held["days"] < 18_262).sum() + others.query("day < 18_262")["reviews"].sum() == 1  # Before 2020.


def test_mistakes_are_refused_and_other_files_are_kept(gicf, write_scores, tmp_path):
    scores, output = write_scores([("a", 1, None, [("Bad.", 0.1)])]), tmp_path / "page.html"
    with pytest.raises(InputError, match="It keeps: product"):
        gicf("report", "--scores", scores, "--output", output, "--by", "shop")
    with pytest.raises(InputError, match="Did you mean"):
        gicf("report", "--scores", scores.parent, "--output", output)
    with pytest.raises(InputError, match="is a folder"):
        gicf("report", "--scores", scores, "--output", tmp_path)
    output.write_text("mine")
    with pytest.raises(InputError, match="not a report that gicf wrote"):
        gicf("report", "--scores", scores, "--output", output)
