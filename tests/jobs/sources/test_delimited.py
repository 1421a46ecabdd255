import bz2
import gzip

import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE

FILLER_ROWS = 2 * SAMPLE_SIZE // 100


def filler(separator=","):
    """Plain rows that reach past the sample."""
    return f"5{separator}{'fine ' * 20}\n" * FILLER_ROWS


@pytest.mark.parametrize(
    "content",
    [
        'rating,text\n5,"Good, cheap"\n1,Bad\n',
        'rating,text\r5,"Good, cheap"\r1,Bad',
        'rating,text\r\n5,"Good, cheap"\n\n  \n,\n1,Bad\r\n',
        "rating;text\n5;Good, cheap\n1;Bad\n",
        "rating|text\n5|Good, cheap\n1|Bad\n",
        "sep=;\nrating;text\n5;Good, cheap\n1;Bad\n",
        'rating, "text"\n5, "Good, cheap"\n1, Bad\n',
        'rating,text,\n5,"Good, cheap",\n1,Bad,\n',
        'rating,text\n5,"Good, cheap",\n1,Bad,\n',
        'Reviews\nComment,exported in May\n\nrating,text\n5,"Good, cheap"\n1,Bad\n',
        ',Review\nrating,text\n5,"Good, cheap"\n1,Bad\n',
        ',rating,text\n0,5,"Good, cheap"\n1,1,Bad\n',
        "text\nGood, cheap\nBad\n",
        'Review\n"Good, cheap"\nBad\n',
    ],
)
def test_layouts(save, texts_of, content):
    assert texts_of(save("a.csv", content)) == ["Good, cheap", "Bad"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[(name, "We’ll have crème brûlée for €4") for name in ["utf-8", "utf-8-sig", "cp1252", "utf-32"]],
        *[(name, "We’ll have crème brûlée") for name in ["utf-16", "utf-16-le", "utf-16-be", "mac_roman"]],
        ("cp1252", "Größe – ½ too small…"),
        ("cp1252", "£5"),
        ("cp1252", "Good. \xa0Cheap.\xa0\xa0\xa0Quick\xa0too. CAFÉ……"),
        ("cp1251", "Очень хороший чайник, вода закипает быстро. Рекомендую всем своим друзьям."),
        ("cp932", "とても良い商品でした。また購入したいと思います。配送も早かったです。"),
    ],
)
def test_encodings(save, texts_of, encoding, text):
    assert texts_of(save("a.csv", f"rating;text\r\n5;{text}\r\n", encoding)) == [text]


def test_the_encoding_may_show_only_late(save, texts_of):
    assert texts_of(save("a.csv", f"rating,text\n{filler()}1,Café noir\n", "cp1252"))[-1] == "Café noir"


@pytest.mark.parametrize("first_review", ["Fine", "Fine\x1b\x08", "Fine\0\x1a", "<meta charset=windows-1252>"])
@pytest.mark.parametrize("offset", [100, SAMPLE_SIZE - 1, SAMPLE_SIZE, 2 * SAMPLE_SIZE - 1, 3 * SAMPLE_SIZE - 2])
def test_utf8_is_known_by_one_character_wherever_it_lies(save, texts_of, first_review, offset):
    start = f"rating,text\n5,{first_review}\n"
    row = "4," + "good " * 10 + "\n"
    start += row * ((offset - len(start) - 2) // len(row))
    content = f"{start}1,".ljust(offset, "a") + "’s bad\n"
    assert texts_of(save("a.csv", content))[-1].endswith("’s bad")


@pytest.mark.parametrize(
    ("between", "settings"), [(filler() * 2, {}), ("", {"encoding": "utf-8"})], ids=["late", "given"]
)
def test_a_stray_byte_costs_only_its_row(save, texts_of, between, settings):
    path = save("a.csv", f"rating,text\n5,Crème brûlée\n{between}".encode() + b"1,Caf\xe9\n")
    first, *_, last = texts_of(path, **settings)
    assert (first, last) == ("Crème brûlée", "bad_encoding")


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("A.CSV.BZ2", bz2.compress)])
def test_compression(save, texts_of, name, pack):
    assert texts_of(save(name, pack(b"rating,text\n5,Good\n"))) == ["Good"]


def test_a_truncated_archive_is_refused(save, texts_of):
    with pytest.raises(InputError, match=r"a\.csv\.gz: cannot be read"):
        texts_of(save("a.csv.gz", gzip.compress(f"rating,text\n{filler()}".encode())[:-30]))


def test_backslash_escapes_as_spark_writes_them(save, texts_of):
    content = f'rating,text\n{filler()}1,"A 5\\" screen, \\"new\\""\n2,Meh :\\\n'
    assert texts_of(save("a.csv", content))[-2:] == ['A 5" screen, "new"', "Meh :\\"]


@pytest.mark.parametrize("texts", [['"Never again', "Fine"], ['"Never again', 'It is 5"'], ['"Great"', 'A 5" screen']])
def test_unquoted_tsv_keeps_its_quotes(save, texts_of, texts):
    content = "rating\ttext\n" + filler("\t") + "".join(f"1\t{text}\n" for text in texts)
    assert texts_of(save("a.tsv", content))[FILLER_ROWS:] == texts


def test_a_typed_quote_at_the_start_is_text(save, texts_of):
    assert texts_of(save("a.csv", 'rating,text\n1,"Great" value\n')) == ['"Great" value']


@pytest.mark.parametrize("later", ["4,Good\n", '4,"Good, cheap"\n', "", '4,Good\n2,Only 5", not 6\n'])
def test_an_unclosed_quote_refuses_the_file(save, texts_of, later):
    with pytest.raises(InputError, match=r"a\.csv, line 4: an unclosed quote"):
        texts_of(save("a.csv", f'rating,text\n5,"Two\nlines"\n1,"Broke\n{later}'))


def test_rows_of_the_wrong_width_are_rejected_with_their_line(save, rows_of):
    rows = rows_of(save("a.csv", "rating,text,\n5,Good,\n4,Good, cheap,\n3\n1,Bad,\nrating,text,\n"))
    assert [(row.source.rpartition("/")[2], row.damage, row.text) for row in rows] == [
        ("a.csv:2", None, "Good"),
        ("a.csv:3", "malformed", "4,Good, cheap,"),
        ("a.csv:4", "malformed", "3"),
        ("a.csv:5", None, "Bad"),
        ("a.csv:6", "repeated_header", "rating,text,"),
    ]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_no_header_needs_positions(save, rows_of, separator):
    path = save("a.txt", f'2{separator}"Good, cheap"\n1{separator}Review\n')
    with pytest.raises(InputError, match=r"--text-col.*position"):
        rows_of(path)
    rows = rows_of(path, text_col=2, rating_col=1)
    assert [(row.rating.value, row.text) for row in rows] == [(2, "Good, cheap"), (1, "Review")]


def test_a_position_does_not_turn_a_header_into_a_review(save, texts_of):
    assert texts_of(save("a.csv", "rating,text\n5,Good\n"), text_col=2) == ["Good"]
    assert texts_of(save("b.csv", "a,b\n5,Good\n"), text_col=2, header=True) == ["Good"]


def test_settings_override_detection(save, texts_of):
    path = save("a.csv", 'Ocena~Opinia\n1~"Zły\n', "cp1250")
    assert texts_of(path, text_col="opinia", encoding="cp1250", separator="~", quoting="none") == ['"Zły']


def test_a_long_review_is_cut_just_over_the_limit(save, texts_of):
    path = save("a.csv", f'rating,text\n1,"{"word, word " * SAMPLE_SIZE}"\n5,Good\n')
    assert [len(text) for text in texts_of(path, max_review_chars=50)] == [51, 4]


@pytest.mark.parametrize(
    "content",
    [
        'review_id,rating,text\nr1,5,"Great TV\nr2,1,Broke, sadly.\nr3,4,Glad I got the 55"\nr4,5,Fine.\n',
        'text,rating\n"Great TV,5\nGlad I got the 55",4\nFine.,5\n',
    ],
)
def test_an_inch_mark_that_closes_a_stray_quote_hides_no_rows(save, texts_of, content):
    with pytest.raises(InputError, match="unclosed quote"):
        texts_of(save("a.csv", content))
    assert len(texts_of(save("a.csv", content), quoting="double")) == 2


@pytest.mark.parametrize("title", ["Reviews", "Reviews,,", "Customer review\nMay"])
def test_a_title_is_not_the_header_of_unknown_columns(save, texts_of, title):
    with pytest.raises(InputError, match="no text column among 'Name', 'Stars', 'Opinion'"):
        texts_of(save("a.csv", f"{title}\nName,Stars,Opinion\nAnn,5,Great kettle.\nBo,1,Leaks.\n"))


def test_a_backslash_escape_beyond_the_sample(save, texts_of):
    content = f'rating,text\n5,"Good, cheap"\n{filler()}1,"He said \\"wow\\", twice."\n'
    assert texts_of(save("a.csv", content))[-1] == 'He said "wow", twice.'


def test_an_unnamed_last_column_may_be_mostly_empty(save, texts_of):
    assert texts_of(save("a.csv", "text,rating,\nA,5,\nB,1,checked\nC,2,\n")) == ["A", "B", "C"]


def test_plain_lines_are_not_cut_at_their_commas(save, texts_of):
    lines = ["Good kettle, but it leaks.", "Loud, slow.", "Cheap, and cheerful.", "Fine."]
    assert texts_of(save("a.txt", "\n".join(lines)), text_col="1") == lines
