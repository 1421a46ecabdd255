import csv
import io

import pytest

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_jobs.base.storage import Location
from gicf_jobs.topics.label_files import SAMPLE_COLUMNS, LabelsTable, as_cell, as_csv, text_digest
from gicf_jobs.topics.to_label import fair_sample
from gicf_jobs.topics.user_labels import UserLabels
from gicf_jobs.topics.verifying import CheckedReview, Verification

TEXTS = {"007": "Café fees", "7": "No card", "1234567890123456": "Bad", "1234567890123457": "Bad", "-5": "=1+1;@SUM(1)"}
SAMPLE = {review_id: text_digest(text) for review_id, text in TEXTS.items()}
FEES = Topic(id="fees", name="hidden fees")
CARDS = Topic(id="cards", name="card never came")


def test_no_cell_of_the_sample_is_a_formula_whatever_the_separator():
    content = as_csv(SAMPLE_COLUMNS, [(key, as_cell(text), "+none", "") for key, text in TEXTS.items()])
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(content.decode()), delimiter=separator) for cell in row]
        assert len(cells) > len(TEXTS) and not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_labels_reach_their_reviews_after_a_spreadsheet_has_mangled_the_ids(tmp_path):
    saved = [
        "review_id;text;suggested;Problems;my notes",
        '7;Café fees;none;"fees; cards";sure',
        "7;No card;none;cards;",
        "1,23457E+15;Bad;none;none;",
        "1,23457E+15;Bad;none;;",
        "'-5;\"'=1+1;'@SUM(1)\";none;fees;",
    ]
    (file := tmp_path / "to_label.csv").write_bytes("\r\n".join(saved).encode("cp1252"))
    expected = {"007": "fees; cards", "7": "cards", "1234567890123456": "none", "-5": "fees"}
    assert LabelsTable.read(str(file)).cells(SAMPLE) == expected

    file.write_bytes(LabelsTable.read(str(file)).without({"7"}, SAMPLE))
    del expected["7"]
    assert LabelsTable.read(str(file)).cells(SAMPLE) == expected
    assert "No card" not in file.read_text() and "sure" in file.read_text()


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("review_id,problems\n1,feez\n2,none", r"'feez' \(review 1\)"),
        ("review_id,topics\n1,fees", "problems"),
        ("a,b,problems\n1,2,fees", "needs the columns review_id and problems. It has: a, b, problems"),
        ("review_id,problems\n1,\n", "holds no labels"),
        ("review_id,problems\n1,fees\n,fees", "row 2 below the header"),
    ],
)
def test_mistakes_in_a_labels_file_are_named(tmp_path, written, message):
    (file := tmp_path / "mine.csv").write_text(written)
    with pytest.raises(InputError, match=message):
        UserLabels.read(Location.parse(tmp_path / "topics"), str(file)).parse(Catalogue(topics=[FEES]))


def test_labels_outlast_their_file_and_changes_to_the_topics(tmp_path, capsys):
    folder = Location.parse(tmp_path / "topics")
    (file := tmp_path / "mine.csv").write_text("ticket,problems\n1,Hidden fees\n1,card never came\n2,none\n9,fees")
    before = Catalogue(topics=[FEES, CARDS])
    labels = UserLabels.read(folder, str(file))
    labels.remembering(before, labels.judged_topics(before)).write(folder)

    after = Catalogue(topics=[Topic(id="fees", name="charges"), Topic(name="added later")])
    labels = UserLabels.read(folder, None)
    assert labels.parse(after) == {"1": {"fees", "cards"}, "2": set(), "9": {"fees"}}
    assert labels.judged_topics(after) == {"fees"}
    labels.warn_of_unused(after, found_ids={"1", "2"})
    said = " ".join(capsys.readouterr().err.split())
    assert "deleted, and these are passed over: 'cards'" in said and "the labels of '9'" in said


def test_only_labels_that_are_a_random_sample_of_the_table_may_correct_it():
    drawn = [str(number) for number in range(200)]

    def fair(labelled, gone=(), all_reviews=1_000):
        return fair_sample(drawn, 1_000, set(labelled), set(gone), all_reviews)

    assert fair(drawn) == (drawn, 0, True)
    assert fair(drawn[:50] + drawn[120:130]).review_ids == drawn[:50]
    assert len(fair(set(drawn) - {"3", "70"}).review_ids) == 198
    assert not fair(drawn[::2]).is_usable
    assert fair(drawn, all_reviews=1_250).later_share == pytest.approx(0.2)
    assert not fair(drawn, all_reviews=3_000).is_usable
    assert fair(drawn[:150], gone=drawn[150:]) == (drawn[:150], 0.25, True)


def test_a_correction_does_not_trust_what_gicf_learned_from_the_labels_themselves():
    fees = frozenset(["fees"])
    nothing = frozenset()
    missed = [CheckedReview(0, True, labelled=fees, assigned=fees, held_out=nothing)] * 40
    others = [CheckedReview(0, True, nothing, nothing, nothing)] * 160
    verification = Verification(missed + others, judged=fees)
    share = verification.corrected_share(["fees"], 0, raised=40, all_reviews=400)
    assert share.value == pytest.approx(0.2)
    assert verification.corrected_share(["fees", "added later"], 0, 40, 400) is None
    assert verification.corrected_share(["fees"], 1, 40, 400) is None
    grown = Verification(missed + others, fees, later_share=0.4).corrected_share(["fees"], 0, 40, 400)
    assert grown.low < share.low and grown.high > share.high
