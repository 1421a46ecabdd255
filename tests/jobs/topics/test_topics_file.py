import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_jobs.topics.topics_file import as_yaml, read_catalogue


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
        ("topics: [a, a]", "two have the id or name 'a'"),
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
