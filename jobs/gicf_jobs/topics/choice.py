"""Which topics a run counts: found ones, a file's, or the last run's together with any new problem."""

from collections.abc import Sequence
from typing import Any

from gicf_core.topics import choosing
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.completing import completed
from gicf_core.topics.reviews import ReviewClauses
from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.topics.assigning import RAISED, with_encoder
from gicf_jobs.topics.encoders import driver_encoder
from gicf_jobs.topics.language_model import LanguageModelTeacher
from gicf_jobs.topics.request import StartingPoint, TopicsRequest
from gicf_jobs.topics.sampling import ReviewPool, sample_texts
from gicf_jobs.topics.topics_file import TopicsFile

SAMPLED_CLAUSES = 15_000
"""The most clauses that the driver embeds to find topics. A round number that bounds its time and memory."""


def file_to_use(
    request: TopicsRequest, start: StartingPoint, pool: ReviewPool, is_new_table: bool
) -> TopicsFile | None:
    """Return the topics file to count by, or None if topics are to be found.

    Topics that nobody has given, edited or labelled are dropped when the table has none of the reviews last sampled.
    """
    is_users = request.topics_file or start.is_edited or start.labels.cells
    if is_users or not start.given:
        return start.given
    sampled = start.labels.memory.sample
    if not sampled or (is_new_table and pool.of_reviews(sampled).rows.isEmpty()):
        console.say("The earlier topics were found in other reviews or by an earlier release, so they are found anew.")
        return None
    return start.given


def find_topics(
    pool: ReviewPool, count: int | None, teacher: LanguageModelTeacher | None, settings: Settings
) -> Catalogue:
    """Find topics in a sample of the complaints and requests."""
    # A table has about as many complaints as reviews.
    texts = sample_texts(pool.rows.where(RAISED), "text", SAMPLED_CLAUSES, pool.seed, row_count=pool.size)
    found = choosing.found(texts, count, settings.topics.encoder, driver_encoder)
    return teacher.name(found, [topic.key for topic in found.topics]) if teacher else found


def complete_topics(given: Catalogue, pool: ReviewPool, all_rows: int, settings: Settings) -> Catalogue:
    """Return the given topics with examples for those that have none, from a sample of the `all_rows` clauses."""
    given = with_encoder(given, settings)
    if all(topic.examples for topic in given.topics):
        return given
    reviews = max(1, SAMPLED_CLAUSES * pool.size // max(all_rows, 1))
    rows = pool.sample(["kind", "score", "text"], reviews)
    return completed(given, ReviewClauses.from_rows(rows, "text"), driver_encoder)


def deleted_topics(start: StartingPoint, catalogue: Catalogue) -> list[Topic]:
    """Return the topics that the folder has had and that the user has deleted. They must not come back as new."""
    known = (start.earlier.summary or {}).get("known_topics", []) if start.earlier else []
    keys = {topic.key for topic in catalogue.topics}
    return [topic for topic in map(Topic.model_validate, known) if topic.key not in keys]


def for_record(topics: Sequence[Topic]) -> list[dict[str, Any]]:
    """Return what the output's record keeps of these topics, as `known_topics`."""
    return [topic.model_dump(include={"id", "name", "examples"}) for topic in topics]
