import pytest

from gicf_core.topics import catalogue as module
from gicf_core.topics.catalogue import Catalogue, Topic

FEES = Topic(id="fees", name="fees", examples=["It costs too much."])


def test_the_rules_count_in_the_identity(monkeypatch):
    before = Catalogue(topics=[FEES]).identity
    monkeypatch.setattr(module, "RULES_VERSION", module.RULES_VERSION + 1)
    assert Catalogue(topics=[FEES]).identity != before


@pytest.mark.parametrize(
    ("change", "decides"),
    [
        ({"name": "charges"}, False),
        ({"theme": "money"}, False),
        ({"description": "What it costs."}, True),
        ({"counter_examples": ["It takes too long."]}, True),
    ],
)
def test_the_identity_changes_with_what_decides_a_topic(change, decides):
    changed = Catalogue(topics=[FEES.model_copy(update=change)])
    assert (changed.identity != Catalogue(topics=[FEES]).identity) == decides


def test_what_was_learned_counts_in_the_identity():
    assert Catalogue(topics=[FEES], learned=b"1").identity != Catalogue(topics=[FEES], learned=b"2").identity
