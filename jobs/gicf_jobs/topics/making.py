"""Making a topics folder: choose and teach the topics, give every row its own, count, and write the user's files."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.model import SentimentModel
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import SUCCESS_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.copies import find_copies, mark_copies
from gicf_jobs.inference.groups import Groups
from gicf_jobs.spark.session import held, spark_progress, task_slots
from gicf_jobs.stores.reading import ScoresTable
from gicf_jobs.topics import choice
from gicf_jobs.topics.alerts import dated_alerts
from gicf_jobs.topics.assigning import RAISED, TOPIC, Assigner, encoder_names
from gicf_jobs.topics.counting import QUOTES, count_reviews
from gicf_jobs.topics.editable_files import content_identity, leave_out_of_publishing
from gicf_jobs.topics.encoders import driver_encoder, topic_encoder_state
from gicf_jobs.topics.mentions import for_counting, for_sampling, renamed_columns, with_kinds
from gicf_jobs.topics.request import StartingPoint, TopicsRequest, was_found_alike
from gicf_jobs.topics.reusing import assign_only_new, earlier_mentions
from gicf_jobs.topics.sampling import ReviewPool
from gicf_jobs.topics.summary import Tables
from gicf_jobs.topics.teaching import Taught, teach
from gicf_jobs.topics.to_label import DrawnSample, FairSample, draw_sample, fair_sample
from gicf_jobs.topics.topics_file import (
    CATALOGUE_FILE,
    WEIGHTS_FILE,
    TopicsFile,
    as_yaml,
    corrected_from,
    read_catalogue,
)
from gicf_jobs.topics.verifying import Verification, verify
from gicf_jobs.topics.workbook import WORKBOOK_FILE, as_workbook, collect_complaints
from gicf_jobs.tracking.runs import Result

TASK_ROWS = 30_000
"""The rows that one task assigns. A round number; not tuned."""


@dataclass(frozen=True)
class AssignedRows:
    """The stored mentions, and the topics that they were assigned by."""

    assigner: Assigner
    counted: DataFrame
    """The mentions that are not copies, as `for_counting` gives them."""
    stamp: str | None
    """What the store needs to find the mentions again."""


@dataclass(frozen=True)
class TopicsMaker:
    """One making of a topics folder."""

    table: ScoresTable
    request: TopicsRequest
    start: StartingPoint
    by: str | None
    model: SentimentModel | None
    settings: Settings

    def make(self, draft: Draft) -> Result:
        """Write the tables in the draft and the user's files in the folder, and return the record's summary."""
        spark = self.table.session_for_mentions(self.settings.spark, draft.target)
        scores = self.table.read(spark).withColumnsRenamed(renamed_columns(self.table))
        with spark_progress(spark, "topics"), held(find_copies(scores, self.table.unit)) as copies:
            copies_set_aside = copies.count()
            all_rows, all_reviews = scores.agg(F.count("*"), F.count_distinct("review_id")).collect()[0]
            rows = mark_copies(with_kinds(scores), copies if copies_set_aside else None)
            pool = ReviewPool(for_sampling(rows, self.table.unit), all_reviews - copies_set_aside, self.settings.seed)

            given = choice.file_to_use(self.request, self.start, pool, self._is_new_table)
            if given:
                chosen = self._completed_earlier(given) or choice.complete_topics(
                    given.catalogue, pool, all_rows, self.settings
                )
            else:
                chosen = choice.find_topics(pool, self.request.count, self.start.teacher, self.settings)
            taught = teach(chosen, pool, self.start.labels, self.start.teacher)
            assigned = self._assign(taught.catalogue, rows, all_rows, draft)

            deleted = choice.deleted_topics(self.start, chosen) if given and not self._is_other_file else []
            may_add_topics = self.request.continues and not self.request.topics_file
            if given and may_add_topics and self._is_new_table:
                extended = self._with_new_problems(assigned, deleted)
                if extended != taught.catalogue:
                    assigned = self._assign(extended, rows, all_rows, draft)
            new_themes = []
            if given and not may_add_topics:
                new_themes = assigned.assigner.report_new_themes(assigned.counted, "text")

            catalogue = assigned.assigner.catalogue
            mentions = ReviewPool(assigned.counted, pool.size, pool.seed)
            counts = count_reviews(assigned.counted, catalogue, self.by is not None)
            drawn, fair = self._sample(mentions, catalogue, taught)
            verification = self._verification(mentions, taught, fair, counts.groups)
            tables = Tables(catalogue, counts, verification, dated_alerts(assigned.counted, catalogue, counts))
            complaints = collect_complaints(assigned.counted, catalogue, counts.groups)
            assigned_share = _assigned_share(assigned.counted)

        tables.write(draft.folder)
        (draft.folder / WORKBOOK_FILE).write_bytes(as_workbook(tables, complaints))
        (draft.folder / SUCCESS_FILE).write_bytes(b"")
        written = self._write_topics_file(catalogue, given)
        written_identity = content_identity(written.text.encode())
        self._write_sample(drawn, pool.size, catalogue, taught)
        return {
            "topics": [row for row in tables.summary("topic") if row["group"] is None],
            "themes": [row for row in tables.summary("theme") if row["group"] is None],
            "alerts": tables.alerts(),
            "changes": tables.changes(),
            "new_themes": [{"name": topic.name, "examples": topic.examples[:QUOTES]} for topic in new_themes],
            "added_topics": [topic.key for topic in catalogue.topics[len(chosen.topics) :]],
            "known_topics": choice.for_record([*catalogue.topics, *deleted]),
            "assigned_share": assigned_share,
            "copies_set_aside": copies_set_aside,
            "labelled_reviews": len(taught.people),
            "sample": {"labelled": len(fair.review_ids), "later_share": fair.later_share},
            "period": counts.periods.unit,
            "mentions": assigned.stamp,
            "assigned_by": self._assigned_by(assigned.assigner),
            "encoders": {name: topic_encoder_state(name) for name in encoder_names(catalogue)},
            "topics_files": [given.identity if given else None, written.identity],
            "edited": self.start.is_edited,
            "written": written_identity,
            "corrected_from": self.start.correction_to_record(written_identity),
        }

    @property
    def _is_new_table(self) -> bool:
        """Whether the table is another than the one that the folder was last made from."""
        return self.start.earlier is None or self.start.earlier.inputs["scores"] != self.table.fingerprint

    @property
    def _is_other_file(self) -> bool:
        """Whether the topics come from a file other than the folder's own, or the report's correction of that."""
        if self.start.given and corrected_from(self.start.given.text):
            return False
        named = self.request.topics_file
        return named is not None and not self.start.own_file.location.contains(Location.parse(named))

    def _completed_earlier(self, given: TopicsFile) -> Catalogue | None:
        """Return the given topics as the last `gicf run` completed them, if it had the same file.

        Completing them again, from another export, would give earlier reviews other topics.
        """
        earlier = self.start.earlier
        own_file = self.start.own_file
        if not (self.request.continues and earlier and earlier.summary and was_found_alike(earlier, self.settings)):
            return None
        is_as_written = earlier["written"] == content_identity(own_file.content or b"")
        if not (is_as_written and given.identity in earlier.summary.get("topics_files", [])):
            return None
        completed = read_catalogue(str(own_file.location))
        topics = completed.topics[: len(given.catalogue.topics)]  # Any others were added as new problems.
        return completed.model_copy(update={"topics": topics, "learned": given.catalogue.learned})

    def _assign(self, catalogue: Catalogue, rows: DataFrame, all_rows: int, draft: Draft) -> AssignedRows:
        """Give the rows their topics, and store them as the mentions in place of any that this draft has."""
        assigner = Assigner(catalogue, self.model, revises_kinds=True)
        tasks = max(task_slots(rows.sparkSession), all_rows // TASK_ROWS)
        (draft.folder / "mentions").delete()
        earlier = self._reusable_mentions(assigner, rows)
        if earlier is None:
            with_topics = assigner.assign(rows, self.table.unit, tasks)
        else:
            console.say("The topics are kept, and only new or edited reviews are assigned to them.")
            with_topics = assign_only_new(rows, all_rows, earlier, assigner, self.table.unit, tasks)
        mentions, stamp = self.table.write_mentions(with_topics, draft.folder)
        group_column = renamed_columns(self.table).get(self.by, self.by) if self.by else None
        return AssignedRows(assigner, for_counting(mentions, self.table.unit, group_column), stamp)

    def _assigned_by(self, assigner: Assigner) -> list[str]:
        """Return all that decides the topic of a row, beside its own review."""
        return [assigner.identity, *assigner.encoder_keys, self.table.unit, self.table.model_id()]

    def _reusable_mentions(self, assigner: Assigner, rows: DataFrame) -> DataFrame | None:
        """Return the last mentions, if `gicf run` made them with the same model and would assign them alike now."""
        earlier = self.start.earlier
        summary = earlier.summary if earlier and self.request.continues else None
        if summary is None or summary.get("assigned_by") != self._assigned_by(assigner):
            return None
        return earlier_mentions(rows.sparkSession, earlier)

    def _with_new_problems(self, assigned: AssignedRows, deleted: list[Topic]) -> Catalogue:
        """Return the catalogue with a topic for each new problem among the complaints that it leaves without one."""
        catalogue = assigned.assigner.catalogue
        new = assigned.assigner.find_new_topics(assigned.counted, "text", driver_encoder, deleted)
        extended = catalogue.model_copy(update={"topics": [*catalogue.topics, *new]})
        if new and self.start.teacher:
            return self.start.teacher.name(extended, [topic.key for topic in new])
        return extended

    def _sample(
        self, mentions: ReviewPool, catalogue: Catalogue, taught: Taught
    ) -> tuple[DrawnSample | None, FairSample]:
        """Return a new sample, or None if people are at work on the last one, and the fair sample that is labelled."""
        labels = self.start.labels
        gone = labels.cells.keys() - taught.people.keys()
        fair = fair_sample(list(labels.memory.sample), labels.memory.sampled_from, taught.people, gone, mentions.size)
        is_in_use = labels.is_sample_file_edited or fair.is_worth_keeping
        if labels.memory.sample and labels.sample_file.content is not None and is_in_use:
            return None, fair
        drawn = draw_sample(mentions, catalogue)
        return drawn, fair_sample(list(drawn.digests), mentions.size, taught.people, gone, mentions.size)

    def _verification(self, mentions: ReviewPool, taught: Taught, fair: FairSample, groups: Groups) -> Verification:
        """Return what people's labels say of the counts."""
        if not taught.people:
            return Verification()
        labelled = mentions.of_reviews(taught.people).sample(["kind", TOPIC, "group_key"], len(taught.people))
        return verify(taught, labelled, fair, groups)

    def _write_topics_file(self, catalogue: Catalogue, given: TopicsFile | None) -> TopicsFile:
        """Write the learned weights, and topics.yaml unless someone has saved it meanwhile. Return what gicf had."""
        folder = self.request.folder
        content = given.updated(catalogue) if given else as_yaml(catalogue)
        leave_out_of_publishing(folder, [CATALOGUE_FILE])
        if catalogue.learned:
            (folder / WEIGHTS_FILE).write_bytes(catalogue.learned)
        if not self.start.own_file.write_unless_saved_since(content):
            console.warn(
                f"{folder / CATALOGUE_FILE} was saved while the topics were counted, and is kept as it was saved. "
                "Run again to count by it."
            )
        return TopicsFile(content.decode(), catalogue)

    def _write_sample(self, drawn: DrawnSample | None, all_reviews: int, catalogue: Catalogue, taught: Taught) -> None:
        """Write to_label.csv if it holds nobody's work, and store what the folder remembers of its labels."""
        labels = self.start.labels
        memory = labels.remembering(catalogue, taught.judged)
        if drawn:
            is_written = not labels.is_sample_file_edited and labels.sample_file.write_unless_saved_since(drawn.content)
            if is_written:
                memory.blank_file = content_identity(drawn.content)
            # A file that was saved meanwhile still holds the last sample.
            if is_written or not memory.sample:
                memory.sample = drawn.digests
                memory.sampled_from = all_reviews
        memory.write(self.request.folder)


def _assigned_share(mentions: DataFrame) -> float:
    """Return the share of the complaints and requests that have a topic."""
    share = F.expr(f"coalesce(avg(int({TOPIC} is not null)), 0)").alias("share")
    return float(mentions.where(RAISED).agg(share).collect()[0]["share"])
