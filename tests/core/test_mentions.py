import pytest

from gicf_core import SentimentModel
from gicf_core.entities import Entity
from gicf_core.mentions import Mention, score_mentions


@pytest.fixture(scope="module")
def model(opinion_model):
    return SentimentModel.load(opinion_model)


def test_a_mention_has_the_score_of_its_row_among_the_clauses(model):
    reviews = ["It is fine.", "I love it. The screen is great but the battery is awful.<br>The battery is small."]
    rows = [row for row in model.score_reviews(reviews, "clause").to_pylist() if "battery" in row["clause"]]
    mentions = list(score_mentions(model, reviews, [Entity("Battery"), Entity("lid")]))
    assert mentions == [Mention(1, "Battery", row["clause"], pytest.approx(row["score"])) for row in rows]
    assert [each.text for each in mentions] == ["but the battery is awful.", "The battery is small."]
    assert mentions[1].score != pytest.approx(model.score_sentences([mentions[1].text])[0], abs=1e-3)
    assert list(score_mentions(model, reviews, [Entity("lid")])) == []


@pytest.mark.parametrize("name", ["Yahoo! Mail", "Everything but the Girl"])
def test_no_sentence_or_clause_ends_inside_a_name(model, name):
    (mention,) = score_mentions(model, [f"I tried it. I think {name} is awful. Avoid it!"], [Entity(name)])
    assert mention.text == f"I think {name} is awful."
