"""`gicf forget` for a work folder: erase reviews from all that gicf wrote there, and keep them out of later runs.

The scores, the topics and the models are changed in place. The training data and the reports are deleted, since the
next `gicf run` has to make them again without these reviews anyway.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.drafts import delete_drafts, delete_output, drafting
from gicf_jobs.base.outputs import RECORD_FILE, Output
from gicf_jobs.base.replacing import DRAFT_NAME
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline import erasure_keys, forget_words, prepare
from gicf_jobs.pipeline.folders import MODEL_FOLDER, TABLE_FOLDERS, sweep_children
from gicf_jobs.report.rendering import read_stamp
from gicf_jobs.rescoring.forget import say_other_copies
from gicf_jobs.rescoring.ids import check_former_ids
from gicf_jobs.sources.rows.generated_ids import is_former_id
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.stores.erasing import erase_from_files
from gicf_jobs.stores.frames import frame_of_ids, rows_of_reviews, with_identical_reviews, with_whole_ids
from gicf_jobs.stores.parquet_folder import erase_from_scores_folder
from gicf_jobs.stores.removals import FolderRemovalLog
from gicf_jobs.topics.erasing import forget_in_topics
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, track

OTHER_COPIES = (
    "the source, though `gicf run` leaves these reviews out of this work folder from now on",
    "models in MLflow, or copied elsewhere, whose vocabulary may list a word of these reviews",
    "tables, topics and reports outside this folder: give each to `gicf forget`",
    "copies of the report or of answer.xlsx, and files that were saved from the report",
    "backups, snapshots, trash and object versions of the storage",
)
_JOBS_CHANGED_IN_PLACE = ("prepare", "train", "score", "topics", erasure_keys.JOB)
_MARKS_OF_A_WORK_FOLDER = (prepare.FOLDER, MODEL_FOLDER, TABLE_FOLDERS["sentence"], erasure_keys.FOLDER)
_PARTLY_WRITTEN_REPORT = re.compile(r"\.report\.html\.[0-9a-f]{32}")


@dataclass(frozen=True)
class ReviewTable:
    """An output that holds reviews under their ids: prepared reviews, or scores."""

    output: Output
    ids: frozenset[str]
    """The ids that the reviews to erase have in this table."""

    @property
    def files(self) -> list[Location]:
        """Its Parquet files, without those of rejected rows."""
        paths = [path for path in self.output.files if path.endswith(".parquet") and not path.startswith("_")]
        return [self.output.location / path for path in paths]

    def stored_ids(self, spark: SparkSession) -> DataFrame:
        """The `review_id` of each of its rows."""
        return spark.read.schema("review_id string").parquet(*(file.for_spark_reader for file in self.files))

    def sentences(self, spark: SparkSession) -> DataFrame:
        """The `review_id` and `text` of each sentence or clause that it holds."""
        schema = "review_id string, sentences array<string>, sentence string, clause string, main_complaint string"
        rows = spark.read.schema(schema).parquet(*(file.for_spark_reader for file in self.files))
        text = F.expr("explode(coalesce(sentences, array(coalesce(clause, sentence, main_complaint, ''))))")
        return with_whole_ids(rows).select("review_id", text.alias("text"))


def is_work_folder(location: Location) -> bool:
    """Whether `gicf run`, one of its steps or `gicf sweep` has written in this folder."""
    if not location.is_folder():
        return False
    for folder in (location, *sweep_children(location)):
        for name in _MARKS_OF_A_WORK_FOLDER:
            entries = (folder / name).entries() if (folder / name).is_folder() else []
            if any(entry.name == RECORD_FILE or DRAFT_NAME.fullmatch(entry.name) for entry, _ in entries):
                return True
    return False


def forget_in_work_folder(settings: Settings, workdir: Location, ids: frozenset[str], dry_run: bool) -> Result:
    """Erase the reviews with these ids. Safe to repeat, which also finishes an erasure that was interrupted."""
    spark = spark_for(settings.spark.with_encrypted_scratch(), workdir)
    if any(map(is_former_id, ids)):
        tables = _tables_as_they_are(spark, workdir, ids)
        held = {review_id for review_id, _ in chain.from_iterable(_erased_rows(spark, tables))}
        stored_ids = [table.stored_ids(spark) for table in tables if table.files]
        check_former_ids(ids - held, FolderRemovalLog(workdir), stored_ids)
    if dry_run:
        found = _count_reviews(_erased_rows(spark, _tables_as_they_are(spark, workdir, ids)))
        console.say(f"Dry run: of {len(ids):,} ids, {workdir} holds {found:,} reviews.")
        return {"ids": len(ids), "reviews_forgotten": found, "run_id": None}

    with track(settings, "forget", {"output": workdir}) as run:
        with spark_progress(spark, "forget"):
            counts, absent = _erase(spark, workdir, ids)
        run.log_metrics(counts)
    console.say(
        f"Erased {counts['reviews_forgotten']:,} reviews from {workdir}, and {counts['words_forgotten']:,} words from "
        "its models. Their weights still reflect these reviews, until the next `gicf run` trains them again. "
        "That run also writes the report again."
    )
    if absent:
        console.warn(f"Ids that no table here held: {absent:,}. They too are kept out.")
    say_other_copies(OTHER_COPIES)
    return {**counts, "copies_may_remain_in": OTHER_COPIES, "run_id": run.id}


def readmit_to_work_folder(settings: Settings, workdir: Location, ids: frozenset[str], dry_run: bool) -> Result:
    """Let erased reviews in again: the next `gicf run` in this folder reads them if its source has them."""
    log = FolderRemovalLog(workdir)
    if dry_run:
        count = log.count_erased(ids)
        console.say(f"Dry run: of {len(ids):,} ids, {count:,} are being kept out of {workdir}.")
        return {"ids": len(ids), "reviews_readmitted": count, "run_id": None}
    with track(settings, "forget", {"output": workdir, "readmit": True}) as run:
        counts = {"ids": len(ids), "reviews_readmitted": log.readmit(spark_for(settings.spark, workdir), ids)}
        run.log_metrics(counts)
    console.say(f"The next `gicf run` in {workdir} may read {counts['reviews_readmitted']:,} erased reviews again.")
    return {**counts, "run_id": run.id}


def _tables_as_they_are(spark: SparkSession, workdir: Location, ids: frozenset[str]) -> list[ReviewTable]:
    """What `_review_tables` gives for the whole work folder, in which nothing is changed."""
    keys = erasure_keys.keys_of_former_ids(spark, workdir, ids)
    return _review_tables(spark, _find_outputs(workdir), ids, keys)


def _erase(spark: SparkSession, workdir: Location, ids: frozenset[str]) -> tuple[dict[str, int], int]:
    """Do the erasure. Returns its counts, and how many of the ids no table held.

    The tables are changed last. They alone say what the reviews' text was, and a second attempt would need that.
    """
    _delete_unfinished_work(workdir)
    keys = erasure_keys.keys_of_former_ids(spark, workdir, ids)
    erasure_keys.log_erasures(spark, workdir, ids, keys)

    outputs = _find_outputs(workdir)
    tables = _review_tables(spark, outputs, ids, keys)
    rows_by_table = _erased_rows(spark, tables)
    texts = {text for _, text in chain.from_iterable(rows_by_table) if text}
    for output in outputs:
        if output.job == "topics":
            own_ids = erasure_keys.ids_in_folder(spark, output.location.parent, ids, keys)
            forget_in_topics(output.location, own_ids, texts)
    words = _erase_words(spark, [output for output in outputs if output.job == "train"], tables, texts)

    _delete_reports(workdir)
    for output in outputs:
        if output.job not in _JOBS_CHANGED_IN_PLACE:
            delete_output(output.location)
    for table in tables:
        if table.output.job == "prepare":
            _erase_from_prepared(spark, table)
        else:
            erase_from_scores_folder(spark, table.output.location, table.ids, dry=False)
    held = {review_id for review_id, _ in chain.from_iterable(rows_by_table)}
    counts = {"ids": len(ids), "reviews_forgotten": _count_reviews(rows_by_table), "words_forgotten": len(words)}
    return counts, len(ids.difference(held, keys))


def _find_outputs(workdir: Location) -> list[Output]:
    """Every output in the folder, however deep, as those of a teacher or of a sweep's children are."""
    outputs = []
    for entry, _ in workdir.entries(recursive=True):
        is_in_draft = any(DRAFT_NAME.fullmatch(part) for part in entry.path_below(workdir).split("/"))
        output = Output.read(entry.parent) if entry.name == RECORD_FILE and not is_in_draft else None
        if output:
            outputs.append(output)
    return outputs


def _delete_unfinished_work(workdir: Location) -> None:
    """Delete the drafts and half-written reports of runs that died. Raises BusyError if a run is still writing."""
    entries = [entry for entry, _ in workdir.entries(recursive=True)]
    for folder in {entry.parent for entry in entries if DRAFT_NAME.fullmatch(entry.name)}:
        delete_drafts(folder)
    for entry in entries:
        if _PARTLY_WRITTEN_REPORT.fullmatch(entry.name):
            entry.delete()


def _delete_reports(workdir: Location) -> None:
    """Delete each report that gicf wrote in the folder, and no other HTML file."""
    for entry, info in workdir.entries(recursive=True):
        if info.is_file and info.size and entry.name.endswith((".html", ".htm")):
            with suppress(InputError):
                read_stamp(entry)  # Raises for a file that is not one of ours.
                entry.delete()


def _review_tables(
    spark: SparkSession, outputs: Sequence[Output], ids: frozenset[str], keys: erasure_keys.KeysById
) -> list[ReviewTable]:
    """Those of the outputs that are prepared reviews or scores. Reviews identical to the given ones go with them."""
    tables = []
    for output in outputs:
        if output.job in ("prepare", "score"):
            table = ReviewTable(output, erasure_keys.ids_in_folder(spark, output.location.parent, ids, keys))
            if table.files:
                table = replace(table, ids=with_identical_reviews(table.ids, table.stored_ids(spark)))
            tables.append(table)
    return tables


def _erased_rows(spark: SparkSession, tables: Sequence[ReviewTable]) -> list[list[tuple[str, str]]]:
    """For each table that has files, the id and text of each sentence or clause of the reviews to erase."""
    found = []
    for table in tables:
        if table.files:
            rows = rows_of_reviews(table.sentences(spark), table.ids).collect()
            found.append([(row["review_id"], row["text"]) for row in rows])
    return found


def _count_reviews(rows_by_table: Sequence[Sequence[tuple[str, str]]]) -> int:
    """The most reviews that any one table has among these rows. Tables may know one review by different ids."""
    return max((len({review_id for review_id, _ in rows}) for rows in rows_by_table), default=0)


def _erase_words(
    spark: SparkSession, trained: Sequence[Output], tables: Sequence[ReviewTable], texts: set[str]
) -> set[str]:
    """Take out of each model the words that are in these texts and in no other review. Returns those words."""
    if not texts:
        return set()
    others = [
        table.sentences(spark).join(frame_of_ids(spark, table.ids), "review_id", "left_anti")
        for table in tables
        if table.files
    ]
    other_sentences = reduce(lambda left, right: left.unionByName(right), others)
    private_words = forget_words.words_absent_from(other_sentences, forget_words.words_in(texts))

    erased: set[str] = set()
    for output in trained:
        if output.summary is None:  # Half replaced, so that it cannot be loaded.
            delete_output(output.location)
            continue
        model = load_model(str(output.location))
        listed = private_words & forget_words.words_listed_by(model)
        if listed:
            model = forget_words.without_words(model, listed)
            # With no inputs it is up to date for no run.
            with drafting(output.location, output.job, {}) as draft:
                draft.folder.write_files(model.files)
                draft.publish(output.summary | {"identity": model.model_id})
            erased |= listed
    return erased


def _erase_from_prepared(spark: SparkSession, table: ReviewTable) -> None:
    """Delete prepared reviews if there are scores beside them. If not, erase from them and mark them unfinished.

    In that case nothing else could tell a later erasure which words its reviews had.
    """
    output = table.output
    if Output.read(output.location.parent / TABLE_FOLDERS["sentence"]):
        delete_output(output.location)
        return
    replace(output, inputs={}, summary=None).write()
    erase_from_files(spark, table.files, table.ids)
    kept = [path for path in output.files if output.location / path in table.files]
    for path in set(output.files) - set(kept):  # The vocabulary and the rejected rows.
        (output.location / path).delete()
    replace(output, inputs={}, summary=None, files=kept).write()
