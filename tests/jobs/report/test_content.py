import random
import string
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from gicf_core.errors import InputError
from gicf_jobs.inference.groups import MOST_GROUPS
from gicf_jobs.tracking.runs import connect


def total(content, measure, **wanted):
    cells = [dict(zip(content["cells"]["columns"], row, strict=True)) for row in content["cells"]["rows"]]
    return sum(cell[measure] for cell in cells if wanted.items() <= cell.items())


def test_the_counts_cover_every_review(shop_report, read_content):
    content = read_content(shop_report)
    assert content["groups"] == ["kettle", "lamp", None, "<b>odd</b>"]
    assert (content["scale"], content["unit"]) == ([1, 5], "month")
    assert [total(content, name) for name in ("reviews", "negative", "neutral", "positive")] == [52, 52, 50, 51]
    assert total(content, "with_complaint", side="positive") == 11
    assert total(content, "with_praise", side="negative", group=1) == 20
    assert total(content, "reviews", period="2024-01-01") == 5


def test_phrases_count_reviews_and_leave_out_boilerplate(shop_report, read_content):
    phrases = {phrase["text"]: phrase for phrase in read_content(shop_report)["phrases"]}
    assert phrases["stopped working"]["reviews"] == {"1": 20}
    hinge = next(phrase for text, phrase in phrases.items() if "hinge" in text)
    assert hinge["reviews"] == {"0": 10} and hinge["quotes"]
    assert not [text for text in phrases if "voucher" in text or "resell" in text or "boils" in text]


def test_an_unchanged_report_is_not_made_again(gicf, shop_report):
    summary = gicf("report", "--scores", shop_report.parent / "scores", "--output", shop_report, "--by", "Product")
    assert "seconds.report" not in connect().get_run(summary["run_id"]).data.metrics


def test_run_writes_the_report_with_the_models_quality(paper_run, read_content):
    workdir, summary = paper_run
    content = read_content(workdir / "report.html")
    assert (content["by"], total(content, "reviews")) == ("product", 320)
    measured = connect().get_run(summary["run_id"]).data.metrics["validation.balanced_accuracy"]
    assert content["quality"]["sets"][0]["figures"]["balanced_accuracy"][0] == measured
    assert "report.html" not in [file.path for file in connect().list_artifacts(summary["run_id"])]


def test_a_delta_table_without_ratings_or_dates_is_read_as_it_stands(gicf, write_scores, read_content, tmp_path):
    scores = write_scores([(None, None, None, [(text, 0.1)]) for text in ("This one stays.", "This one is erased.")])
    write_deltalake(tmp_path / "delta", pq.read_table(scores))
    DeltaTable(tmp_path / "delta").delete("review_id = 'r1'")
    gicf("report", "--scores", tmp_path / "delta", "--output", tmp_path / "report.html")
    content = read_content(tmp_path / "report.html")
    assert (content["scale"], content["unit"], total(content, "reviews")) == (None, None, 1)
    assert [review["sentences"]["0"][2] for review in content["reviews"]] == ["This one stays."]


def test_a_large_table_on_an_odd_scale_gives_a_bounded_page(gicf, write_scores, read_content, tmp_path):
    rng, first = random.Random(0), datetime(2020, 1, 1, tzinfo=UTC)

    def sentences(count, chars):
        return [("".join(rng.choices(string.ascii_lowercase + " ", k=chars)), rng.random()) for _ in range(count)]

    reviews = [(f"p{n % 900}", n % 7 - 3, first + timedelta(hours=5 * n), sentences(2, 60)) for n in range(6_000)]
    reviews.append(("p0", 3, datetime(1970, 1, 1, tzinfo=UTC), sentences(100, 20_000)))
    gicf("report", "--scores", write_scores(reviews), "--output", tmp_path / "report.html", "--by", "product")
    content = read_content(tmp_path / "report.html")
    assert (len(content["groups"]), content["all_groups"], total(content, "reviews")) == (MOST_GROUPS, 900, 6_001)
    assert (content["scale"], total(content, "reviews", side="middle")) == ([-3, 3], 857)
    periods = {row[1] for row in content["cells"]["rows"]} - {None}
    assert (content["unit"], min(periods), len(periods)) == ("quarter", "2020-01-01", 14)
    assert len(content["reviews"]) < 2_500 and (tmp_path / "report.html").stat().st_size < 1_000_000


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
