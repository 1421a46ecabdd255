"""Erasing reviews' text from a topics folder, for `gicf forget`. It needs no Spark, and may be repeated."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gicf_core.topics.wording import folded
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.rows.generated_ids import GENERATED_ID, first_copies
from gicf_jobs.topics.editable_files import EditableFile, content_identity
from gicf_jobs.topics.label_files import SAMPLE_FILE, LabelsTable
from gicf_jobs.topics.language_model import erase_cache
from gicf_jobs.topics.request import TEACHER_CACHE
from gicf_jobs.topics.summary import write_parquet
from gicf_jobs.topics.topics_file import CATALOGUE_FILE, without_quotes
from gicf_jobs.topics.user_labels import MEMORY_FILE, LabelMemory
from gicf_jobs.topics.workbook import WORKBOOK_FILE

FEWEST_EXCERPT_CHARS = 25
"""A shorter example, such as "hidden fees", may be the user's own words that a review happens to hold as well.
A round number; not tuned."""
_QUOTING_FIELDS = ("quotes", "examples", "counter_examples", "always", "no_topic", "description")


class ErasedTexts:
    """The sentences and clauses of erased reviews, which can tell whether a quote was taken from them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._whole = {folded(text) for text in texts}
        self._joined = "\n".join(self._whole)

    def hold(self, quote: str) -> bool:
        """Say whether the quote is one of the texts, or a long part of one. Case and spacing do not count."""
        plain = folded(quote)
        return plain in self._whole or (len(plain) >= FEWEST_EXCERPT_CHARS and plain in self._joined)


def forget_in_topics(folder: Location, review_ids: Collection[str], erased_texts: Collection[str] = ()) -> None:
    """Erase these reviews' rows and quotes from a topics folder, and keep the rest of what the user wrote there.

    Their labels go too, and the workbook is deleted. `erased_texts` are their sentences and clauses, as far as the
    caller knows them. The counts stay as they are until the next run, which makes the folder again.
    """
    if Output.read(folder) is None:
        return
    with drafting(folder, "topics", {}):  # For its lock, and because it deletes the drafts of killed runs.
        output = Output.read(folder)
        assert output
        mentions = _existing(output.files_in("mentions"))
        review_ids = {*review_ids, *_ids_held(mentions, review_ids)}
        ids = pa.array(list(review_ids), pa.string())
        own_texts = {file: _texts_of(file, ids) for file in mentions}
        erased = ErasedTexts([*erased_texts, *(text for texts in own_texts.values() for text in texts)])

        if WORKBOOK_FILE in output.files:
            (folder / WORKBOOK_FILE).delete()
        _erase_labels(folder, review_ids)
        erase_cache(folder / TEACHER_CACHE)
        _erase_from_record(_erase_from_topics_file(output, erased), erased)
        for file in _existing(output.files_in("summary") + output.files_in("themes")):
            _erase_quotes(file, erased)
        # These go last: if the work is interrupted, they tell the next attempt what to look for.
        for file in mentions:
            if own_texts[file]:
                rows = _read_parquet(file)
                write_parquet(rows.filter(pc.invert(pc.is_in(rows["review_id"], ids))), file)


def count_reviews_in_topics(folder: Location, review_ids: Collection[str]) -> int:
    """Return how many of these reviews the folder's mentions hold."""
    output = Output.read(folder)
    return len(_ids_held(_existing(output.files_in("mentions") if output else []), review_ids))


def _ids_held(mentions: Iterable[Location], review_ids: Collection[str]) -> set[str]:
    """Return those of the ids that the files hold, and the generated ids there of reviews identical to them."""
    wanted = pa.array([*review_ids, *first_copies(review_ids)], pa.string())
    found: set[str] = set()
    for file in mentions:
        with file.open() as stream:
            ids = pq.read_table(stream, columns=["review_id"])["review_id"]
        without_numbers = pc.replace_substring_regex(ids, GENERATED_ID, r"r\1")
        found.update(ids.filter(pc.is_in(without_numbers, wanted)).to_pylist())
    return found


def _existing(files: Iterable[Location]) -> list[Location]:
    """Return the files that are there. The record of an interrupted run also lists some that never arrived."""
    return [file for file in files if file.exists()]


def _read_parquet(file: Location) -> pa.Table:
    with file.open() as stream:
        return pq.read_table(stream)


def _texts_of(mentions: Location, review_ids: pa.Array) -> list[str]:
    """Return the sentences or clauses that one file of mentions has of these reviews."""
    with mentions.open() as stream:
        file = pq.ParquetFile(stream)
        text_column = "clause" if "clause_index" in file.schema_arrow.names else "sentence"
        rows = file.read(["review_id", text_column])
    texts: list[str] = rows.filter(pc.is_in(rows["review_id"], review_ids))[text_column].to_pylist()
    return texts


def _erase_labels(folder: Location, review_ids: Collection[str]) -> None:
    """Take the reviews' rows out of to_label.csv, which keeps its other rows and columns, and out of the memory."""
    erased = set(review_ids)
    memory = LabelMemory.read(folder)
    while True:
        file = EditableFile.read(folder / SAMPLE_FILE)
        content = LabelsTable.read(str(file.location)).without(erased, memory.sample) if file.content else None
        if content is None or file.write_unless_saved_since(content):
            break
    if content and file.content and memory.blank_file == content_identity(file.content):
        memory.blank_file = content_identity(content)
    for by_review in (memory.sample, memory.filled, memory.given):
        for review_id in erased & by_review.keys():
            del by_review[review_id]
    if (folder / MEMORY_FILE).exists():
        memory.write(folder)


def _erase_from_topics_file(output: Output, erased: ErasedTexts) -> Output:
    """Erase examples from topics.yaml, and return the output with a record by which that is no edit of the user's."""
    while True:
        file = EditableFile.read(output.location / CATALOGUE_FILE)
        if file.content is None:
            return output
        content = without_quotes(str(file.location), erased.hold)
        if content is None:
            return output
        if file.write_unless_saved_since(content):
            break
    if output.summary and output["written"] == content_identity(file.content):
        # A file that was saved from the report still has the erased quotes, so it may no longer replace this one.
        changes = {"written": content_identity(content), "corrected_from": None}
        return replace(output, summary=output.summary | changes)
    return output


def _erase_from_record(output: Output, erased: ErasedTexts) -> None:
    """Write the record without the quotes. In earlier releases its inputs also held a copy of the topics file."""
    inputs = _without_erased(output.inputs, erased)
    replace(output, inputs=inputs, summary=_without_erased(output.summary, erased)).write()


def _without_erased(value: Any, erased: ErasedTexts, is_quoting: bool = False) -> Any:
    """Return a JSON value without the erased texts that it has, at any depth, under one of the `_QUOTING_FIELDS`."""

    def is_erased(entry: object) -> bool:
        return isinstance(entry, str) and erased.hold(entry)

    if isinstance(value, dict):
        return {key: _without_erased(entry, erased, key in _QUOTING_FIELDS) for key, entry in value.items()}
    if isinstance(value, list):
        kept = [entry for entry in value if not (is_quoting and is_erased(entry))]
        return [_without_erased(entry, erased, is_quoting) for entry in kept]
    return None if is_quoting and is_erased(value) else value


def _erase_quotes(summary: Location, erased: ErasedTexts) -> None:
    table = _read_parquet(summary)
    rows = table.to_pylist()
    kept = _without_erased(rows, erased)
    if kept != rows:
        write_parquet(pa.Table.from_pylist(kept, table.schema), summary)
