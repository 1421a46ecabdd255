"""Teaching the topics from labels: people's, and a language model's if one is set. It runs on the driver."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.labels import Labels
from gicf_core.topics.learning import TopicQuality, learn
from gicf_core.topics.reviews import ReviewClauses
from gicf_jobs.base import console
from gicf_jobs.topics.assigning import encoder_names
from gicf_jobs.topics.encoders import driver_encoder
from gicf_jobs.topics.language_model import LanguageModelTeacher
from gicf_jobs.topics.sampling import ReviewPool, review_texts
from gicf_jobs.topics.user_labels import UserLabels, listed

MOST_LABELLED = 5_000
"""The most labelled reviews that the driver learns from. A round number that bounds its memory; not tuned."""
_COLUMNS = ["kind", "score", "text"]


@dataclass(frozen=True)
class Taught:
    """The topics after teaching, and how they compare with people's labels."""

    catalogue: Catalogue
    judged: frozenset[str] = frozenset()
    """The keys of the topics that people's labels speak of."""
    people: Labels = field(default_factory=dict)
    """People's labels of the reviews that were learned from."""
    held_out: Labels = field(default_factory=dict)
    """The topics that gicf gives each of those reviews when it has not seen its label."""
    quality: dict[str, TopicQuality] = field(default_factory=dict)


def teach(catalogue: Catalogue, pool: ReviewPool, labels: UserLabels, teacher: LanguageModelTeacher | None) -> Taught:
    """Return the catalogue with what the labels teach. With no labels it stays as it is, and keeps its weights."""
    judged = labels.judged_topics(catalogue) if labels.cells else frozenset()
    people: Labels = {}
    rows = []
    if labels.cells:
        labelled_rows = _labelled_rows(pool, labels, catalogue)
        if judged:
            all_labels = labels.parse(catalogue)
            people = {review_id: all_labels[review_id] & judged for review_id in review_texts(labelled_rows)}
            rows.append(labelled_rows)

    # For a topic that people did not judge, their labels would all count as "no". So it is left as it was.
    teachable = [topic for topic in catalogue.topics if topic.key in judged or not people]
    untaught = catalogue.model_copy(update={"topics": teachable, "learned": None})
    by_model: Labels = {}
    if teacher:
        sampled_rows = pool.sample(_COLUMNS, teacher.max_reviews + len(people))
        texts = {review_id: text for review_id, text in review_texts(sampled_rows).items() if review_id not in people}
        by_model = teacher.label(untaught, texts)
        rows.append(sampled_rows.filter(pc.is_in(sampled_rows["review_id"], pa.array(list(by_model), pa.string()))))
    if not (people or by_model):
        return Taught(catalogue, judged)

    encoders = [driver_encoder(name) for name in encoder_names(catalogue)]
    learned = learn(untaught, ReviewClauses.from_rows(pa.concat_tables(rows), "text"), encoders, people, by_model)
    taught = catalogue.model_copy(update={"learned": learned.catalogue.learned})
    return Taught(taught, judged, people, learned.held_out, learned.quality)


def _labelled_rows(pool: ReviewPool, labels: UserLabels, catalogue: Catalogue) -> pa.Table:
    """Return the rows of the reviews that people labelled, and tell the user of each label that goes unused."""
    rows = pool.of_reviews(labels.cells).sample(_COLUMNS, MOST_LABELLED)
    found_ids = set(rows["review_id"].to_pylist())
    is_whole = len(found_ids) < MOST_LABELLED
    labels.warn_of_unused(catalogue, found_ids if is_whole else None)
    if not is_whole:
        console.say(f"Of the labelled reviews, a random {MOST_LABELLED:,} are learned from.")
    unjudged = {topic.key for topic in catalogue.topics} - labels.judged_topics(catalogue)
    if unjudged:
        console.say(f"These topics are newer than the labels, which neither teach nor verify them: {listed(unjudged)}.")
    return rows
