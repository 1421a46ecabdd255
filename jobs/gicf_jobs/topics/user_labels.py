"""People's labels: those of to_label.csv and of `--labels`, and what a topics folder remembers of them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.labels import Labels, parse_labels
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.topics.editable_files import EditableFile, content_identity
from gicf_jobs.topics.label_files import SAMPLE_FILE, LabelsTable

MEMORY_FILE = "_labels.json"
SHOWN_NAMES = 10
_FORMER = "\0"
"""Starts the key of a stand-in for a former name. No topic's id holds it."""


class LabelMemory(BaseModel):
    """What a topics folder keeps between runs about its sample and its labels. It holds no review's text."""

    sample: dict[str, str] = Field(default_factory=dict)
    """The ids of the random sample in the order of the draw, each with the `text_digest` of its review."""
    sampled_from: int = 0
    """How many reviews the sample was drawn from."""
    blank_file: str | None = None
    """The hash of to_label.csv as gicf wrote it."""
    filled: dict[str, str] = Field(default_factory=dict)
    """The `problems` cells that to_label.csv last had, by review."""
    given: dict[str, str] = Field(default_factory=dict)
    """Those of the last `--labels`, and of each to_label.csv that has been removed since."""
    keys_by_name: dict[str, str] = Field(default_factory=dict)
    """Every name and id that a topic has had here, so that a label outlasts a renaming."""
    offered: list[str] | None = None
    """The topics that the labellers could choose from. A label of `none` says nothing of a topic added later."""

    @classmethod
    def read(cls, folder: Location) -> Self:
        """Return the folder's memory, which is empty if it has none."""
        file = folder / MEMORY_FILE
        try:
            return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()
        except ValidationError:
            raise InputError(f"{file} is damaged. Delete it, and give --labels again if you gave any.") from None

    def write(self, folder: Location) -> None:
        """Store the memory in the folder."""
        (folder / MEMORY_FILE).write_bytes(self.model_dump_json().encode())


@dataclass(frozen=True)
class UserLabels:
    """All the labels that people have given a topics folder, as they were when the job began."""

    memory: LabelMemory
    """With `filled` and `given` brought up to date."""
    sample_file: EditableFile
    named_file: str | None
    """The file of `--labels`, unless that is the folder's own to_label.csv."""

    @classmethod
    def read(cls, folder: Location, labels_file: str | None) -> Self:
        """Read to_label.csv and `--labels`. Without that option, the labels that it last gave stand."""
        memory = LabelMemory.read(folder)
        sample_file = EditableFile.read(folder / SAMPLE_FILE)
        named = LabelsTable.read(labels_file).cells(memory.sample) if labels_file else {}
        if labels_file and not named:
            raise InputError(f"{labels_file} holds no labels. Fill in its column `problems` with topics, or `none`.")
        if labels_file and sample_file.location.contains(Location.parse(labels_file)):
            labels_file = None

        if labels_file:
            memory.given = named
        elif sample_file.content is None:
            memory.given |= memory.filled
        labels = cls(memory, sample_file, labels_file)
        is_edited = labels.is_sample_file_edited
        memory.filled = LabelsTable.read(str(sample_file.location)).cells(memory.sample) if is_edited else {}
        return labels

    @property
    def is_sample_file_edited(self) -> bool:
        """Whether to_label.csv is there and is not as gicf wrote it."""
        content = self.sample_file.content
        return content is not None and content_identity(content) != self.memory.blank_file

    @property
    def cells(self) -> dict[str, str]:
        """Each labelled review's `problems`. Where two files label one review, to_label.csv decides."""
        return self.memory.given | self.memory.filled

    def parse(self, catalogue: Catalogue) -> Labels:
        """Return the labels as topics' keys, among which may be those of topics that have been deleted since.

        A label of a topic that was merged stands for the one that it is now part of. An InputError names what has never
        been a topic's name or id here.
        """
        current = {name for topic in catalogue.topics for name in (topic.name, topic.key)}
        merged: dict[str, str] = {}
        for topic in catalogue.topics:
            merged |= {name: topic.key for part in topic.parts for name in (part.name, part.key)}
        known = merged | {name: merged.get(key, key) for name, key in self.memory.keys_by_name.items()}
        former = {_FORMER + name: key for name, key in known.items() if name not in current}
        stand_ins = [Topic(id=stand_in, name=stand_in.removeprefix(_FORMER)) for stand_in in former]
        labels = parse_labels(self.cells, catalogue.model_copy(update={"topics": [*stand_ins, *catalogue.topics]}))
        return {review_id: frozenset(former.get(key, key) for key in keys) for review_id, keys in labels.items()}

    def judged_topics(self, catalogue: Catalogue) -> frozenset[str]:
        """Return the keys of the topics that the labels speak of: those that were on offer, and any that they name."""
        keys = frozenset(topic.key for topic in catalogue.topics)
        offered = keys if self.memory.offered is None else frozenset(self.memory.offered)
        return keys & offered.union(*self.parse(catalogue).values())

    def warn_of_unused(self, catalogue: Catalogue, found_ids: Collection[str] | None) -> None:
        """Name the labels that count for nothing. `found_ids` are the labelled reviews in the table, if known."""
        named = frozenset[str]().union(*self.parse(catalogue).values())
        deleted = named - {topic.key for topic in catalogue.topics}
        if deleted:
            console.warn(
                f"The labels name topics that were deleted, and these are passed over: {listed(deleted)}. "
                "If you merged one into another, list it under the other's `merged`."
            )
        given = self.memory.given
        overruled = [key for key, cell in self.memory.filled.items() if given.get(key, cell) != cell]
        if overruled and self.named_file:
            console.warn(f"{SAMPLE_FILE} outranks {self.named_file} on the reviews {listed(overruled)}.")
        unknown = self.cells.keys() - found_ids if found_ids is not None else set()
        if self.named_file and given.keys() <= unknown:
            raise InputError(f"No review that {self.named_file} labels is in the table. Its ids: {listed(given)}.")
        if unknown:
            console.warn(f"Passed over, as they are not in the table or are copies: the labels of {listed(unknown)}.")

    def remembering(self, catalogue: Catalogue, judged: Collection[str]) -> LabelMemory:
        """Return the memory to store after a run that ended with this catalogue. `judged` is from `judged_topics`."""
        names = {name: topic.key for topic in catalogue.topics for name in (topic.name, topic.key)}
        offered = sorted(judged) if self.cells else [topic.key for topic in catalogue.topics]
        return self.memory.model_copy(update={"keys_by_name": self.memory.keys_by_name | names, "offered": offered})


def listed(names: Iterable[str]) -> str:
    """Return the first few names in quotes, and how many more there are."""
    ordered = sorted(names)
    shown = ", ".join(map(repr, ordered[:SHOWN_NAMES]))
    return f"{shown} and {len(ordered) - SHOWN_NAMES:,} more" if len(ordered) > SHOWN_NAMES else shown
