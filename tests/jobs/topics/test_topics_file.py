import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_jobs.topics.topics_file import TopicsFile, as_yaml, read_catalogue, without_quotes


def test_a_file_as_people_save_it(tmp_path):
    written = (
        "topics:\r\n  - name: no\r\n    id: 007\r\n    examples:\r\n  - café\r\n  - name: fees\r\n    examples: "
        "Too dear\r\n"
    )
    (file := tmp_path / "topics.yaml").write_bytes(written.encode("utf-8-sig"))
    topics = [(topic.key, topic.name, topic.examples) for topic in read_catalogue(str(file)).topics]
    assert topics == [("007", "no", []), ("café", "café", []), ("fees", "fees", ["Too dear"])]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("- login", "must hold `topics:`"),
        ("topics:\n- name: a\n\t- b", "line 3"),
        ("topics:\n- name: a\n- nme: b", "topics 2 name"),
        ("topics:\n- name: a\n  name: b", "line 3"),
        ("topics: [a, a]", "two have the id or name 'a'"),
        ("learned: gone.safetensors\ntopics: [a]", "needs gone.safetensors beside it"),
        ("learned: topics.yaml\ntopics: [a]", "is damaged"),
        ("format_version: 9\ntopics: [a]", "Upgrade gicf"),
    ],
)
def test_mistakes_are_named(tmp_path, written, message):
    (file := tmp_path / "topics.yaml").write_text(written)
    with pytest.raises(InputError, match=message):
        read_catalogue(str(file))


@settings(max_examples=40)
@given(st.lists(st.text("a :#-'\"[é👎1", min_size=1).filter(str.strip), min_size=1, max_size=3))
def test_any_text_survives_the_file(tmp_path_factory, texts):
    catalogue = Catalogue(topics=[Topic(id="a", name=texts[0], examples=texts)], no_topic=[texts])
    (file := tmp_path_factory.getbasetemp() / "topics.yaml").write_bytes(as_yaml(catalogue))
    assert read_catalogue(str(file)) == catalogue


COMMENTED = """# Agreed in May
topics:  # in no order
# About money
- name: fees  # Sam's
  examples:
# About cards
- cards  # a bare name
# About logging in
- id: 007
  name: no
  examples:
  - I cannot log in.  # from a ticket
  - It logs me out.
  - Mine alone
# The end
"""


def test_what_gicf_adds_leaves_every_comment_in_its_place(tmp_path):
    (file := tmp_path / "topics.yaml").write_text(COMMENTED)
    given = TopicsFile.read(str(file))
    assert given.updated(given.catalogue) == COMMENTED.encode()

    fees, cards, login = given.catalogue.topics
    topics = [topic.model_copy(update={"examples": ["yes", "Too dear: # 1"]}) for topic in (fees, cards)]
    changed = given.catalogue.model_copy(update={"topics": [*topics, login, Topic(name="new")], "ignore": ["zorbank"]})
    file.write_bytes(given.updated(changed))
    assert read_catalogue(str(file)) == changed
    written = re.sub(" +", " ", file.read_text())
    assert re.findall(r"# [A-Za-z].*", written) == re.findall(r"# [A-Za-z].*", COMMENTED)
    assert "# About cards\n- name: cards # a bare name\n" in written
    assert "# About logging in\n- id: 007\n name: no\n" in written


@pytest.mark.parametrize("written", ['{"topics": [{"name": "a"}, "b"]}', "topics: [a, b]  # two"])
def test_a_file_on_one_line_can_be_added_to(tmp_path, written):
    (file := tmp_path / "topics.yaml").write_text(written)
    changed = Catalogue(encoder="e", topics=[Topic(name="a", examples=["x, y"]), Topic(name="b"), Topic(name="c")])
    file.write_bytes(TopicsFile.read(str(file)).updated(changed))
    assert read_catalogue(str(file)) == changed


def test_erasing_examples_keeps_the_comments_and_the_other_examples(tmp_path):
    (file := tmp_path / "topics.yaml").write_text(COMMENTED)
    assert without_quotes(str(file), lambda text: False) is None
    file.write_bytes(without_quotes(str(file), lambda text: "log" in text))
    assert [topic.examples for topic in read_catalogue(str(file)).topics] == [[], [], ["Mine alone"]]
    assert re.findall("#.*", file.read_text()) == re.findall("#.*", COMMENTED)
