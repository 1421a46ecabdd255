import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.labelled_sentences import read_band_sentences, read_labelled_sentences


def read(tmp_path, content, name="labels.txt", encoding="utf-8"):
    (tmp_path / name).write_bytes(content.encode(encoding))
    return read_labelled_sentences(str(tmp_path / name))


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_uci_has_no_quoting_and_one_line_end(tmp_path, line_end, encoding):
    found = read(tmp_path, f'"Awful\x85 really.  \t0{line_end}A 5" gem.\t1{line_end}', encoding=encoding)
    assert (found.texts, found.classes.tolist()) == (['"Awful really.', 'A 5" gem.'], [0, 2])


def test_spot_groups_sentences_by_review(tmp_path):
    found = read(tmp_path, "0 0001\n0\tWe went .\n-\tBad .\n\n4 0002\n+\tGood .\n\n")
    assert (found.classes.tolist(), found.groups.tolist()) == ([1, 0, 2], [0, 0, 1])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"Café, bad.",negative\nOpen.,neutral\nGood.,positive\n'),
        ("a.csv", "Sentiment;Sentence\r\n-1;Café, bad.\r\n0,0;Open.\r\n1;Good.\r\n"),
        ("a.tsv", "text\tlabel\nCafé, bad.\t NEG\nOpen.\tneu\nGood.\tPos\n"),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    found = read(tmp_path, content, name, "cp1252")
    assert (found.texts, found.classes.tolist()) == (["Café, bad.", "Open.", "Good."], [0, 1, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nGood.,1\nBad.,2\n", r"a\.csv:3: the label '2'"),
        ("text,stars\nGood.,1\nBad.,0\n", "columns text and label"),
        ("text,label\nGood.,1\nFine.,1\n", "two classes"),
        ("Good.\t1\nBad.\n", r"a\.csv:2: expected"),
    ],
)
def test_unclear_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, "a.csv")


def test_a_band_needs_neutral_sentences(tmp_path):
    read(tmp_path, "Good.\t1\nBad.\t0\n")
    with pytest.raises(InputError, match="no neutral"):
        read_band_sentences(str(tmp_path / "labels.txt"))


def test_the_public_files(real_data):
    assert len(read_labelled_sentences(str(real_data / "sentences/uci/imdb_labelled.txt")).texts) == 1000
    assert read_labelled_sentences(str(real_data / "sentences/spot/spot-imdb-sent.txt")).groups.max() == 96
