"""Filling in to_label.csv, and going on with a longer export."""

import csv
import itertools
import shutil

import pyarrow.parquet as pq
import pytest

from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.stores.reading import open_scores
from gicf_jobs.topics.erasing import forget_in_topics
from gicf_jobs.topics.job import update_topics
from gicf_jobs.topics.request import TopicsRequest
from gicf_jobs.topics.topics_file import as_yaml, read_catalogue
from gicf_jobs.tracking.runs import connect, track


def read_sample(folder):
    with open(folder / "to_label.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def continue_in(folder, scores):
    """The topics step as `gicf run` calls it."""
    settings = Settings()
    request = TopicsRequest(Location.parse(folder), continues=True)
    with track(settings, "run", {}) as run:
        return update_topics(open_scores(str(scores), settings.spark), request, None, None, settings, run)


@pytest.fixture(scope="module")
def truth(shops):
    """People agree with gicf, except that they take a bare "Avoid!" for a complaint of noise."""
    texts = {}
    for row in shops.rows:
        texts[row["review_id"]] = f"{texts.get(row['review_id'], '')} {row['sentence'].lower()}"
    return {
        review_id: [key for key, words in shops.subjects.items() if words in text] or ["noise"]
        for review_id, text in texts.items()
        if not "advert-01" <= review_id <= "advert-99"
    }


@pytest.fixture(scope="module")
def labelled(gicf, counted, scores, truth, tmp_path_factory):
    """A folder whose to_label.csv has been filled in and used, the result, and that file's content."""
    folder = shutil.copytree(counted[0], tmp_path_factory.mktemp("labelled") / "topics")
    rows = [row | {"problems": ";".join(truth[row["review_id"]])} for row in read_sample(folder)]
    with open(folder / "to_label.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    filled = (folder / "to_label.csv").read_bytes()
    command = ["topics", "--scores", scores, "--output", folder, "--by", "shop"]
    return folder, gicf(*command, "--labels", folder / "to_label.csv"), filled


def test_the_sample_is_blank_and_nothing_is_verified_without_labels(counted, shops, truth):
    rows = read_sample(counted[0])
    assert list(rows[0]) == ["review_id", "text", "suggested", "problems"]
    assert len({row["review_id"] for row in rows} & truth.keys()) == 200 and not any(row["problems"] for row in rows)
    for row in rows:
        names = [f"{shops.hostile} {key}" for key, words in shops.subjects.items() if words in row["text"].lower()]
        assert row["suggested"] == ("'" + "; ".join(names) if names else "none")
    assert not any(pq.read_table(counted[0] / "summary")["verified"].to_pylist())


def test_the_samples_labels_correct_the_shares(labelled, counted, truth):
    folder, result, filled = labelled
    assert (folder / "to_label.csv").read_bytes() == filled and result["labelled_reviews"] == 200
    topics = {row["topic"]: row for row in result["topics"]}
    for key, row in topics.items():
        true_share = sum(key in keys for keys in truth.values()) / len(truth)
        assert row["complaint_share_low"] < true_share < row["complaint_share_high"]
    assert [result["topics"][0]["topic"], counted[1]["topics"][0]["topic"]] == ["noise", "battery"]
    assert min(topics["battery"]["precision"], topics["battery"]["recall"]) > 0.9
    for table in ("summary", "themes"):
        assert set(pq.read_table(folder / table)["verified"].to_pylist()) == {True}


def test_what_was_learned_lies_beside_the_topics_and_the_labels_are_not_needed_again(gicf, labelled, scores):
    folder, result, _ = labelled
    assert read_catalogue(str(folder / "topics.yaml")).learned == (folder / "topics.safetensors").read_bytes()
    assert "# Ask Sam" in (folder / "topics.yaml").read_text()
    again = gicf("topics", "--scores", scores, "--output", folder, "--by", "shop")
    assert again["topics"] == result["topics"]
    assert "seconds.topics" not in connect().get_run(again["run_id"]).data.metrics


def test_a_longer_export_keeps_the_ids_the_edits_and_the_labels(labelled, shops, write_rows, tmp_path):
    folder = shutil.copytree(labelled[0], tmp_path / "topics")
    file = folder / "topics.yaml"
    file.write_text(file.read_text().replace(f"{shops.hostile} battery", "Power"))
    erased = read_sample(folder)[0]["review_id"]
    forget_in_topics(Location.parse(folder), [erased])
    filled = (folder / "to_label.csv").read_bytes()

    later = [shops.review_rows(f"later {n}", [("parcel delivery late", "negative")], 4, 12, "North") for n in range(99)]
    rows = [row for row in itertools.chain(shops.rows, *later) if row["review_id"] != erased]
    result = continue_in(folder, write_rows(rows, tmp_path / "longer"))
    topics = {row["topic"]: row for row in result["topics"]}
    assert topics.keys() == shops.subjects.keys() and topics["battery"]["name"] == "Power"
    assert all(row["verified"] and row["all_reviews"] == 1_299 for row in topics.values())
    assert (folder / "to_label.csv").read_bytes() == filled and result["labelled_reviews"] == 199


@pytest.mark.slow
def test_a_new_problem_becomes_a_new_topic_and_a_deleted_one_stays_deleted(spark, shops, write_rows, tmp_path):
    # Model-written.
    wordings = {
        "battery": ["The battery drains", "My battery dies", "The battery is flat", "The battery loses its charge"],
        "parcel": ["The parcel came late", "Delivery was delayed", "The parcel was delayed", "Delivery came late"],
        "zip": ["The zip broke", "The zip got stuck", "My zip jammed", "The zip came apart"],
        "password": ["My password fails", "The password reset fails", "It rejects my password", "Password is refused"],
    }
    endings = ["", " again", " today", " twice", " already", " as usual", " this week", " too", " now", " sadly"]

    def table(subjects):
        texts = [f"{start}{end}." for subject in subjects for start in wordings[subject] for end in endings]
        rows = [shops.review_rows(str(n), [(text, "negative")], 2, 1, "North") for n, text in enumerate(texts)]
        return write_rows(list(itertools.chain(*rows)), tmp_path / f"scores{len(subjects)}")

    def names(result):
        return {row["topic"]: row["name"] for row in result["topics"]}

    folder = tmp_path / "topics"
    continue_in(folder, table(["battery", "parcel", "zip"]))
    catalogue = read_catalogue(str(folder / "topics.yaml"))
    kept = [topic for topic in catalogue.topics if "zip" not in " ".join(topic.examples)]
    assert 0 < len(kept) < len(catalogue.topics)
    (folder / "topics.yaml").write_bytes(as_yaml(catalogue.model_copy(update={"topics": kept})))

    result = continue_in(folder, table(wordings))
    assert names(result).items() > {topic.key: topic.name for topic in kept}.items()
    added = read_catalogue(str(folder / "topics.yaml")).topics[len(kept) :]
    assert [topic.key for topic in added] == result["added_topics"]
    assert all("password" in topic.examples[0].lower() for topic in added)
