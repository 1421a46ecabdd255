"""The clauses of some reviews that mention an entity, with the scores that the table of clauses gives them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gicf_core.entities import Entity, hide_stops_in_names
from gicf_core.model import SentimentModel
from gicf_core.text.columns import Sentences, as_column
from gicf_core.text.splitting import Splitter

Row = dict[str, Any]


@dataclass(frozen=True)
class Mention:
    """A clause that names an entity."""

    review_index: int
    entity: str
    text: str
    score: float


def score_mentions(
    model: SentimentModel, reviews: Sequence[str], entities: Sequence[Entity], fields: Sequence[str] = ()
) -> Iterator[Mention]:
    """Each clause that names each entity, scored in its review. Reviews that name none are not encoded.

    `fields` names the text columns that were joined into each review.
    """
    patterns = {entity.name: entity.pattern() for entity in entities}
    plain_reviews = map(model.splitter.markup.clean, reviews)
    naming = [index for index, text in enumerate(plain_reviews) if any(each.search(text) for each in patterns.values())]
    if not naming:
        return
    sentences = _split_around_names(model.splitter, [reviews[index] for index in naming], list(patterns.values()))
    rows = model.score_units(sentences, ("sentence", "clause"), fields)

    clauses_by_sentence = defaultdict(list)
    for clause in rows["clause"].to_pylist():
        clauses_by_sentence[clause["review_index"], clause["sentence_index"]].append(clause)
    for sentence in rows["sentence"].to_pylist():
        clauses = clauses_by_sentence[sentence["review_index"], sentence["sentence_index"]]
        for name, pattern in patterns.items():
            for text, score in _parts_that_name(pattern, sentence, clauses):
                yield Mention(naming[sentence["review_index"]], name, text, score)


def _split_around_names(splitter: Splitter, reviews: Sequence[str], patterns: Sequence[re.Pattern[str]]) -> Sentences:
    """Split reviews as usual, except that a stop in a name, as in "Yahoo! Mail", ends no sentence."""
    found = splitter.split_all([hide_stops_in_names(review, patterns) for review in reviews])
    owners = [review for review, size in zip(reviews, found.sizes, strict=True) for _ in range(size)]
    spans = zip(owners, found.starts, found.ends, strict=True)
    texts = [splitter.markup.clean(review[start:end]) for review, start, end in spans]
    return replace(found, texts=as_column(texts), reviews=as_column(reviews))


def _parts_that_name(pattern: re.Pattern[str], sentence: Row, clauses: Sequence[Row]) -> list[tuple[str, float]]:
    """The text and score of each clause that holds the name; or of the whole sentence, if a clause ends inside it."""
    whole_in_clauses = sum(len(pattern.findall(clause["clause"])) for clause in clauses)
    if whole_in_clauses < len(pattern.findall(sentence["sentence"])):
        return [(sentence["sentence"], sentence["score"])]
    return [(clause["clause"], clause["score"]) for clause in clauses if pattern.search(clause["clause"])]
