"""Which sentences or clauses make the best quotes. The topics' tables and the report share this one ranking."""

from collections import Counter
from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

from gicf_core.requests import CUES
from gicf_core.topics.catalogue import Topic
from gicf_core.topics.wording import tells, words_of

# Round numbers, chosen by reading the first quotes of the topics found in reviews of apps.
READABLE_CHARS = (35, 160)
"""A shorter quote names nothing, and a longer one goes unread."""
STEM_CHARS = 5
"""Words that begin with the same five letters count as one, as "crashes" and "crashing" do."""
NAME_WEIGHT = 1.0
"""What all the words of a topic's name count together. Each word of its examples counts the share that use it."""
MOST_STEMS = 12
TYPICAL_GAIN = 4.0
"""What a quote gains from having all of its topic's typical words and no others."""
OTHER_WORD_WEIGHT = 0.03
"""Each word dilutes a quote by this much, so that a long one does not win by touching on everything."""
CENTRAL_EXAMPLES, CENTRAL_GAIN = 4, 1.25
"""A found topic's first examples are its most central clauses by meaning, which shared words only hint at."""
CUE_GAIN = 2.0
"""What a request gains from a wording such as "please add". The others are the model's guesses."""


def quote_rank(text_column: str, topics: Sequence[Topic] = ()) -> Column:
    """Return a number that is lowest for the best quote: a whole thought, of a readable length, with a strong `score`.

    Given the topics that the column `topic` refers to, a complaint ranks better the more it is like its topic's
    examples and name. Each fault counts 1, so the score, which counts at most 0.5, only decides close cases.
    """
    text = F.col(text_column)
    has_awkward_length = ~F.length(text).between(*READABLE_CHARS)
    starts_in_mid_sentence = text.rlike(r"^\p{Ll}")
    strength = F.abs(F.col("score") - 0.5)
    rank = has_awkward_length.cast("int") + starts_in_mid_sentence.cast("int") - strength
    if topics:
        central = _of_own_topic(topics, ["\n".join(topic.examples[:CENTRAL_EXAMPLES]) for topic in topics])
        is_central = F.array_contains(F.split(central, "\n"), text)
        gain = TYPICAL_GAIN * _typicality(text, topics) + CENTRAL_GAIN * is_central.cast("int")
        rank -= F.when(F.expr("topic is not null and kind = 'complaint'"), gain).otherwise(0)
    return rank - F.when(is_explicit_request(text), CUE_GAIN).otherwise(0)


def is_explicit_request(text: Column) -> Column:
    """Return whether the row is of the `kind` request, and has one of the usual wordings of one."""
    return (F.col("kind") == "request") & text.rlike(f"(?iu){CUES}")


def _of_own_topic(topics: Sequence[Topic], values: Sequence[str]) -> Column:
    """Return the value of the row's topic. Each is one text, because every literal costs a call to the JVM."""
    keys = F.array(*(F.lit(topic.key) for topic in topics))
    return F.map_from_arrays(keys, F.array(*map(F.lit, values)))[F.col("topic")]


def _typicality(text: Column, topics: Sequence[Topic]) -> Column:
    """Return, from 0 to 1, how much of the typical wording of the row's topic is in its text."""
    written = [",".join(f"{stem}:{weight:.3f}" for stem, weight in _stem_weights(topic).items()) for topic in topics]
    weights = F.str_to_map(_of_own_topic(topics, written), F.lit(","), F.lit(":"))
    words = F.regexp_extract_all(F.lower(text), F.lit(rf"([\p{{L}}\p{{N}}]{{1,{STEM_CHARS}}})[\p{{L}}\p{{N}}]*"), 1)
    used = F.array_intersect(F.map_keys(weights), words)
    total = F.aggregate(used, F.lit(0.0), lambda so_far, stem: so_far + weights[stem].cast("double"))
    return total / (1 + OTHER_WORD_WEIGHT * F.size(words))


def _stem_weights(topic: Topic) -> dict[str, float]:
    """Return the stems that are most typical of a topic, with weights that add up to 1."""
    weights: dict[str, float] = {}
    uses = Counter(stem for example in topic.examples for stem in _stems(example))
    for stem, count in uses.items():
        if count > 1:
            weights[stem] = count / len(topic.examples)
    name_stems = _stems(topic.name)
    for stem in name_stems:
        weights[stem] = weights.get(stem, 0) + NAME_WEIGHT / len(name_stems)
    heaviest = sorted(weights, key=lambda stem: (-weights[stem], stem))[:MOST_STEMS]
    total = sum(weights[stem] for stem in heaviest)
    return {stem: weights[stem] / total for stem in heaviest}


def _stems(text: str) -> set[str]:
    return {word[:STEM_CHARS] for word in words_of(text) if tells(word)}
